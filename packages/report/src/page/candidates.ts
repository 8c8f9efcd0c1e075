/** The colour and the shape by which every chart of a page shows a candidate. */

import { isTransport, TRANSPORT_NAMES } from "@nvmeof/config";
import type { SymbolName } from "@observablehq/plot";

/** After Okabe and Ito's, which the colour-blind can tell apart, but fit for a dark page too. */
const COLOURS = [
  "#2b7fd4",
  "#e0701f",
  "#12a07a",
  "#cf6ba3",
  "#8a6fdf",
  "#bf9608",
  "#27aec7",
  "#a5765c",
];
/** Five shapes and eight colours, so that 40 candidates can each have a pair of their own. */
const SYMBOLS = ["circle", "square", "triangle", "diamond", "star"] as const;
/** The local drive is what the others are held against, and not one of the choices. */
const LOCAL = { label: "pcie", colour: "#7d8794", symbol: "cross" } as const;

export interface Candidate {
  readonly label: string;
  readonly colour: string;
  readonly symbol: SymbolName;
}

export function candidatesOf(labels: readonly string[]): Candidate[] {
  const distinct = [...new Set(labels)];
  // Plain transports keep their colours, whichever of them are chosen.
  const order: readonly string[] = distinct.every(isTransport) ? TRANSPORT_NAMES : distinct;
  const fabrics = order.filter((label) => label !== LOCAL.label);
  return distinct.map((label) => {
    const place = fabrics.indexOf(label);
    if (place < 0) return LOCAL;
    return {
      label,
      colour: COLOURS[place % COLOURS.length]!,
      symbol: SYMBOLS[place % SYMBOLS.length]!,
    };
  });
}
