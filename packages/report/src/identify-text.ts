import type { Connection, DiscoveryChange, DiscoveryResult } from "@nvmeof/api";
import { formatSize } from "@nvmeof/wire";
import { blockFormatText } from "./block-format-text.js";
import { printableLine } from "./printable.js";

/** Each log as `nvme discover` prints it. */
export function formatDiscovery({ referrals = [], ...first }: DiscoveryResult): string {
  const others = referrals.map((each) =>
    "error" in each ? "" : `\nReferred to ${printableLine(each.url)}\n${formatLog(each)}`,
  );
  return formatLog(first) + others.join("");
}

function formatLog({ genctr, records }: DiscoveryResult): string {
  const title = `Discovery Log Number of Records ${records.length}, Generation counter ${genctr}`;
  const entries = records.map((record, index) =>
    formatRecord(`Discovery Log Entry ${index}`, record),
  );
  return `\n${title}\n${entries.join("")}`;
}

export function formatDiscoveryChange({
  genctr,
  records,
  added,
  removed,
}: DiscoveryChange): string {
  return [
    `\nDiscovery Log changed: Number of Records ${records.length}, Generation counter ${genctr}\n`,
    ...removed.map((record) => formatRecord("Removed Entry", record)),
    ...added.map((record) => formatRecord("Added Entry", record)),
  ].join("");
}

function formatRecord(title: string, record: DiscoveryResult["records"][number]): string {
  const lines = (Object.entries(record) as [string, string | number][]).map(([key, value]) => {
    const label = `${key}:`.padEnd(key.startsWith("rdma_") ? 12 : 8);
    return key === "rdma_pkey" ? pkeyLine(value) : `${label} ${printableLine(String(value))}`;
  });
  return `=====${title}======\n${lines.join("\n")}\n`;
}

/** Out of line with the rest, and as C's %#04x has it. */
function pkeyLine(pkey: string | number): string {
  return `rdma_pkey: ${pkey === 0 ? "0000" : `0x${pkey.toString(16).padStart(2, "0")}`}`;
}

export function formatConnection({ controller, namespaces }: Connection): string {
  const { subnqn, cntlid, mn, sn, fr, ver } = controller;
  const rows = [
    ["subsystem", subnqn],
    ["controller", `${cntlid}, NVMe ${ver >>> 16}.${(ver >>> 8) & 0xff}`],
    ["model", mn],
    ["serial", sn],
    ["firmware", fr],
    ...namespaces.map((namespace) => [
      `namespace ${namespace.nsid}`,
      [
        blockFormatText(namespace.size, namespace),
        ...(namespace.zones ? [`zones of ${formatSize(namespace.zones.zoneSize)}`] : []),
        `NGUID ${namespace.identify.nguid}`,
      ].join(", "),
    ]),
  ];
  return rows
    .map(([name = "", value = ""]) => `${name.padEnd(12)} ${printableLine(value).trim()}\n`)
    .join("");
}
