import type { ResultOf } from "@nvmeof/live";
import { formatSize } from "@nvmeof/wire";
import { timeText } from "./comparison/units.js";
import { counted } from "./counted.js";
import { asOneWord } from "./printable.js";

type Statistics = NonNullable<ResultOf<"status">["statistics"]>;
type Traffic = Statistics["total"];
type Counts = Traffic["operations"]["read"];

function countsText({ commands, bytes, errors, unanswered, latencyUs }: Counts): string {
  const parts = [counted(commands, "command"), formatSize(bytes), counted(errors, "error")];
  if (unanswered > 0) parts.push(`${unanswered} unanswered`);
  if (!latencyUs) return parts.join(", ");
  const times = Object.entries(latencyUs).map(([name, us]) => `${name} ${timeText(us)}`);
  return `${parts.join(", ")}; latency ${times.join(", ")}`;
}

function trafficLines(whose: string, { commands, operations }: Traffic): string[] {
  const used = Object.entries(operations).filter(([, counts]) => counts.commands > 0);
  return [
    `I/O of ${whose}${commands === 0 ? ": none" : ""}`,
    ...used.map(([operation, counts]) => `  ${operation}: ${countsText(counts)}`),
  ];
}

/** The part of `ctl status` that says what each namespace and each host has done. */
export function statisticsLines(statistics: Statistics): string[] {
  const { namespaces, otherNamespaces, hosts, otherHosts } = statistics;
  return [
    ...namespaces.flatMap((each) =>
      trafficLines(`namespace ${each.nsid} in ${each.subsystem}`, each),
    ),
    ...(otherNamespaces.commands > 0 ? trafficLines("other namespaces", otherNamespaces) : []),
    ...hosts.flatMap((each) =>
      trafficLines(`host ${asOneWord(each.nqn)}${each.connected ? "" : " (gone)"}`, each),
    ),
    ...(otherHosts.commands > 0 ? trafficLines("other hosts", otherHosts) : []),
  ];
}
