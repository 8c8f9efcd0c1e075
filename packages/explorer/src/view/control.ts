import { type Markup, tag } from "@nvmeof/report/page";
import { type Choice, type Control, isChoice, showValue, type Slider } from "../control.js";
import type { Form } from "../exploration.js";
import { flag, mistakeAt } from "./parts.js";

/** With a stop at its starting value, so that a drag can be taken back. A 0 at the end is no limit. */
function stopsOf({ steps, start }: Slider): readonly number[] {
  if (start === undefined || steps.includes(start)) return steps;
  const next = steps.findIndex((step, place) => step > start || (step === 0 && place > 0));
  return steps.toSpliced(next < 0 ? steps.length : next, 0, start);
}

function track(slider: Slider, value: number | undefined): Markup {
  const stops = stopsOf(slider);
  const gaps = stops.map((stop) => Math.abs(stop - (value ?? stops[0]!)));
  return tag("input", {
    ...{ type: "range", id: `slide-${slider.id}`, name: slider.id, "aria-label": slider.label },
    ...{ min: 0, max: stops.length - 1, value: gaps.indexOf(Math.min(...gaps)) },
    "aria-valuetext": showValue(slider, value) || "mixed",
    "data-stops": JSON.stringify(stops.map((stop) => showValue(slider, stop))),
  });
}

function options(choice: Choice, value: number | undefined): Markup[] {
  return choice.options.map((text, place) =>
    tag("option", { selected: flag(place === value) }, text),
  );
}

export function controlMarkup(control: Control, form: Form): Markup {
  const { id, label, hint } = control;
  const value = form.values[id];
  const isWrong = form.mistakes.has(id);
  const field = {
    ...{ id: `field-${id}`, name: id, "aria-description": hint },
    ...(isWrong && { "aria-invalid": "true", "aria-errormessage": `mistake-${id}` }),
  };
  const text = isWrong ? form.address.get(id)! : showValue(control, value);
  return tag(
    "div",
    { id: `control-${id}`, class: form.address.has(id) ? "control changed" : "control" },
    tag("label", { for: field.id, title: hint }, label),
    isChoice(control)
      ? tag(
          "select",
          field,
          value === undefined && tag("option", { value: "", selected: "" }, "mixed"),
          options(control, value),
        )
      : [
          tag("input", {
            ...field,
            type: "text",
            value: text,
            placeholder: "mixed",
            autocomplete: "off",
          }),
          track(control, value),
        ],
    mistakeAt(id, form),
  );
}
