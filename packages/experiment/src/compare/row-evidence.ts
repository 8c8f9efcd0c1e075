import {
  evidenceOf,
  type Extrapolation,
  extrapolationsOf,
  type GroupOutcome,
  type Simulation,
  transportShareOf,
} from "@nvmeof/simulator";
import { rounded } from "./results.js";

/** How far one result can be trusted. A stored one may lack the optional keys. */
export interface RowEvidence {
  /** Whether fitted measurements cover this result, only others of its transport, or none. */
  readonly evidence: "calibrated" | "extrapolated" | "uncalibrated";
  /** What those measurements do not cover. Empty unless the result is `extrapolated`. */
  readonly extrapolatedIn?: readonly Extrapolation[];
  /** The transport's median error on rigs left out of the fit. An uncalibrated one's is borrowed. */
  readonly typicalError: number;
  /** The share of the result that the transport's CPU and adapter costs decide. */
  readonly transportShare?: number;
  /** The transport's median error as a share of that part alone. */
  readonly errorOfItsPart?: number;
}

export function rowEvidenceOf(simulation: Simulation, outcome: GroupOutcome): RowEvidence {
  const { isCalibrated, typicalError, errorOfItsPart } = evidenceOf(simulation.transport);
  const extrapolatedIn = isCalibrated ? extrapolationsOf(simulation, outcome) : [];
  const ifFitted = extrapolatedIn.length > 0 ? "extrapolated" : "calibrated";
  return {
    evidence: isCalibrated ? ifFitted : "uncalibrated",
    extrapolatedIn,
    typicalError,
    transportShare: rounded(transportShareOf(simulation, outcome)),
    errorOfItsPart,
  };
}
