/** What an address comes to: the controls with their values, and the question that they ask. */

import {
  candidatesOf,
  checkQuestion,
  type CompareSettings,
  fioPart,
  type Question,
  type Settings,
  type Subject,
  subjectOf,
} from "@nvmeof/experiment/comparer";
import { optionTextsOf } from "@nvmeof/host-runtime";
import { UsageError } from "@nvmeof/wire";
import { findOption } from "@nvmeof/workload";
import { type Address, type Entry, EVENT_KEYS, keeping } from "./address.js";
import { type Control, readValue, roundSteps, type Values } from "./control.js";
import { jobControlsOf } from "./job-controls.js";
import { NOTATIONS } from "./notations.js";
import { machineControlsOf, networkControlsOf } from "./scenario-controls.js";
import type { StartingPoint } from "./starting-point.js";

export interface Panel {
  readonly title: string;
  readonly controls: readonly Control[];
}

export interface Reading {
  readonly start: StartingPoint;
  readonly panels: readonly Panel[];
  readonly values: Values;
  /** Of the candidates that are compared. */
  readonly labels: readonly string[];
  readonly question: Question;
}

/** No other option competes with these, as `bssplit` does with `bs`. */
const PLAIN_OPTIONS = "name ioengine rw rwmixread bs iodepth numjobs rate_iops".split(" ");

const budgetControlOf = ({ budget }: Subject): Control => ({
  ...{ id: "budget", label: "p99 budget", hint: "The latency that 99% of I/Os must stay within" },
  ...{ notation: NOTATIONS.microseconds, steps: [...roundSteps(100, 100_000), 0] },
  start: budget.p99 ?? 0,
  settings: () => ({}),
});

function panelsOf(start: StartingPoint, subject: Subject): Panel[] {
  const { scenario, jobs } = subject;
  const names = jobs.map(({ name }) => name);
  const spelt = (key: string): string => findOption(key)?.name ?? key;
  // A sweep's own values would beat a control's, and a baseline decides the drive.
  const taken = Object.keys(start.settings.sweep ?? {}).map(spelt);
  if (start.baseline.length > 0) taken.push("ssd.profile");
  // Any value shows which keys a control sets, if the mix has both reads and writes.
  const isFree = ({ settings }: Control): boolean =>
    !Object.keys(settings(1, { reads: 50 })).some((key) => taken.includes(spelt(key)));
  return Object.entries({
    Workload: [...jobControlsOf(jobs), budgetControlOf(subject)],
    Network: networkControlsOf(scenario),
    Machines: machineControlsOf(scenario, names),
  }).map(([title, controls]) => ({ title, controls: controls.filter(isFree) }));
}

function budgetWith(
  { budget }: CompareSettings,
  us: number | undefined,
): CompareSettings["budget"] {
  const limits = Object.entries({ ...budget, p99: us ? `${us}us` : undefined });
  const kept = limits.filter(([, limit]) => limit !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** The page's events come after the scenario's own, and after the command line's failures. */
function eventsOf({ settings }: StartingPoint, { scenario }: Subject, address: Address): Settings {
  const given = (settings.fail ?? []).map((name): Entry => ["fail", name]);
  const first = (scenario.events?.length ?? 0) - given.length + 1;
  const events = [...given, ...keeping(address, (key) => EVENT_KEYS.includes(key))];
  return Object.fromEntries(
    events.map(([verb, name], index) => [`events.${first + index}.${verb}`, name]),
  );
}

/** The labels are transports, or candidates that the command line gave. */
function choosing(labels: readonly string[], given: CompareSettings): CompareSettings {
  if (labels.length === 0) throw new UsageError("choose at least one transport");
  const candidates = (given.candidates ?? []).filter(({ label }) => labels.includes(label));
  const transports = labels.filter((name) => !candidates.some(({ label }) => label === name));
  return { transports, candidates };
}

/**
 * Where flags give the one job, a new value takes the place of the flag's. The command that repeats
 * the result then names each option once.
 */
function withPlainJob(question: Question): Question {
  const { input, settings } = question;
  const { files = [], options = [], overrides = [] } = input;
  const changes = fioPart(settings.set ?? {});
  const names = [...options.map(({ name }) => name), ...Object.keys(changes)];
  const isPlain = names.every((name) => PLAIN_OPTIONS.includes(name));
  const isOneJob = options.length > 0 && options.slice(1).every(({ name }) => name !== "name");
  if (files.length + overrides.length > 0 || !isPlain || !isOneJob) return question;
  const job = Object.fromEntries(options.map(({ name, value = "" }) => [name, value]));
  const set = Object.entries(settings.set ?? {}).filter(([key]) => !(key in changes));
  return {
    ...question,
    input: { ...input, options: optionTextsOf({ ...job, ...changes }) },
    settings: { ...settings, set: Object.fromEntries(set) },
  };
}

/** Throws a `UsageError` if the address holds a mistake. */
export function readingOf(start: StartingPoint, address: Address): Reading {
  const subject = subjectOf(start);
  const panels = panelsOf(start, subject);
  const controls = panels.flatMap((panel) => panel.controls);
  const valueOf = (control: Control): number | undefined =>
    address.has(control.id) ? readValue(control, address.get(control.id)!) : control.start;
  const values = Object.fromEntries(controls.map((control) => [control.id, valueOf(control)]));
  const set = controls
    .filter(({ id }) => address.has(id))
    .reduce<Settings>(
      (all, { id, settings }) => ({ ...all, ...settings(values[id]!, values) }),
      start.settings.set ?? {},
    );
  const settings: CompareSettings = {
    ...start.settings,
    ...(address.has("transports") &&
      choosing(address.getAll("transports").filter(Boolean), start.settings)),
    set: { ...set, ...eventsOf(start, subject, address) },
    fail: [],
    budget: budgetWith(start.settings, values.budget),
  };
  const question = withPlainJob({ input: start.input, settings, fit: start.fit });
  checkQuestion(question);
  const labels = candidatesOf(settings).map(({ label }) => label);
  return { start, panels, values, labels, question };
}
