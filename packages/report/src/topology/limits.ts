/** Where in the picture the results met their limits. */

import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { capitalised, labelsOf, listed, placeText } from "../comparison/words.js";
import type { Shape } from "./shapes.js";
import type { Subject } from "./subject.js";

type Bottleneck = ModelledRow["bottleneck"];

interface Wording {
  /** The kinds of shape that the limit can be in. */
  readonly kinds: readonly Shape["kind"][];
  /** Stands for the part where a result does not name it. */
  readonly anyPart: string;
  readonly text: (part: string) => string;
}

/** A stack of switches hides the links between them. */
const ON_LINK = { kinds: ["links", "switch"], anyPart: "a link" } as const;

const LIMITS: Partial<Record<Bottleneck, Wording>> = {
  link: { ...ON_LINK, text: (link) => `${link} is full` },
  credits: { ...ON_LINK, text: (link) => `senders wait for credits on ${link}` },
  pauses: { ...ON_LINK, text: (link) => `PFC pauses ${link}` },
  "host-cpu": {
    kinds: ["hosts"],
    anyPart: "a host",
    text: (host) => `a core of ${host} is saturated`,
  },
  "target-cpu": {
    kinds: ["controller"],
    anyPart: "a target",
    text: (target) => `a core of ${target} is saturated`,
  },
  adapter: {
    kinds: ["hosts", "controller"],
    anyPart: "a port",
    text: (port) => `the adapter of ${port} is at its limit`,
  },
  ssd: {
    kinds: ["drives"],
    anyPart: "a target",
    text: (target) => `the drives of ${target} are the limit`,
  },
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
  /** Such as "The link isl is full for tcp and roce.". */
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

/** When one job of one candidate met the limit. Empty if that was at every point, from the start. */
function whenInJobText(own: readonly Sighting[], rows: readonly ModelledRow[]): string {
  const met = distinct(own.map(({ row }) => row));
  const { job, point } = met[0]!;
  const events = distinct(own.map(({ after }) => after));
  return [
    met.length < rows.filter((row) => row.job === job).length &&
      `at ${met.length > 1 ? "some points" : placeText(point)}`,
    !events.includes(undefined) && `after ${listed(events.map((event) => `"${event!}"`))}`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** The same for all of the candidate's jobs, which are named unless they are all alike. */
function whenText(own: readonly Sighting[], all: readonly ModelledRow[]): string {
  const rows = all.filter(({ label }) => label === own[0]!.row.label);
  const jobs = groupedBy(own, ({ row }) => row.job).map((ofJob) => ({
    job: ofJob[0].row.job,
    when: whenInJobText(ofJob, rows),
  }));
  const jobCount = distinct(rows.map(({ job }) => job)).length;
  return groupedBy(jobs, ({ when }) => when)
    .map((alike) => {
      const names = alike.length < jobCount ? `in ${listed(alike.map(({ job }) => job))}` : "";
      return `${names} ${alike[0].when}`.trim();
    })
    .join("; ");
}

function whomText(sightings: readonly Sighting[], rows: readonly ModelledRow[]): string {
  const candidates = groupedBy(sightings, ({ row }) => row.label).map((own) => ({
    label: own[0].row.label,
    when: whenText(own, rows),
  }));
  return groupedBy(candidates, ({ when }) => when)
    .map((alike) => `for ${labelsOf(alike)}${alike[0].when && ` (${alike[0].when})`}`)
    .join(", and ");
}

function limitText(bottleneck: Bottleneck, places: readonly string[]): string {
  const { anyPart, text } = LIMITS[bottleneck]!;
  const kind = anyPart === ON_LINK.anyPart ? "the link " : "";
  return capitalised(text(places.length === 1 ? kind + places[0]! : anyPart));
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
    const places = distinct(alike.flatMap(({ place }) => place ?? []));
    return {
      ...{ shape, places, isFull: bottleneck === "link" },
      labels: distinct(alike.map(({ row }) => row.label)),
      text: `${limitText(bottleneck, places)} ${whomText(alike, rows)}.`,
    };
  });
  return limits.toSorted((a, b) => Number(b.isFull) - Number(a.isFull));
}
