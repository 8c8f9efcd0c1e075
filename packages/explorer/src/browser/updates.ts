/** Asks the server about the address, and puts what it sends into the page. */

import { Idiomorph } from "idiomorph";
import type { Update } from "../update.js";
import { address } from "./address.js";
import { addSaveButtons } from "./saving.js";

/** A drag passes many stops in a moment, and only the last is worth asking about. */
const SETTLE_MS = 40;
const NARROW = matchMedia("(max-width: 800px)");

let asking = new AbortController();
let isTyping = false;
addEventListener(
  "input",
  ({ target }) => (isTyping = (target as HTMLInputElement).type === "text"),
);
addEventListener("change", () => (isTyping = false));

/** Changes only what differs, so that the focus, a drag and what is folded all stay. */
function show(id: string, html: string): void {
  const part = document.getElementById(id)!;
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  addSaveButtons(content);
  // On a phone, open panels would push the results out of sight.
  if (NARROW.matches)
    for (const panel of content.querySelectorAll(".panel ~ .panel:not(:has(.mistake))"))
      panel.removeAttribute("open");
  void Idiomorph.morph(part, content.firstChild, {
    morphStyle: "innerHTML",
    ignoreActiveValue: isTyping,
    callbacks: { beforeAttributeUpdated: (name) => name !== "open" },
  });
  part.classList.remove("stale");
}

async function* updatesIn(response: Response): AsyncGenerator<Update> {
  if (!response.ok) throw new Error(await response.text());
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop()!;
    yield* lines.map((line) => JSON.parse(line) as Update);
  }
}

/** While results are missing, no part shrinks, so that the page does not jump under the pointer. */
function setState(state: "working" | NonNullable<Update["outcome"]>): void {
  document.body.dataset.state = state;
  for (const part of document.querySelectorAll<HTMLElement>(".result")) {
    part.style.minHeight = state === "working" ? `${part.offsetHeight}px` : "";
    if (state === "working") part.classList.add("stale");
  }
}

/** Calls off the work for the last address, which the server sees as a connection that closes. */
export async function refresh(): Promise<void> {
  asking.abort();
  const { signal } = (asking = new AbortController());
  setState("working");
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  try {
    const response = await fetch(`results?${address()}`, { signal });
    for await (const { parts, outcome } of updatesIn(response)) {
      signal.throwIfAborted();
      for (const [id, html] of Object.entries(parts)) show(id, html);
      if (outcome) setState(outcome);
    }
  } catch (error) {
    if (signal.aborted) return;
    const isGone = error instanceof TypeError;
    const textContent = isGone ? "nvmeof explore has stopped." : (error as Error).message;
    const line = Object.assign(document.createElement("span"), {
      className: "mistake",
      textContent,
    });
    document.getElementById("status")!.replaceChildren(line);
    setState("stopped");
  }
}
