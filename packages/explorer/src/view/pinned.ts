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
    ...Object.entries(FILE_KINDS).map(([kind, title]) => [title, named(kind).join(" + ")] as const),
    ["Transports", labels.join(" + ")],
    ...panels
      .flatMap(({ controls }) => controls)
      .map(
        (control) => [control.label, showValue(control, values[control.id]) || "mixed"] as const,
      ),
    ["Failed", address.getAll("fail").join(" + ")],
    ["Restored", address.getAll("restore").join(" + ")],
  ]);
}

function differencesOf(pinned: Form, present: Form, files: DroppedFiles): string {
  const [before, now] = [settingsOf(pinned, files), settingsOf(present, files)];
  const differences = [...new Set([...before.keys(), ...now.keys()])].flatMap((label) => {
    const [old, present] = [before.get(label) || "none", now.get(label) || "none"];
    return old === present ? [] : `${label}: ${old}, now ${present}.`;
  });
  return differences.join(" ") || "Change a setting, and the charts will show both results.";
}

/** `pinned` is a message if that result cannot be had again. */
export function pinnedMarkup(
  form: Form,
  pinned: Answer | string | undefined,
  files: DroppedFiles,
): Content {
  if (pinned === undefined) return undefined;
  const unpin = button(without(form.address, "pin"), "Unpin");
  const card = (text: string, buttons: Content, details?: Content): Content =>
    tag(
      "section",
      { class: "pinned", "aria-label": "The pinned result" },
      tag("p", {}, tag("strong", {}, "Pinned"), tag("span", {}, text), buttons),
      details,
    );
  if (typeof pinned === "string") return card(`It is lost: ${sentenceOf(pinned)}`, unpin);
  const back = setting(pinned.form.address, "pin", form.address.get("pin")!);
  return card(
    differencesOf(pinned.form, form, files),
    [button(back, "Go back to it"), unpin],
    tag(
      "details",
      {},
      tag("summary", {}, "Its recommendation and figures"),
      answerMarkup(pinned.comparison),
      figuresMarkup(pinned.comparison),
    ),
  );
}
