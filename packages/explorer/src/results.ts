/** Works out an address, and shows each result as it comes. */

import type { ModelledComparison } from "@nvmeof/experiment";
import type { Watcher } from "@nvmeof/experiment/comparer";
import {
  answerMarkup,
  chartsMarkup,
  figuresMarkup,
  findingsMarkup,
  networkMarkup,
} from "@nvmeof/report/page";
import { NvmeofError } from "@nvmeof/wire";
import type { Address } from "./address.js";
import type { Answer, Exploration, Form } from "./exploration.js";
import type { Parts, UpdateStream } from "./update-stream.js";
import { formMarkup } from "./view/form.js";
import { pinnedMarkup } from "./view/pinned.js";
import { doneMarkup, notesMarkup, stoppedMarkup, workingMarkup } from "./view/status.js";
import { takeawaysMarkup } from "./view/takeaways.js";

/** The pinned result, or why it cannot be had again. */
async function pinnedIn(
  address: Address,
  exploration: Exploration,
  watcher: Watcher,
): Promise<Answer | string | undefined> {
  const pin = address.get("pin");
  if (pin === null) return undefined;
  return exploration.answer(new URLSearchParams(pin), watcher).catch((error: unknown) => {
    if (error instanceof NvmeofError) return error.message;
    throw error;
  });
}

export async function showResults(
  exploration: Exploration,
  address: Address,
  stream: UpdateStream,
  signal: AbortSignal,
): Promise<void> {
  const watching = (task: string): Watcher => ({
    signal,
    onProgress: (progress) => stream.show({ status: () => workingMarkup(task, progress) }),
  });
  const showForm = (shown: Form): Form => {
    stream.show({ form: () => formMarkup(shown, exploration) });
    return shown;
  };
  stream.show({ status: () => workingMarkup("Simulating") });
  const first = showForm(exploration.formOf(address));
  const form = showForm(
    await exploration.fitted(first, watching("Fitting the model to your runs")),
  );
  if (form.mistakes.size > 0) {
    stream.end("stopped", {
      status: () => stoppedMarkup([...form.mistakes.values()][0]!),
    });
    return;
  }

  const pinned = await pinnedIn(address, exploration, watching("Simulating the pinned result"));
  stream.show({ pinned: () => pinnedMarkup(form, pinned, exploration.files) });
  const beside = typeof pinned === "object" ? pinned.comparison : undefined;
  const networkOf = (comparison: ModelledComparison): Parts => ({
    network: () => networkMarkup(comparison, { interactive: true }),
  });
  const resultsOf = (comparison: ModelledComparison): Parts => ({
    charts: () => chartsMarkup(comparison, { labels: form.labels, pinned: beside }),
    figures: () => figuresMarkup(comparison),
  });

  // A budget takes many simulations for each result, so the results as given are shown first.
  const { question } = form;
  const notes = new Set<string>();
  const asGiven = await exploration.compare(
    { ...question, settings: { ...question.settings, budget: undefined } },
    {
      ...watching("Simulating"),
      onNote: (note) => void notes.add(note),
      onResults: (soFar) => stream.show((soFar.results.length > 0 ? resultsOf : networkOf)(soFar)),
    },
  );
  const comparison = question.settings.budget
    ? await exploration.compare(question, watching("Finding the most load within the budget"))
    : asGiven;
  stream.end("done", {
    ...networkOf(comparison),
    ...resultsOf(comparison),
    status: () => doneMarkup(address),
    notes: () => notesMarkup([...notes]),
    answer: () => answerMarkup(comparison),
    figures: () => [figuresMarkup(comparison), findingsMarkup(comparison)],
    takeaways: () => takeawaysMarkup(comparison, form),
  });
}
