import type { Comparison } from "@nvmeof/api";
import type { ModelledComparison } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { counted } from "../counted.js";
import { baselineTable, poorFitWarning } from "./baseline-text.js";
import { budgetVerdictsText } from "./budget-text.js";
import { budgetVerdictOn } from "./budget-verdict.js";
import { caveatsOf, footnotesOf } from "./caveats.js";
import { contestsByJob, hostCountOf, isUnsettled } from "./contests.js";
import {
  budgetTable,
  costsTable,
  findingsTable,
  limitsTable,
  networkTable,
} from "./detail-tables.js";
import { needsOf, remarksOn } from "./remarks.js";
import { failureVerdictOn, stagesTable } from "./stages.js";
import { measuredTable, modelledTable, type Table } from "./tables.js";
import { distanceText, quantityOf } from "./units.js";
import { verdictOn } from "./verdict.js";
import { verdictsText } from "./verdict-text.js";
import { labelsOf } from "./words.js";

/** All that a report says, in plain text, before it takes the form of a terminal or a page. */
export interface Summary {
  /** Whether it is modelled or measured, and on what. */
  readonly heading: string;
  readonly tables: readonly Table[];
  /** Those that explain the first ones. */
  readonly details: readonly Table[];
  readonly verdicts: readonly { readonly subject: string; readonly sentences: readonly string[] }[];
  readonly caveats: readonly string[];
  readonly footnotes: readonly string[];
}

function headingOf(comparison: ModelledComparison): string {
  const { results, scenario, seed, baseline } = comparison;
  const { host, groups = {}, target, mirror, ssd, ethernet, infiniband, fc, path } = scenario;
  const varied = new Set(results.flatMap(({ point, set }) => Object.keys({ ...point, ...set })));
  // What a sweep or a candidate changes is not true of all rows.
  const unless = (phrase: string | false, ...keys: string[]): string[] =>
    phrase === false || keys.some((key) => varied.has(key)) ? [] : [phrase];
  const uses = (name: string): boolean => results.some(({ transport }) => transport === name);
  const drives = counted(ssd.count, `${baseline ? "fitted" : ssd.profile} drive`);
  const toTarget =
    ethernet.targetGbps === ethernet.gbps ? "" : ` (${ethernet.targetGbps}G at the target)`;
  const counts = ["host", ...Object.keys(groups).map((name) => `groups.${name}`)].map(
    (each) => `${each}.count`,
  );
  const isAlike = Object.values(groups).every(({ stack = host.stack }) => stack === host.stack);
  const hosts = counted(hostCountOf(comparison), isAlike ? `${host.stack} host` : "host");
  const [shape, ...shapeKeys] =
    path.spines > 0
      ? [
          `a ${path.oversubscription}:1 leaf-spine with ${counted(path.spines, "spine")}`,
          "path.oversubscription",
        ]
      : [counted(path.switches, "switch", "switches"), "path.switches"];
  const hardware = [
    ...unless(hosts, ...counts, "host.stack"),
    ...unless(target.count > 1 && `${target.count} targets`, "target.count"),
    ...unless(target.controllers > 1 && "two controllers", "target.controllers"),
    ...unless(
      ssd.profile === "none" ? "no drive" : drives + (target.count > 1 ? " in each" : ""),
      "ssd.count",
      "ssd.profile",
    ),
    ...unless(!!mirror && `a mirror ${distanceText(mirror.metres)} away`, "mirror.metres"),
    ...unless(`${ethernet.gbps}G Ethernet${toTarget}`, "ethernet.gbps", "ethernet.targetGbps"),
    ...unless(!ethernet.pfc && "no PFC", "ethernet.pfc"),
    ...unless(
      ethernet.backgroundGbps > 0 && `${ethernet.backgroundGbps} Gb/s of other traffic`,
      "ethernet.backgroundGbps",
    ),
    ...unless(uses("ib") && `${infiniband.gbps}G InfiniBand`, "infiniband.gbps"),
    ...unless(uses("fc") && `${fc.gfc}GFC`, "fc.gfc"),
    ...unless(path.fabrics > 1 && "two fabrics", "path.fabrics"),
    ...unless(shape, ...shapeKeys, "path.spines"),
    ...unless(distanceText(path.metres), "path.metres"),
    ...unless(path.loss > 0 && `a loss of ${quantityOf("path.loss").text(path.loss)}`, "path.loss"),
  ];
  return `Modelled, not measured: ${hardware.join(", ")}; seed ${seed}.`;
}

/** What must be read before any figure. */
function warningsOf({ results }: ModelledComparison): string[] {
  const unsettled = results.filter(isUnsettled);
  return [
    poorFitWarning(results),
    unsettled.length > 0 &&
      `Not settled: the simulation's budget ran out on ${labelsOf(unsettled)}, so figures with a * may be far out, and rank nothing.`,
  ].filter((line) => line !== false);
}

function verdictsOf({
  results,
  scenario,
  budgetUs,
  shard,
}: ModelledComparison): Summary["verdicts"] {
  // A shard lacks some of each contest's rows.
  if (shard) return [];
  const jobs = contestsByJob(results);
  const verdicts = jobs.map((contests) => ({
    subject: contests[0]!.job,
    sentences: [
      ...verdictsText(contests.map((contest) => verdictOn(contest, scenario.host.count))),
      ...remarksOn(contests),
      ...failureVerdictOn(contests),
      ...(budgetUs
        ? budgetVerdictsText(
            contests.map((contest) => budgetVerdictOn(contest, budgetUs)),
            budgetUs,
          )
        : []),
    ],
  }));
  return [...verdicts, { subject: "The network", sentences: needsOf(results) }].filter(
    ({ sentences }) => sentences.length > 0,
  );
}

export function summaryOf(comparison: Comparison): Summary {
  const caveats = caveatsOf(comparison);
  const mark = comparison.interrupted ? "Interrupted, and incomplete. " : "";
  if (comparison.mode === "measured") {
    return {
      heading: `${mark}Measured on this machine: it times the software at both ends, not a network or a drive.`,
      tables: [measuredTable(contestsByJob(comparison.results).flat())],
      details: [],
      verdicts: [],
      caveats,
      footnotes: ["Latency runs from submission to reaping."],
    };
  }
  const { results, budgetUs, baseline } = comparison;
  const contests = contestsByJob(results).flat();
  const withFindings = results.filter(({ findings }) => Object.values(findings).some(Boolean));
  const tables = [
    modelledTable(contests, budgetUs),
    stagesTable(contests),
    budgetUs && budgetTable(contests, budgetUs),
  ];
  const details = [
    limitsTable(contests),
    costsTable(contests),
    networkTable(contests),
    withFindings.length > 0
      ? findingsTable(groupedBy(withFindings, ({ label }) => label))
      : undefined,
    baseline && baselineTable(baseline),
  ];
  return {
    heading: mark + [...warningsOf(comparison), headingOf(comparison)].join(" "),
    tables: tables.filter((table) => table !== undefined),
    details: details.filter((table) => table !== undefined),
    // The transport that would have won may be one that never ran.
    verdicts: comparison.interrupted ? [] : verdictsOf(comparison),
    caveats,
    footnotes: footnotesOf(comparison),
  };
}
