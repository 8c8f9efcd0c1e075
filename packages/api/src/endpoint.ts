import { isIPv6 } from "node:net";
import { formatAddress, UsageError } from "@nvmeof/wire";
import { checkNqn, checkWhole } from "./checks.js";
import { FABRICS } from "./transports.js";

/** The emulated local drive. */
export const LOCAL_DRIVE = "pcie://";
export const DEFAULT_PORT = 4420;

/** `SCHEME://HOST[:PORT][/SUBNQN]` */
export interface Endpoint {
  readonly scheme: string;
  readonly host: string;
  readonly port?: number;
  readonly subnqn?: string;
}

const FORM = /^([a-z][a-z0-9-]*):\/\/(?:\[([^\]]+)\]|([\w.-]+))(?::(\d+))?(?:\/(.*))?$/i;

export function isLocalDrive(url: string): boolean {
  return url.trim().toLowerCase() === LOCAL_DRIVE;
}

export function parseEndpoint(url: string): Endpoint {
  if (isLocalDrive(url)) {
    throw new UsageError(`${LOCAL_DRIVE} is a local drive, with no address to listen on or to ask`);
  }
  const [, scheme, ipv6, name, port, subnqn] = FORM.exec(url.trim()) ?? [];
  if (scheme === undefined || (ipv6 !== undefined && !isIPv6(ipv6))) {
    const form = "SCHEME://HOST[:PORT][/SUBNQN], such as tcp://127.0.0.1:4420 or tcp://[::1]";
    throw new UsageError(`"${url}" is not an endpoint; write ${form}`);
  }
  if (!FABRICS.has(scheme.toLowerCase())) {
    const schemes = [...FABRICS.keys()].map((each) => `${each}://`).join(" or ");
    throw new UsageError(`there is no ${scheme}:// transport; use ${schemes}`);
  }
  return {
    scheme: scheme.toLowerCase(),
    host: ipv6 ?? name!,
    port: port === undefined ? undefined : checkWhole("a port", Number(port), 0, 65_535),
    subnqn: subnqn ? checkNqn("a subsystem NQN", subnqn) : undefined,
  };
}

export function formatEndpoint({ scheme, host, port = DEFAULT_PORT, subnqn }: Endpoint): string {
  return `${scheme}://${formatAddress({ host, port })}${subnqn === undefined ? "" : `/${subnqn}`}`;
}

/** A host has one path to its subsystem. */
export function soleUrl(urls: string | readonly string[]): string {
  const [url, ...others] = [urls].flat();
  if (url !== undefined && others.length === 0) return url;
  throw new UsageError("give exactly one target: this host cannot use several paths");
}
