import { connect, discover } from "@nvmeof/api";
import { formatConnection, formatDiscovery } from "@nvmeof/report";
import { UsageError } from "@nvmeof/wire";
import type { Command } from "commander";
import {
  addHostOptions,
  type Context,
  type HostFlags,
  hostOptionsOf,
  outputFormat,
} from "../options.js";

export interface AddressFlags extends HostFlags {
  readonly transport?: string;
  readonly traddr?: string;
  readonly trsvcid?: string;
  readonly nqn?: string;
}

export function addCommand(program: Command, name: string, description: string): Command {
  const command = program
    .command(name)
    .description(description)
    .argument("[url]", "SCHEME://HOST[:PORT][/SUBNQN]")
    .option("-t, --transport <scheme>", "in place of a URL; rdma means roce (default: tcp)")
    .option("-a, --traddr <host>", "the target's address")
    .option("-s, --trsvcid <port>", "the target's port")
    .option("-n, --nqn <nqn>", "the subsystem")
    .addOption(outputFormat("-o, --output-format <format>", ["normal", "json"]));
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
  if (url !== undefined && (transport ?? traddr ?? trsvcid) === undefined) return url + subsystem;
  throw new UsageError("give either a URL such as tcp://127.0.0.1:4420, or -t, -a and -s");
}

/** The two commands that look at a target and leave. */
export function addInspection(program: Command, { terminal }: Context): void {
  addCommand(program, "discover", "print a target's discovery log").action(
    async (url: string | undefined, flags: AddressFlags) => {
      const log = await discover(urlOf(url, flags), await hostOptionsOf(flags, terminal));
      for (const each of log.referrals ?? [])
        if ("error" in each) terminal.note(each.error.message);
      terminal.result(log, formatDiscovery);
    },
  );

  addCommand(program, "connect", "bring a controller up, print what it is, and disconnect").action(
    async (url: string | undefined, flags: AddressFlags) => {
      const connection = await connect(urlOf(url, flags), await hostOptionsOf(flags, terminal));
      await connection.close();
      const namespaces = connection.namespaces.map(({ identify }) => identify);
      terminal.result(connection, formatConnection, {
        controller: connection.controller,
        namespaces,
      });
    },
  );
}
