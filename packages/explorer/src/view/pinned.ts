/** The pinned result, and how the present one differs from it. */

import { answerMarkup, type Content, figuresMarkup, tag } from "@nvmeof/report/page";
import { setting, without } from "../address.js";
import { showValue } from "../control.js";
import type { DroppedFiles } from "../dropped-files.js";
import type { Answer, Form } from "../exploration.js";
import { FILE_KINDS, fileIdOf } from "./files.js";
import { button, sentenceOf } from "./parts.js";

/** Each setting in words, by its label. */
function settingsOf(form: Form, files: DroppedFiles): Map<string, string> {
  const { address, start, panels, values, labels } = form;
  const named = (kind: string): string[] =>
    address
      .getAll(kind)
      .map((text) => text.replace(/\w+$/, () => files.nameOf(fileIdOf(kind, text))));
  return new Map([
    ["Preset", start.preset ?? ""],
    ...Object.entries(FILE_KINDS).map(([kind, title]) => [title, named(kind).join(", ")] as const),
    ["Transports", labels.join(", ")],
    ...panels
      .flatMap(({ controls }) => controls)
      .map(
        (control) => [control.label, showValue(control, values[control.id]) || "mixed"] as const,
      ),
    ["Failures", address.getAll("fail").join(", ")],
  ]);
}

function differencesOf(pinned: Form, present: Form, files: DroppedFiles): Content {
  const [before, now] = [settingsOf(pinned, files), settingsOf(present, files)];
  const rows = [...new Set([...before.keys(), ...now.keys()])]
    .map((label) => [label, before.get(label) || "none", now.get(label) || "none"])
    .filter(([, a, b]) => a !== b);
  if (rows.length === 0) return tag("p", {}, "Change a setting, and the charts show both results.");
  const line = (name: string, cells: readonly string[]): Content =>
    tag(
      "tr",
      {},
      cells.map((text) => tag(name, { class: "text" }, text)),
    );
  return tag(
    "table",
    { class: "differences" },
    tag("thead", {}, line("th", ["setting", "pinned", "now"])),
    tag(
      "tbody",
      {},
      rows.map((cells) => line("td", cells)),
    ),
  );
}

/** `pinned` is a message if that result cannot be had again. */
export function pinnedMarkup(
  form: Form,
  pinned: Answer | string | undefined,
  files: DroppedFiles,
): Content {
  if (pinned === undefined) return undefined;
  const unpin = button(without(form.address, "pin"), "Unpin");
  const heading = tag("h2", {}, "The pinned result");
  if (typeof pinned === "string")
    return [heading, tag("p", { class: "mistake" }, sentenceOf(pinned)), unpin];
  const back = setting(pinned.form.address, "pin", form.address.get("pin")!);
  return [
    heading,
    differencesOf(pinned.form, form, files),
    tag(
      "details",
      {},
      tag("summary", {}, "Its recommendation and figures"),
      answerMarkup(pinned.comparison),
      figuresMarkup(pinned.comparison),
    ),
    tag("p", { class: "buttons" }, button(back, "Go back to it"), unpin),
  ];
}
