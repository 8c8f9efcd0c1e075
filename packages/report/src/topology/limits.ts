/** Where in the picture the results met their limits. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { labelsOf, listed, pointText } from "../comparison/words.js";
import type { Shape } from "./shapes.js";
import type { Subject } from "./subject.js";

type Bottleneck = ModelledRow["bottleneck"];

/** The limits that are in one part: the kinds of shape that it can be in, and what is said of it. */
const LIMITS: Partial<Record<Bottleneck, { kinds: Shape["kind"][]; text: string }>> = {
  link: { kinds: ["links", "switch"], text: "is full" },
  credits: { kinds: ["links", "switch"], text: "makes senders wait for credits" },
  pauses: { kinds: ["links", "switch"], text: "is paused by PFC" },
  "host-cpu": { kinds: ["hosts"], text: "has a saturated core" },
  "target-cpu": { kinds: ["controller"], text: "has a saturated core" },
  adapter: { kinds: ["hosts", "controller"], text: "has its adapter at its limit" },
  ssd: { kinds: ["drives"], text: "has its drives at their limit" },
};

/** One result's limit, before any event or after one. */
interface Sighting {
  readonly row: ModelledRow;
  readonly bottleneck: Bottleneck;
  readonly place: string | undefined;
  readonly after: string | undefined;
}

export interface Limit {
  /** Undefined if the results do not say which part it is. */
  readonly shape: Shape | undefined;
  readonly isFull: boolean;
  readonly places: readonly string[];
  readonly labels: readonly string[];
  /** Such as "isl is full for tcp and roce". */
  readonly text: string;
}

function sightingsOf(row: ModelledRow): Sighting[] {
  const later = (row.stages ?? []).slice(1);
  return [{ ...row, event: undefined }, ...later].flatMap(({ bottleneck, bottleneckAt, event }) => {
    // Credits with no place are a TCP window, which belongs to no link.
    const isInPart = bottleneck && LIMITS[bottleneck] && (bottleneckAt ?? bottleneck !== "credits");
    return isInPart ? { row, bottleneck, place: bottleneckAt, after: event } : [];
  });
}

/** Older results name no place, which is still plain where only one shape could be meant. */
function shapeOf({ bottleneck, place }: Sighting, shapes: readonly Shape[]): Shape | undefined {
  const { kinds } = LIMITS[bottleneck]!;
  const found = shapes.filter(
    ({ kind, places }) =>
      kinds.includes(kind) && (place === undefined ? places.length > 0 : places.includes(place)),
  );
  return found.length === 1 ? found[0] : undefined;
}

const distinct = <Value>(values: readonly Value[]): Value[] => [...new Set(values)];

/** When one candidate met the limit. Empty if that was in every job, at every point, from the start. */
function whenText(own: readonly Sighting[], rows: readonly ModelledRow[]): string {
  const { label } = own[0]!.row;
  const all = rows.filter((row) => row.label === label);
  const met = distinct(own.map(({ row }) => row));
  const jobs = distinct(met.map(({ job }) => job));
  const ofTheseJobs = all.filter(({ job }) => jobs.includes(job));
  const points = distinct(met.map(({ point }) => pointText(point)));
  const events = distinct(own.map(({ after }) => after));
  return [
    ofTheseJobs.length < all.length && `in ${listed(jobs)}`,
    met.length < ofTheseJobs.length && `at ${points.length > 1 ? "some points" : points[0]!}`,
    !events.includes(undefined) && `after ${listed(events.map((event) => `"${event!}"`))}`,
  ]
    .filter(Boolean)
    .join(" ");
}

function whomText(sightings: readonly Sighting[], rows: readonly ModelledRow[]): string {
  const candidates = groupedBy(sightings, ({ row }) => row.label).map((own) => ({
    label: own[0].row.label,
    when: whenText(own, rows),
  }));
  return groupedBy(candidates, ({ when }) => when)
    .map((alike) => `for ${labelsOf(alike)} ${alike[0].when}`.trimEnd())
    .join("; ");
}

/** `rows`: all of the comparison's, so that a limit is not said to hold where it was not drawn. */
export function limitsOf(
  subject: Subject,
  shapes: readonly Shape[],
  rows: readonly ModelledRow[],
): Limit[] {
  const sightings = subject.rows
    .flatMap(sightingsOf)
    .map((sighting) => ({ ...sighting, shape: shapeOf(sighting, shapes) }));
  const limits = groupedBy(sightings, ({ bottleneck, shape }) => [
    bottleneck,
    shape && shapes.indexOf(shape),
  ]).map((alike): Limit => {
    const [{ shape, bottleneck }] = alike;
    const { kinds, text } = LIMITS[bottleneck]!;
    const places = distinct(alike.flatMap(({ place }) => place ?? []));
    const unnamed = kinds[0] === "links" ? "A link" : kinds[0] === "hosts" ? "A host" : "A target";
    const anyone = bottleneck === "adapter" ? "A port" : unnamed;
    const who = places.length > 1 ? `${anyone}, such as ${places[0]!},` : (places[0] ?? anyone);
    return {
      ...{ shape, places, isFull: bottleneck === "link" },
      labels: distinct(alike.map(({ row }) => row.label)),
      text: `${who} ${text} ${whomText(alike, rows)}.`,
    };
  });
  return limits.toSorted((a, b) => Number(b.isFull) - Number(a.isFull));
}
