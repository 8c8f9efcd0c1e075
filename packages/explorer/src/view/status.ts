/** The line at the top of the page, which says what the server is doing. */

import type { RunProgress } from "@nvmeof/host-runtime";
import { type Content, tag } from "@nvmeof/report/page";
import { type Address, setting, without } from "../address.js";
import { button, sentenceOf } from "./parts.js";

/** After this long, a person wants to see that one simulation is getting somewhere. */
const SLOW_SECONDS = 3;
/** An outage gives a note for each host, and those would push the charts out of sight. */
const MAX_OPEN_NOTES = 2;

export function workingMarkup(task: string, progress?: RunProgress): Content {
  const { done, total, oldest } = progress?.simulations ?? {};
  const count = total ? `: ${done!} of ${total} done` : "";
  const isSlow = oldest && progress!.seconds >= SLOW_SECONDS;
  const detail = isSlow ? `, ${oldest.ios.toLocaleString("en-US")} I/Os into the next` : "";
  return [
    tag("span", {}, `${task}${count}${detail}`),
    tag("progress", { max: total, value: done, "aria-hidden": "true" }),
  ];
}

export const stoppedMarkup = (message: string): Content =>
  tag("span", { class: "mistake" }, sentenceOf(message));

export const doneMarkup = (address: Address): Content => [
  tag("span", {}, "Modelled, not measured."),
  button(setting(address, "pin", without(address, "pin").toString()), "Pin this result"),
];

export function notesMarkup(notes: readonly string[]): Content {
  const lines = notes.map((note) => tag("p", { class: "note" }, `Note: ${sentenceOf(note)}`));
  if (lines.length <= MAX_OPEN_NOTES) return lines;
  return tag("details", {}, tag("summary", {}, `${lines.length} notes from the simulation`), lines);
}
