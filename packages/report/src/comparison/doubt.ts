/** Whether the model can tell two figures apart, and if it cannot, why. */

import type { ModelledRow } from "@nvmeof/experiment";
import { isUncalibrated } from "./contests.js";
import { leadOf, type Measure } from "./measures.js";

/** A cost that nobody measured may be out by as much as it is. */
const ASSUMED_ERROR = 1;
/** An earlier release's result does not say what its transport decides, so all of it is doubted. */
const UNKNOWN_SHARE_CAUTION = 2;
/** Nobody would call figures close that are further apart than this. */
export const WIDE_LEAD = 0.25;
/** An interval that reaches no further than this share from its figure is not worth a mention. */
export const NOTABLE_SWING = 0.05;

/** What keeps a gap from counting: the luck of the seed, an assumed cost, or the model's error. */
export type Obstacle = "seed" | "assumption" | "error";

export interface Gap {
  /** How many times better the better row is, less 1. */
  readonly lead: number;
  /** What the two transports' errors and the seed's luck come to, in the same terms. */
  readonly doubt: number;
  /** Whether the lead is wide, and what doubt there is comes mostly from the seed. */
  readonly isNoisy: boolean;
  /** Absent if the lead counts. */
  readonly obstacle?: Obstacle;
}

/** How far the model may have a figure wrong, as a share of it, if the transport decides `share`. */
export function errorOf(row: ModelledRow, share: number | undefined): number {
  const { typicalError, errorOfItsPart = typicalError, bottleneck } = row;
  if (share === undefined) return typicalError;
  const ofCosts = share * errorOfItsPart;
  // Recovery and pausing are the transport's own behaviour, and then set the whole of the result.
  const isReacting = bottleneck === "loss" || bottleneck === "pauses";
  const own = isReacting ? Math.max(ofCosts, typicalError) : ofCosts;
  // A baseline that was fitted poorly puts the whole of a result in doubt, besides.
  return row.poorFit ? Math.hypot(own, typicalError) : own;
}

/** The same, but with an uncalibrated transport's costs taken for the assumptions that they are. */
export function widestErrorOf(row: ModelledRow, share: number | undefined): number {
  const error = errorOf(row, share);
  if (!isUncalibrated(row)) return error;
  return share === undefined
    ? UNKNOWN_SHARE_CAUTION * error
    : Math.max(error, share * ASSUMED_ERROR);
}

/** The part of a lead that is there only because the worse row's CPU and adapters cost more. */
function leadInCostsOf(measure: Measure, better: ModelledRow, worse: ModelledRow): number {
  const shareOf = (row: ModelledRow): number =>
    measure.share(row) ?? Number(row.bottleneck.endsWith("-cpu"));
  const times = 1 + leadOf(measure, better, worse);
  const inCosts = Math.max(shareOf(worse) * times - shareOf(better), 0);
  // With no costs at all, it would only go on to fill its link or its drives.
  const room = measure.name === "iops" || measure.name === "bandwidth" ? worse.roomBeyondCpu : 0;
  return room ? Math.min(inCosts, times - times / room) : inCosts;
}

export function gapBetween(measure: Measure, better: ModelledRow, worse: ModelledRow): Gap {
  const pair = [better, worse];
  const [lowest] = measure.swing(better);
  const [, highest] = measure.swing(worse);
  // The intervals overlap unless the lead is more than this.
  const bySeed = highest / lowest - 1;
  // The two transports' errors and the seed's luck are independent, so they add as squares.
  const combined = (of: typeof errorOf): number =>
    Math.hypot(bySeed, ...pair.map((row) => of(row, measure.share(row))));
  const [lead, doubt] = [leadOf(measure, better, worse), combined(errorOf)];
  const isNoisy = lead > WIDE_LEAD && bySeed >= Math.min(lead, doubt * Math.SQRT1_2);
  const gap = { lead, doubt, isNoisy };
  if (gap.lead <= bySeed) return { ...gap, obstacle: "seed" };

  const isWithinError = gap.lead <= gap.doubt;
  // Two candidates on one transport share its assumptions, so those cannot be what parts them.
  if (pair.some(isUncalibrated) && better.transport !== worse.transport) {
    const inCosts = leadInCostsOf(measure, better, worse);
    const survives = gap.lead - inCosts > combined(widestErrorOf);
    if (!survives && (!isWithinError || inCosts > gap.lead / 2))
      return { ...gap, obstacle: "assumption" };
  }
  return isWithinError ? { ...gap, obstacle: "error" } : gap;
}
