import { isIP, isIPv6 } from "node:net";
import { formatAddress, type SocketAddress, UsageError } from "@nvmeof/wire";
import { checkNqn, checkWhole } from "./checks.js";
import { addressingOf, DEFAULT_PORT, isScheme, type Scheme, SCHEMES } from "./transports.js";

/** The emulated local drive. */
export const LOCAL_DRIVE = "pcie://";

export interface FabricAddress extends SocketAddress {
  /** For RoCE, in place of UDP port 4791. */
  readonly udp?: number;
}

/** `SCHEME://HOST[:PORT][/SUBNQN][?udp=N]` */
export interface Endpoint {
  readonly scheme: Scheme;
  readonly host: string;
  readonly port?: number;
  readonly subnqn?: string;
  readonly udp?: number;
}

const FORM =
  /^([a-z][a-z0-9-]*):\/\/(?:\[([^\]]+)\]|([\w.-]+))(?::(\d+))?(?:\/(.*?))?(?:\?udp=(\d+))?$/i;
/** An IPv6 address stands in brackets. A name has at most 253 characters, which fit a discovery entry. */
const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([\w.-]{1,253}))?(?::(\d+))?$/;
/** `${target.url}/${nqn}` puts the query before the path. */
const EARLY_QUERY = /^([^?]*)(\?udp=\d+)(\/.*)$/i;

export function isLocalDrive(url: string): boolean {
  return url.trim().toLowerCase() === LOCAL_DRIVE;
}

export function isLoopback(host: string): boolean {
  return /^((::ffff:)?127(\.\d{1,3}){3}|::1|localhost)$/.test(host);
}

/** Such as 0.0.0.0, on which a target can listen and to which no host can connect. */
export const isWildcard = (host: string): boolean => /^[0.:]+$/.test(host);

/** A host reads digits and dots as an IPv4 address, however few or large the numbers are. */
export const isBadIpv4 = (host: string): boolean => /^[\d.]+$/.test(host) && isIP(host) === 0;

/** `HOST:PORT`, of which either may be left out. It has neither if the text has another form. */
export function hostAndPortIn(text: string): { host?: string; port?: number } {
  const [, ipv6, name, port] = HOST_AND_PORT.exec(text) ?? [];
  if (ipv6 !== undefined && !isIPv6(ipv6)) return {};
  return { host: ipv6 ?? name, port: port === undefined ? undefined : Number(port) };
}

export function parseEndpoint(url: string): Endpoint {
  if (isLocalDrive(url)) {
    throw new UsageError(`${LOCAL_DRIVE} is a local drive, with no address to listen on or to ask`);
  }
  const ordered = url.trim().replace(EARLY_QUERY, "$1$3$2");
  const [, written, ipv6, name, port, subnqn, udp] = FORM.exec(ordered) ?? [];
  const scheme = written?.toLowerCase();
  if (scheme === undefined || (ipv6 !== undefined && !isIPv6(ipv6))) {
    const form = "SCHEME://HOST[:PORT][/SUBNQN], such as tcp://127.0.0.1:4420 or tcp://[::1]";
    throw new UsageError(`"${url}" is not an endpoint; write ${form}`);
  }
  if (!isScheme(scheme)) {
    const schemes = SCHEMES.map((each) => `${each}://`).join(" or ");
    throw new UsageError(`there is no ${scheme}:// transport; use ${schemes}`);
  }
  if (udp !== undefined && !addressingOf(scheme).hasUdpPort) {
    throw new UsageError(`only roce:// has a UDP port; leave ?udp= out of "${url}"`);
  }
  return {
    scheme,
    host: ipv6 ?? name!,
    port: port === undefined ? undefined : checkWhole("a port", Number(port), 0, 65_535),
    subnqn: subnqn ? checkNqn("a subsystem NQN", subnqn) : undefined,
    udp: udp === undefined ? undefined : checkWhole("a UDP port", Number(udp), 0, 65_535),
  };
}

export function formatEndpoint({
  scheme,
  host,
  port = DEFAULT_PORT,
  subnqn,
  udp,
}: Endpoint): string {
  const path = subnqn === undefined ? "" : `/${subnqn}`;
  const query = udp === undefined ? "" : `?udp=${udp}`;
  return `${scheme}://${formatAddress({ host, port })}${path}${query}`;
}
