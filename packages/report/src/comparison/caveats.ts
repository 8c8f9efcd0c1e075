import type { Comparison } from "@nvmeof/api";
import type { MeasuredRow, ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { counted } from "../counted.js";
import { baselineCaveats } from "./baseline-text.js";
import { isUnjudged, judgementOf } from "./budget-verdict.js";
import { endedEarly, hostCountOf, isEmulatedFabric, isLocal, isUncalibrated } from "./contests.js";
import { bufferText } from "./detail-tables.js";
import { isStillStalled } from "./stages.js";
import { isThinPart, mixOf } from "./tables.js";
import { type Figure, labelsOf, phrase, placesText, pointsText } from "./words.js";

function measuredCaveats(results: readonly MeasuredRow[]): string[] {
  const emulated = results.filter(isEmulatedFabric);
  return emulated.length > 0
    ? [
        `The figures for ${labelsOf(emulated)} time a software emulation of the adapter, not the hardware, and say nothing of how real adapters rank. Leave out --live to model those.`,
      ]
    : [];
}

/** Local rows and fabrics do not have the same number of drives, once there are several hosts. */
function ownDrivesCaveat(comparison: ModelledComparison): string | false {
  const { results, scenario } = comparison;
  const { ssd, target } = scenario;
  const local = results.filter(isLocal);
  const hosts = hostCountOf(comparison);
  const hasSeveral = (row: ModelledRow): boolean => row.hosts > 1 && row.breakdownUs.ssd > 0;
  const isUneven = (hosts > 1 && ssd.profile !== "none") || local.some(hasSeveral);
  if (!isUneven || local.length === 0 || local.length === results.length) return false;
  // The scenario's counts are not those of a row whose point or candidate changes them.
  const isVaried = results.some(({ point, set }) =>
    Object.keys({ ...point, ...set }).some((key) => key.endsWith(".count")),
  );
  return isVaried
    ? `On ${labelsOf(local)} each host has drives of its own, while over a fabric the hosts share the targets'.`
    : `On ${labelsOf(local)} each of the ${hosts} hosts has ${counted(ssd.count, "drive")} of its own, while over a fabric they all share ${ssd.count * (target.count || 1)}.`;
}

function modelledCaveats(comparison: ModelledComparison): string[] {
  const { results, ruledOut = [], baseline, shard } = comparison;
  const collapsed = results.filter(({ collapse }) => collapse !== undefined);
  const failing = results.filter(({ errors }) => errors > 0);
  const withoutPfc = results.filter(({ findings }) => findings.switchesWithoutPfc);
  const neededBytes = Math.max(
    ...new Set(withoutPfc.map(({ findings }) => findings.bufferBytesForPfc ?? 0)),
  );
  return [
    shard &&
      `This is only shard ${shard.index} of ${shard.count}. "nvmeof merge" joins the --json output of them all.`,
    ...groupedBy(ruledOut, ({ label, reason }) => [label, reason]).map(
      (some) => `${phrase(some[0].label, "is left out", pointsText(some))}: ${some[0].reason}.`,
    ),
    ...groupedBy(collapsed, ({ label }) => label).map(
      (some) =>
        `${phrase(some[0].label, "completes no I/O", pointsText(some))}: ${some[0].collapse!}.`,
    ),
    failing.length > 0 && `I/Os failed on ${placesText(failing)}.`,
    withoutPfc.length > 0 &&
      `PFC is off on ${placesText(withoutPfc)}: a switch cannot hold what is on a link when it pauses the sender, so it drops frames under congestion. The path needs a buffer of ${bufferText(neededBytes)}.`,
    ownDrivesCaveat(comparison),
    ...(baseline ? baselineCaveats(baseline) : []),
  ].filter((line) => typeof line === "string");
}

/** What a reader must know before trusting the figures, beyond what each row says of itself. */
export function caveatsOf(comparison: Comparison): string[] {
  const own =
    comparison.mode === "measured"
      ? measuredCaveats(comparison.results)
      : modelledCaveats(comparison);
  const cutShort = "The comparison was interrupted: results are missing, so nothing is ranked.";
  return comparison.interrupted ? [cutShort, ...own] : own;
}

/** A transport that loses on one core may draw level on several. */
export const busyCoreNote = (results: readonly ModelledRow[]): string[] =>
  results.some(({ bottleneck }) => bottleneck === "host-cpu")
    ? ["host-cpu: a thread's core is full; if there are cores to spare, raise numjobs."]
    : [];

/** What the marks in the tables mean. */
export function footnotesOf({ results, budgetUs = {} }: ModelledComparison): string[] {
  const isShown = (name: Figure): boolean => name === "mean" || name in budgetUs;
  const isThin = (row: ModelledRow): boolean =>
    row.ios > 0 &&
    (row.tooFewSamples.length > 0 || mixOf(row).some(([, part]) => isThinPart(part, row)));
  const isOnEdge = (row: ModelledRow): boolean =>
    !!row.budget && !isUnjudged(row) && !!judgementOf(row, budgetUs).obstacle;
  const uncalibrated = results.filter(isUncalibrated);
  return [
    uncalibrated.length > 0 &&
      `† Uncalibrated (${labelsOf(uncalibrated)}): not fitted to measurements of hardware.`,
    results.some(({ evidence }) => evidence === "extrapolated") &&
      "extrapolated: the transport is fitted to measurements, but none is like this result in what is named.",
    results.some(isThin) && "~ Too few I/Os stand behind this percentile; --ios asks for more.",
    results.some(
      ({ commitLatencyUs, tooFewCommits = [] }) => commitLatencyUs && tooFewCommits.some(isShown),
    ) && "~ Too few commits stand behind this figure; --ios asks for more.",
    results.some(isStillStalled) && "> I/O was still stalled when the run ended.",
    results.some(isOnEdge) && "? It could be on either side of the budget.",
    ...busyCoreNote(results),
    results.some(
      (row) => endedEarly(row) || row.stages?.some((stage) => !stage.steady && stage.iops > 0),
    ) && "* Not steady: the job, --ios, an event or the simulation's budget ended it first.",
  ].filter((line) => line !== false);
}
