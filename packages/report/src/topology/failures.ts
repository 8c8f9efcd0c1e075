/** What a scenario's events do to each shape, and which name a click on it stands for. */

import type { Network } from "@nvmeof/experiment/networks";
import { answersTo, isDown, type Part, type PlannedEvent } from "@nvmeof/simulator";
import { number } from "../comparison/words.js";
import type { Box, Bundle, Shape } from "./shapes.js";
import type { Subject } from "./subject.js";

export interface Failure {
  /** Such as "failed", "2 failed" or "restored". */
  readonly text: string;
  /** Whether any of its parts is still out of order when the run ends. */
  readonly lasts: boolean;
}

/** The name that fails a shape, or that failed it. */
export interface Offer {
  readonly name: string;
  readonly hasFailed: boolean;
}

const partsOf = ({ parts, hidden = [] }: Box): Part[] => [...parts, ...hidden];
export const nameIn = ({ text }: PlannedEvent): string => text.slice(text.indexOf(" ") + 1);

/** The names that the scenario fails, and that pick out parts of this shape. */
function eventsAt(shape: Shape, { events }: Network): PlannedEvent[] {
  return events.filter((event) => {
    const name = nameIn(event);
    // A fabric answers only to its own name, and is marked once for all its switches.
    if (shape.kind === "fabric") return event.isFailure && name === shape.title;
    return event.isFailure && partsOf(shape).some((part) => answersTo(part, name));
  });
}

/** Whether at some time nothing can pass through the shape. */
export function isCutOff(shape: Shape | Bundle, { events }: Network): boolean {
  return events.some(({ failed }) =>
    "from" in shape
      ? shape.parts.every((link) => isDown(link, failed))
      : shape.parts.length > 0 && shape.parts.every((part) => failed.has(part)),
  );
}

/** `fabrics`: those that are drawn. A switch that fails with one needs no mark of its own. */
export function failureOf(
  shape: Shape,
  network: Network,
  fabrics: readonly Shape[],
): Failure | undefined {
  const names = eventsAt(shape, network)
    .map(nameIn)
    .filter((name) => shape.kind === "fabric" || !fabrics.some(({ title }) => title === name));
  if (names.length === 0) return undefined;
  const isNamed = (part: Part): boolean => names.some((name) => answersTo(part, name));
  const { failed } = network.events.at(-1)!;
  const staysFailed = (part: Part): boolean => isNamed(part) && failed.has(part);
  const count = shape.parts.filter(staysFailed).length;
  const lasts = partsOf(shape).some(staysFailed);
  if (!lasts) return { text: "restored", lasts };
  if (count === 0) return { text: "a link failed", lasts };
  return { text: count < shape.count ? `${number(count)} failed` : "failed", lasts };
}

/** A name is offered only if every network has it, as an event must suit them all. */
function isEverywhere(name: string, { unlike }: Subject): boolean {
  return unlike.every(({ topology: { switches, links, targets, mirror } }) =>
    [switches, links, targets.flatMap(({ controllers }) => controllers), mirror ? [mirror] : []]
      .flat()
      .some((part) => answersTo(part, name)),
  );
}

/**
 * The name by which an event left a member failed, so that a second click can take the event back.
 * Or else the member that is full, or else the first.
 */
export function offerOf(
  shape: Shape,
  subject: Subject,
  fullPlaces: readonly string[],
): Offer | undefined {
  const failed = subject.network.events.at(-1)?.failed;
  const hasFailed = (part: Part): boolean => failed?.has(part) ?? false;
  const cause = eventsAt(shape, subject.network)
    .map(nameIn)
    .findLast((name) => partsOf(shape).some((part) => hasFailed(part) && answersTo(part, name)));
  if (cause !== undefined) return { name: cause, hasFailed: true };
  const working = shape.parts.filter((part) => !hasFailed(part)).map(({ name }) => name);
  if (working.length === 0) return undefined;
  const names =
    shape.kind === "fabric"
      ? [shape.title]
      : [...fullPlaces.filter((name) => working.includes(name)), working[0]!];
  const name = names.find((each) => isEverywhere(each, subject));
  return name === undefined ? undefined : { name, hasFailed: false };
}
