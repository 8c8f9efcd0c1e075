/** A target's address, as a URL or in nvme-cli's flags. */

import { UsageError } from "@nvmeof/wire";
import type { Command } from "commander";
import { addHostOptions, type HostFlags, outputFormat } from "./options.js";

export interface AddressFlags extends HostFlags {
  readonly transport?: string;
  readonly traddr?: string;
  readonly trsvcid?: string;
  readonly nqn?: string;
}

/** `formats` are those that it prints beside text and JSON. */
export function addAddressedCommand(
  program: Command,
  name: string,
  description: string,
  formats: string[] = [],
): Command {
  const command = program
    .command(name)
    .description(description)
    .argument("[url]", "SCHEME://HOST[:PORT][/SUBNQN]")
    .option("-t, --transport <scheme>", "in place of a URL; rdma means roce (default: tcp)")
    .option("-a, --traddr <host>", "the target's address")
    .option("-s, --trsvcid <port>", "the target's port")
    .option("-n, --nqn <nqn>", "the subsystem")
    .addOption(outputFormat("-o, --output-format <format>", ["normal", "json", ...formats]));
  return addHostOptions(command, true);
}

export function urlOf(
  url: string | undefined,
  { transport, traddr, trsvcid, nqn }: AddressFlags,
): string {
  const subsystem = nqn === undefined ? "" : `/${nqn}`;
  if (url === undefined && traddr !== undefined) {
    const host = traddr.includes(":") ? `[${traddr}]` : traddr;
    // nvme-cli has one name for every RDMA provider, and RoCE is the usual one.
    const scheme = transport === "rdma" ? "roce" : (transport ?? "tcp");
    return `${scheme}://${host}${trsvcid === undefined ? "" : `:${trsvcid}`}${subsystem}`;
  }
  if (url !== undefined && (transport ?? traddr ?? trsvcid) === undefined)
    return url.replace(/(?=\?)|$/, () => subsystem);
  throw new UsageError("give either a URL such as tcp://127.0.0.1:4420, or -t, -a and -s");
}
