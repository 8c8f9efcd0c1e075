/** Which of a comparison's networks the picture shows, where candidates or a sweep change it. */

import type { ModelledComparison, ModelledRow } from "@nvmeof/experiment";
import { type Network, networksOf } from "@nvmeof/experiment/networks";
import { groupedBy } from "@nvmeof/wire";

export interface Subject {
  /** The one whose parts are drawn. */
  readonly network: Network;
  /** It, and the others with the same parts and events. Their rates, lengths and sizes may differ. */
  readonly alike: readonly Network[];
  /** Those with other parts or events, of which the picture shows nothing. */
  readonly unlike: readonly Network[];
  /** The results of `alike`. */
  readonly rows: readonly ModelledRow[];
}

function shapeOf({ topology, events }: Network): unknown {
  const { hosts, links, switches, targets, mirror } = topology;
  const parts = [
    ...hosts,
    ...links,
    ...switches,
    ...targets.flatMap(({ controllers }) => controllers),
  ];
  return [parts.map(({ name }) => name), mirror, events.map(({ text }) => text)];
}

const sizeOf = ({ topology: { links, mirror } }: Network): number =>
  links.length + (mirror ? 1 : 0);

/** The largest network, as that has most of the others' parts. */
export function subjectOf(comparison: ModelledComparison): Subject {
  const shapes = groupedBy(networksOf(comparison), shapeOf);
  const alike = shapes.reduce((most, each) => (sizeOf(each[0]) > sizeOf(most[0]) ? each : most));
  return {
    network: alike[0],
    alike,
    unlike: shapes.filter((each) => each !== alike).flat(),
    rows: alike.flatMap(({ rows }) => rows),
  };
}

/** "8", "8 or 16", or "8 to 64": all the values that one figure of the picture stands for. */
export function spanText(values: readonly { amount: number; text: string }[]): string {
  const sorted = values.toSorted((a, b) => a.amount - b.amount);
  const texts = [...new Set(sorted.map(({ text }) => text))];
  if (texts.length < 2) return texts.join();
  const [least, most] = [texts[0]!, texts.at(-1)!];
  const unit = / \D+$/.exec(most)?.[0];
  const start = unit && least.endsWith(unit) ? least.slice(0, -unit.length) : least;
  return `${start} ${texts.length > 2 ? "to" : "or"} ${most}`;
}

export const spanOf = (amounts: readonly number[], textOf: (amount: number) => string): string =>
  spanText([...new Set(amounts)].map((amount) => ({ amount, text: textOf(amount) })));
