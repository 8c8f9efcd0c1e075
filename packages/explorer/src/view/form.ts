/** The settings, at the side of the page. */

import { isTransport, TRANSPORT_NAMES, TRANSPORTS } from "@nvmeof/config";
import { PRESET_NAMES, presetOf } from "@nvmeof/experiment";
import { type Content, type Markup, tag, TRANSPORT_TITLES } from "@nvmeof/report/page";
import {
  EVENT_KEYS,
  forOtherHardware,
  keeping,
  setting,
  STARTING_KEYS,
  without,
} from "../address.js";
import type { Exploration, Form } from "../exploration.js";
import { givenPresetOf } from "../starting-point.js";
import { controlMarkup } from "./control.js";
import { filesMarkup } from "./files.js";
import { button, flag, menu, mistakeAt } from "./parts.js";

const panel = (title: string, ...content: Content[]): Markup =>
  tag(
    "details",
    { id: `panel-${title.toLowerCase().replaceAll(" ", "-")}`, class: "panel", open: "" },
    tag("summary", {}, title),
    content,
  );

function startMarkup(form: Form, { given, files }: Exploration): Markup {
  const { address, start } = form;
  const fresh = forOtherHardware(address);
  const isDropped = address.has("scenario");
  const own = [
    ...(isDropped ? [{ text: "your scenario", address, isChosen: true }] : []),
    ...(givenPresetOf(given) === undefined
      ? [{ text: "the command line", address: fresh, isChosen: !isDropped && !start.preset }]
      : []),
  ];
  const presets = PRESET_NAMES.map((name) => ({
    text: name,
    address: setting(presetOf(name).jobs ? without(fresh, "jobs") : fresh, "preset", name),
    isChosen: !isDropped && name === start.preset,
  }));
  return panel(
    "Start",
    tag(
      "div",
      { class: "control" },
      tag("label", { for: "field-preset" }, "Start from"),
      menu({ id: "field-preset" }, [...own, ...presets]),
    ),
    mistakeAt("preset", form),
    start.preset && tag("p", { class: "hint" }, presetOf(start.preset).summary),
    filesMarkup(form, files),
  );
}

function transportsMarkup(form: Form, { given }: Exploration): Markup {
  const { address, labels } = form;
  const chosen = address.has("transports") ? address.getAll("transports") : labels;
  const candidates = (given.settings.candidates ?? []).map(({ label }) => label);
  const boxes = [...new Set([...TRANSPORT_NAMES, ...candidates])].map((value) =>
    tag(
      "label",
      { title: isTransport(value) ? `Needs ${TRANSPORTS[value].needs}` : undefined },
      tag("input", {
        type: "checkbox",
        name: "transports",
        value,
        checked: flag(chosen.includes(value)),
      }),
      tag("span", {}, value),
      isTransport(value) && [" ", tag("small", {}, TRANSPORT_TITLES[value])],
    ),
  );
  return panel(
    "Transports",
    tag("div", { class: "boxes", role: "group", "aria-label": "Transports" }, boxes),
    mistakeAt("transports", form),
  );
}

function failuresMarkup(form: Form): Markup {
  const events = [...keeping(form.address, (key) => EVENT_KEYS.includes(key))];
  return panel(
    "Failures",
    events.length === 0 &&
      tag(
        "p",
        { class: "hint" },
        "Click a link, a switch or a controller in the picture. To leave another path, first choose two fabrics or two controllers.",
      ),
    events.map(([verb, name]) =>
      tag(
        "p",
        { class: "chip" },
        tag("span", {}, `${verb} ${name}`),
        button(without(form.address, verb, name), "×", `Do not ${verb} ${name}`),
      ),
    ),
    EVENT_KEYS.map((key) => mistakeAt(key, form)),
  );
}

export function formMarkup(form: Form, exploration: Exploration): Content {
  const unchanged = keeping(form.address, (key) => [...STARTING_KEYS, "pin"].includes(key));
  return [
    startMarkup(form, exploration),
    transportsMarkup(form, exploration),
    form.panels.map(({ title, controls }) =>
      panel(
        title,
        controls.map((control) => controlMarkup(control, form)),
      ),
    ),
    failuresMarkup(form),
    unchanged.size < form.address.size && tag("p", {}, button(unchanged, "Undo all changes")),
  ];
}
