/** Turns what a person does into a new address. The server does all the rest. */

import { address, change, go } from "./address.js";
import { handOver } from "./dropping.js";
import { refresh } from "./updates.js";

/** Takes back the page's own event for a part, or else adds the one that turns it over. */
function toggle({ dataset, ariaPressed }: HTMLElement): void {
  const name = dataset.part!;
  const taken = ["fail", "restore"].find((key) => address().getAll(key).includes(name));
  const key = taken ?? (ariaPressed === "true" ? "restore" : "fail");
  const names = address().getAll(key);
  change(key, taken ? names.filter((each) => each !== name) : [...names, name]);
}

function onSlide(slider: HTMLInputElement): void {
  const text = (JSON.parse(slider.dataset.stops!) as string[])[slider.valueAsNumber]!;
  slider.ariaValueText = text;
  (document.getElementById(`field-${slider.name}`) as HTMLInputElement).value = text;
  change(slider.name, [text]);
}

function onChange(field: HTMLInputElement | HTMLSelectElement): void {
  const next = "selectedOptions" in field ? field.selectedOptions[0]!.dataset.address : undefined;
  if (next !== undefined) go(next);
  else if ("files" in field && field.files) {
    void handOver([...field.files]);
    field.value = "";
  } else if (field.type === "checkbox") {
    const boxes = document.querySelectorAll<HTMLInputElement>(`[name=${field.name}]:checked`);
    // With no key at all, the starting point's own choice would come back.
    change(field.name, boxes.length > 0 ? [...boxes].map(({ value }) => value) : [""]);
  } else change(field.name, field.value.trim() === "" ? [] : [field.value]);
}

function onPress(pressed: Element): void {
  const valueOf = (name: string): string | undefined =>
    pressed.closest(`:not(option)[data-${name}]`)?.getAttribute(`data-${name}`) ?? undefined;
  const [next, copied] = ["address", "copy"].map(valueOf);
  const part = pressed.closest<HTMLElement>("[data-part]");
  if (next !== undefined) go(next);
  if (part) toggle(part);
  if (pressed.id === "skip") document.querySelector("main")!.focus();
  if (copied === undefined) return;
  void navigator.clipboard
    .writeText(document.getElementById(copied)!.textContent)
    .then(() => (pressed.textContent = "Copied"));
}

const isSlider = (target: EventTarget | null): target is HTMLInputElement =>
  target instanceof HTMLInputElement && target.type === "range";

addEventListener("input", ({ target }) => {
  if (isSlider(target)) onSlide(target);
});
addEventListener("change", ({ target }) => {
  if (!isSlider(target)) onChange(target as HTMLInputElement);
});
addEventListener("click", ({ target }) => onPress(target as Element));
// The parts of the picture are not real buttons, so the browser makes no click of a key.
addEventListener("keydown", (event) => {
  const part = (event.target as Element).closest("[data-part]");
  if (!part || (event.key !== "Enter" && event.key !== " ")) return;
  event.preventDefault();
  onPress(part);
});
addEventListener("hashchange", () => void refresh());
void refresh();
