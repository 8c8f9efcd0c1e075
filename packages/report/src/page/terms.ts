/** The charts' words, for a reader who does not work in storage. Only those that are used are given. */

import type { TransportName } from "@nvmeof/config";
import type { Row } from "./metrics.js";
import { type Content, definitions, tag } from "./markup.js";
import { type Standing, standingOf } from "./standing.js";

type Term = readonly [word: string, meaning: string, isUsedBy: (row: Row) => unknown];

const has =
  (standing: Standing) =>
  (row: Row): boolean =>
    standingOf(row) === standing;

/** What each short name stands for, in few enough words to go beside a checkbox. */
export const TRANSPORT_TITLES: Readonly<Record<TransportName, string>> = {
  pcie: "Local NVMe drives, no network",
  roce: "RDMA over Ethernet (RoCE v2)",
  iwarp: "RDMA over TCP (iWARP)",
  ib: "InfiniBand",
  tcp: "NVMe/TCP on plain Ethernet",
  fc: "Fibre Channel",
  "roce-v1": "The older, unrouted RoCE",
  fcoe: "Fibre Channel over Ethernet",
  scsi: "Local drives, queued as in SCSI",
};

const TERMS: readonly Term[] = [
  ...Object.entries(TRANSPORT_TITLES).map(([name, title]): Term => [
    name,
    `${title}.`,
    ({ transport }) => transport === name,
  ]),
  ["IOPS", "Reads and writes completed each second. K is a thousand, and M a million.", Boolean],
  ["latency", "How long one read or write takes. 1,000 us (microseconds) are 1 ms.", Boolean],
  ["p99", "The latency that 99 in 100 stay within.", Boolean],
  ["commit", "A write together with the flush that makes it safe.", (row) => row.commitLatencyUs],
  [
    "95% interval",
    "Where the simulation's figure lands with other random seeds. It leaves out the model's own error.",
    (row) => row.interval,
  ],
  [
    "calibrated",
    "The model is fitted to measurements of hardware that are like this case.",
    has("calibrated"),
  ],
  [
    "extrapolated",
    "The model is fitted to measurements of this transport, but none is like this case.",
    has("extrapolated"),
  ],
  ["uncalibrated", "The model is fitted to no measurement of this transport.", has("uncalibrated")],
  [
    "not settled",
    "The simulation stopped while the figure was still moving, so it may be far out.",
    has("unsettled"),
  ],
];

export function termsMarkup(rows: readonly Row[]): Content {
  const used = TERMS.filter(([, , isUsedBy]) => rows.some(isUsedBy));
  return (
    used.length > 0 &&
    tag(
      "aside",
      { class: "terms" },
      tag("h3", {}, "How to read the charts"),
      definitions(used.map(([word, meaning]) => [word, meaning])),
    )
  );
}
