/** The files that were dropped in, and the place to drop more. */

import { BASELINE_TRANSPORTS } from "@nvmeof/experiment/comparer";
import { type Content, type Markup, tag } from "@nvmeof/report/page";
import { adding, without } from "../address.js";
import type { DroppedFiles, FileKind } from "../dropped-files.js";
import type { Form } from "../exploration.js";
import { partsOfBaseline } from "../starting-point.js";
import { button, menu, mistakeAt } from "./parts.js";

export const FILE_KINDS: Readonly<Record<FileKind, string>> = {
  jobs: "Jobs",
  scenario: "Scenario",
  baseline: "Your runs",
};

export const fileIdOf = (kind: string, text: string): string =>
  kind === "baseline" ? partsOfBaseline(text).id : text;

function runsOver(text: string, { address }: Form): Markup {
  const { transport, id } = partsOfBaseline(text);
  const items = BASELINE_TRANSPORTS.map((name) => ({
    text: name === "pcie" ? "on a local drive" : `over ${name}`,
    address: adding(without(address, "baseline", text), "baseline", `${name}:${id}`),
    isChosen: name === transport,
  }));
  return menu({ id: `over-${id}`, "aria-label": "Where the runs were made" }, items);
}

export function filesMarkup(form: Form, files: DroppedFiles): Content {
  const lists = Object.entries(FILE_KINDS).map(([kind, title]) => [
    form.address.getAll(kind).map((text) => {
      const name = files.nameOf(fileIdOf(kind, text));
      return tag(
        "p",
        { class: "chip" },
        tag("span", {}, `${title}: ${name}`),
        button(without(form.address, kind, text), "×", `Remove ${name}`),
        kind === "baseline" && runsOver(text, form),
      );
    }),
    mistakeAt(kind, form),
  ]);
  return [
    tag(
      "label",
      { class: "drop" },
      tag("input", { type: "file", id: "field-files", multiple: "" }),
      "Drop or choose a fio job file, fio's JSON from your own runs, or a scenario",
    ),
    tag("p", { id: "mistake-files", class: "mistake", role: "alert" }),
    lists,
  ];
}
