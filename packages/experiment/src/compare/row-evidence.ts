import {
  evidenceOf,
  type Extrapolation,
  extrapolationsOf,
  type GroupOutcome,
  type Simulation,
  transportShareOf,
} from "@nvmeof/simulator";
import { rounded } from "./results.js";

/** How far one result can be trusted. One that an earlier release saved may lack the optional keys. */
export interface RowEvidence {
  /** Whether fitted measurements cover this result, only others of its transport, or none. */
  readonly evidence: "calibrated" | "extrapolated" | "uncalibrated";
  /** What those measurements do not cover. Empty unless the result is `extrapolated`. */
  readonly extrapolatedIn?: readonly Extrapolation[];
  /** The transport's median error on rigs left out of the fit. An uncalibrated one's is borrowed. */
  readonly typicalError: number;
  /** The share of the result that the transport's CPU and adapter costs decide. */
  readonly transportShare?: number;
  /** The transport's median error, as a share of only the part that `transportShare` covers. */
  readonly errorOfItsPart?: number;
  /** For a job that a core limits, and that runs alone: how many times faster its links and drives could go. */
  readonly roomBeyondCpu?: number;
}

function roomBeyondCpuOf({ scenario }: Simulation, outcome: GroupOutcome): number | undefined {
  const { bottleneck, ios, phaseIos, utilisation } = outcome;
  // Other traffic may give way, so a link that it fills sets no such bound.
  const isAlone = ios === phaseIos && scenario.ethernet.backgroundGbps === 0;
  const busiest = Math.max(utilisation.link, utilisation.ssd);
  return isAlone && bottleneck.endsWith("-cpu") && busiest > 0 ? rounded(1 / busiest) : undefined;
}

export function rowEvidenceOf(simulation: Simulation, outcome: GroupOutcome): RowEvidence {
  const { isCalibrated, typicalError, errorOfItsPart } = evidenceOf(simulation.transport);
  const extrapolatedIn = isCalibrated ? extrapolationsOf(simulation, outcome) : [];
  const ifFitted = extrapolatedIn.length > 0 ? "extrapolated" : "calibrated";
  const roomBeyondCpu = roomBeyondCpuOf(simulation, outcome);
  return {
    evidence: isCalibrated ? ifFitted : "uncalibrated",
    extrapolatedIn,
    typicalError,
    transportShare: rounded(transportShareOf(simulation, outcome)),
    errorOfItsPart,
    ...(roomBeyondCpu !== undefined && { roomBeyondCpu }),
  };
}
