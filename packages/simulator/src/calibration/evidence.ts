import { type TransportName, TRANSPORTS } from "@nvmeof/config";
import type { FittedFigures } from "../profiles.js";
import fitted from "./fitted.json" with { type: "json" };

/** What is known of a transport's profile. One with no measurement borrows the worst fabric's errors. */
export interface Evidence {
  /** Whether measurements of real hardware were fitted with this transport's profile. */
  readonly isCalibrated: boolean;
  /** Its median error in IOPS and mean latency on rigs that were left out of the fit, as a share. */
  readonly typicalError: number;
  /** The same, as a share of only the part of each result that the transport decides. */
  readonly errorOfItsPart: number;
}

const ERRORS = new Map(Object.entries(fitted.errors));
const OF_FABRICS = [...ERRORS].flatMap(([name, errors]) =>
  TRANSPORTS[name as TransportName].isFabric ? errors : [],
);
const BORROWED = {
  typical: Math.max(...OF_FABRICS.map(({ typical }) => typical)),
  ofItsPart: Math.max(...OF_FABRICS.map(({ ofItsPart }) => ofItsPart)),
};

export function evidenceOf(transport: string): Evidence {
  const { typical, ofItsPart } = ERRORS.get(transport) ?? BORROWED;
  return { isCalibrated: ERRORS.has(transport), typicalError: typical, errorOfItsPart: ofItsPart };
}

/** The figures as they are fitted without this rig, if it takes any part in the fit. */
export function figuresWithout(rig: string): FittedFigures | undefined {
  return new Map(Object.entries<FittedFigures>(fitted.without)).get(rig);
}
