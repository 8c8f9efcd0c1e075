import { isIP } from "node:net";
import { formatAddress } from "@nvmeof/wire";
import { isLoopback } from "../endpoint.js";
import { addressingOf, DEFAULT_PORT, type Scheme, schemeOfForeign } from "../transports.js";
import type { Field } from "./field.js";

const LOOPBACK = "127.0.0.1";
/** These join a host to a target in one machine, so they have no address. */
const LOCAL_TRANSPORTS = ["loop", "pcie", "pci", "vfiouser"];

/** The address that another program's file gives, in the keys that Linux and SPDK share. */
export interface ForeignAddress {
  /** Tells it from every other address, and names it in notes. */
  readonly name: string;
  readonly scheme: Scheme;
  /** Undefined where it is of a kind that no socket has. */
  readonly host: Field | undefined;
  readonly port: number;
}

export function foreignAddressOf(address: Field): ForeignAddress {
  const traddr = address.get("traddr");
  const trsvcid = address.get("trsvcid");
  const adrfam = address.get("adrfam").text?.toLowerCase();
  const trtype = address.get("trtype").requiredText.toLowerCase();
  const isLocal = LOCAL_TRANSPORTS.includes(trtype);
  const scheme = isLocal ? "tcp" : schemeOfForeign(trtype, adrfam);
  if (scheme === undefined) {
    throw address.get("trtype").refusal(`there is no ${trtype} transport; use tcp, rdma or fc`);
  }
  if (isLocal || trtype === "fc") {
    const name = `${trtype} ${traddr.text ?? "port"}`;
    return { name, scheme, host: undefined, port: DEFAULT_PORT };
  }
  const port =
    trsvcid.parsed("a port", (text) =>
      /^\d+$/.test(text) && Number(text) <= 0xffff ? Number(text) : undefined,
    ) ?? DEFAULT_PORT;
  return {
    name: `${trtype} ${formatAddress({ host: hostIn(traddr.requiredText), port })}`,
    scheme,
    host: adrfam === "ib" ? undefined : traddr,
    port,
  };
}

export const hostIn = (traddr: string): string => traddr.replace(/^\[(.*)\]$/, "$1");

/** Gives each address a URL of its own: on loopback, unless its own address may be bound. */
export class ListenerPlaces {
  readonly #bindAddresses: boolean;
  readonly #taken = new Set<string>();

  constructor(bindAddresses: boolean) {
    this.#bindAddresses = bindAddresses;
  }

  /** With a note if that is not where the file has it. */
  place({ name, scheme, host: field, port: wanted }: ForeignAddress): [string, string?] {
    const written = field && hostIn(field.requiredText);
    const isKept = written !== undefined && (this.#bindAddresses || isLoopback(written));
    if (isKept && written !== "localhost") {
      field!.parsed("an IP address", () => isIP(written) || undefined);
    }
    const host = isKept ? written : LOOPBACK;
    // RoCE's port is its connection manager's: all its listeners on one address want one UDP port.
    const socket = `${host} ${addressingOf(scheme).hasUdpPort ? scheme : wanted}`;
    const port = this.#taken.has(socket) ? 0 : wanted;
    this.#taken.add(socket);
    const url = `${scheme}://${formatAddress({ host, port })}`;
    if (isKept && port === wanted) return [url];
    const place = port === 0 ? `a free port of ${scheme}://${host}` : url;
    const remedy = isKept || written === undefined ? "" : "; `bindAddresses` binds it";
    return [url, `${place} stands in for ${name}${remedy}`];
  }
}
