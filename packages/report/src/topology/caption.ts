/** What the picture's marks mean, and what it leaves out. */

import { groupedBy } from "@nvmeof/wire";
import { greatestOf } from "../comparison/lists.js";
import { quantityOf } from "../comparison/units.js";
import { labelsOf, listed, percent, placeText } from "../comparison/words.js";
import { nameIn } from "./failures.js";
import type { Limit } from "./limits.js";
import type { Subject } from "./subject.js";

export interface Note {
  /** The mark that it explains, if any. */
  readonly mark?: "full" | "limit" | "failed";
  readonly text: string;
}

/** For the candidates that no full link limits. Their results do not name their busiest link. */
function busiestLinkText({ rows }: Subject, limits: readonly Limit[]): string | undefined {
  const limited = limits.flatMap(({ isFull, labels }) => (isFull ? labels : []));
  const others = rows.filter(({ label, collapse }) => !limited.includes(label) && !collapse);
  const share = greatestOf(others.map(({ utilisation }) => utilisation.link));
  if (!(share > 0)) return undefined;
  const who = limited.length > 0 ? `For ${labelsOf(others)}, no` : "No";
  const when = others.some(({ stages }) => stages) ? " before the first event" : "";
  return `${who} link is more than ${percent(share)} busy${when}.`;
}

/** Such a limit is in no one part, so it has no mark. */
function lossText({ rows }: Subject): string | undefined {
  const lossy = rows.filter(({ bottleneck }) => bottleneck === "loss");
  if (lossy.length === 0) return undefined;
  const ofThese = rows.filter((row) => lossy.some(({ label }) => label === row.label));
  return `Recovery from loss or congestion is the limit for ${labelsOf(lossy)}${lossy.length < ofThese.length ? ", in some results" : ""}.`;
}

function eventsText({ network: { events } }: Subject): string | undefined {
  if (events.length === 0) return undefined;
  const order = events
    .map((event) => `${nameIn(event)} ${event.isFailure ? "fails" : "is restored"}`)
    .join(", then ");
  return `During the run, ${order}. Dashes mark what is cut off.`;
}

function variationText({ network, alike, unlike, rows }: Subject): string | undefined {
  if (unlike.length > 0) {
    const shared = Object.entries(network.changes).filter(([key, value]) =>
      alike.every(({ changes }) => changes[key] === value),
    );
    const which = `for ${placeText(Object.fromEntries(shared)) || labelsOf(rows)}`;
    return `The network differs between results. This one is ${which}.`;
  }
  const keys = [...new Set(alike.flatMap(({ changes }) => Object.keys(changes)))].filter(
    (key) => groupedBy(alike, ({ changes }) => [changes[key]]).length > 1,
  );
  if (keys.length === 0) return undefined;
  const names = listed(keys.map((key) => quantityOf(key).name));
  return `The network varies between results (${names}). The picture covers them all.`;
}

export function captionOf(subject: Subject, limits: readonly Limit[]): Note[] {
  const notes: Partial<Note>[] = [
    ...limits.map(({ isFull, text }) => ({ mark: isFull ? "full" : "limit", text }) as const),
    { mark: "failed", text: eventsText(subject) },
    { text: lossText(subject) },
    { text: busiestLinkText(subject, limits) },
    { text: variationText(subject) },
  ];
  return notes.filter((note): note is Note => note.text !== undefined);
}
