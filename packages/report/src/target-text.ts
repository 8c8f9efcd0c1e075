import { formatEndpoint, parseEndpoint } from "@nvmeof/config";
import type { ResultOf } from "@nvmeof/live";
import { shellWord } from "@nvmeof/wire";
import { modelLines } from "./emulation-text.js";
import { printable } from "./printable.js";

type Status = ResultOf<"status">;

const LOOPBACK_FOR: Readonly<Record<string, string>> = { "0.0.0.0": "127.0.0.1", "::": "::1" };
/** Linux's names for the transports over which it can reach this target. */
const LINUX_TRANSPORTS: Readonly<Record<string, string>> = {
  tcp: "tcp",
  roce: "rdma",
  iwarp: "rdma",
};

/** What a new target says: where it is, and commands that can be pasted. */
export function formatTarget(status: Status, metrics?: string): string {
  const { subsystems, listeners } = status;
  const serving = subsystems.map(
    ({ nqn, listeners: urls }) => `Serving ${nqn} on ${urls.join(", ") || "no listener"}`,
  );
  const idle = listeners.filter(
    ({ url }) => !subsystems.some((each) => each.listeners.includes(url)),
  );
  const commands = commandsFor(status).map((command) => `  ${command}`);
  return printable(
    [
      ...serving,
      ...idle.map(({ url }) => `Serving discovery on ${url}`),
      ...(metrics === undefined ? [] : [`Serving metrics on ${metrics}`]),
      ...(status.emulation ? ["", ...modelLines(status.emulation)] : []),
      ...(commands.length > 0 ? ["", "Connect with:", ...commands] : []),
      "",
      "Ctrl-C stops it.",
      "",
    ].join("\n"),
  );
}

/** For the first subsystem that a host can reach. */
function commandsFor({ subsystems, listeners, hosts }: Status): string[] {
  const subsystem = subsystems.find(
    (each) => each.listeners.length > 0 && each.allowedHosts?.length !== 0,
  );
  if (!subsystem) return [];
  const serving = listeners.filter((each) => subsystem.listeners.includes(each.url));
  // A host that has a TLS key is turned away from a listener with no TLS.
  const hasKey = hosts.some(({ nqn, tls }) => tls && nqn === subsystem.allowedHosts?.[0]);
  const { url, tls } = serving.find((each) => hasKey && each.tls) ?? serving[0]!;
  const needsTls = tls === true || (tls === "optional" && hasKey);
  const bound = parseEndpoint(url);
  const { scheme, port = 0, udp } = bound;
  const host = LOOPBACK_FOR[bound.host] ?? bound.host;
  const subnqn = subsystems.length > 1 ? subsystem.nqn : undefined;
  const target = shellWord(formatEndpoint({ ...bound, host, subnqn }));

  const hostnqn = subsystem.allowedHosts?.[0] ?? hosts.find((each) => needsTls && each.tls)?.nqn;
  const needsSecret = hosts.some(({ nqn, dhchap }) => nqn === hostnqn && dhchap);
  const flags =
    (hostnqn === undefined ? "" : ` --hostnqn ${shellWord(hostnqn)}`) +
    (needsSecret ? " --dhchap-secret SECRET" : "");
  const ours = needsTls ? `${flags} --tls-key KEY` : flags;
  const transport = udp === undefined ? LINUX_TRANSPORTS[scheme] : undefined;
  const address = `-a ${host} -s ${port} -n ${shellWord(subsystem.nqn)}`;
  return [
    `nvmeof connect ${target}${ours}`,
    `nvmeof run --target ${target}${ours} --rw=randread --iodepth=32 --runtime=5 --time_based`,
    ...(transport
      ? [`sudo nvme connect -t ${transport} ${address}${flags}${needsTls ? " --tls" : ""}`]
      : []),
  ];
}
