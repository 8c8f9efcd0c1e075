/** All that the picture says, before any of it has a position. */

import type { ModelledComparison } from "@nvmeof/experiment";
import { captionOf, type Note } from "./caption.js";
import { type Failure, failureOf, isCutOff, type Offer, offerOf } from "./failures.js";
import { type Limit, limitsOf } from "./limits.js";
import { linkTableOf, type TableLine } from "./link-table.js";
import { type Shape, type Shapes, shapesOf } from "./shapes.js";
import { subjectOf } from "./subject.js";

export interface Marks {
  readonly limits: readonly Limit[];
  readonly failure: Failure | undefined;
  readonly isCutOff: boolean;
  /** Only if the shape is a button. */
  readonly offer: Offer | undefined;
}

export interface Picture extends Shapes {
  readonly marks: ReadonlyMap<Shape, Marks>;
  readonly table: readonly TableLine[];
  readonly caption: readonly Note[];
}

export function pictureOf(comparison: ModelledComparison, isInteractive: boolean): Picture {
  const subject = subjectOf(comparison);
  const shapes = shapesOf(subject);
  const { fabrics, columns, bundles, drives, mirror } = shapes;
  // Where several shapes failed by one name, the first in this order is the button for it.
  const all = [
    ...fabrics,
    ...columns.flat(),
    drives,
    ...bundles,
    ...(mirror ? [mirror.link, mirror.partner] : []),
  ];
  const limits = limitsOf(subject, all, comparison.results);
  const fullPlaces = limits.flatMap(({ isFull, places }) => (isFull ? places : []));
  const offered = new Set<string | undefined>();
  const marksOf = (shape: Shape): Marks => {
    const offer = isInteractive ? offerOf(shape, subject, fullPlaces) : undefined;
    const isNew = !offered.has(offer?.name);
    offered.add(offer?.name);
    return {
      limits: limits.filter((limit) => limit.shape === shape),
      failure: failureOf(shape, subject.network, fabrics),
      isCutOff: isCutOff(shape, subject.network),
      offer: isNew ? offer : undefined,
    };
  };
  return {
    ...shapes,
    marks: new Map(all.map((shape) => [shape, marksOf(shape)])),
    table: linkTableOf(subject, shapes, limits),
    caption: captionOf(subject, limits),
  };
}
