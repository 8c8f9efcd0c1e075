import { UsageError } from "@nvmeof/wire";
import { type Draft, newDraft } from "./draft.js";
import { finishDraft } from "./finish.js";
import { HONOURED_OPTIONS } from "./honoured-options.js";
import { fileNameOf, type HeldFile, readJobFile, type Section } from "./job-file.js";
import { changesData, type Job } from "./job.js";
import { canonicalName, findOption } from "./option-table.js";
import { ReplayReader } from "./readers/replay.js";
import { relateJobs } from "./relate.js";
import {
  hintFor,
  type JobEnvironment,
  located,
  refusal,
  refuse,
  type Setting,
  spelled,
} from "./setting.js";
import { Value } from "./value.js";
import { checkZoneOptions } from "./zone-options.js";

const MAX_JOBS = 4096;
const SIZE_OPTIONS = ["bs", "bsrange", "bssplit"];

/** A flag or an override as typed. Among flags, `name` starts a job. */
export interface OptionText {
  readonly name: string;
  readonly value?: string;
}

export interface JobInput {
  readonly files?: readonly (string | HeldFile)[];
  /** Jobs of their own; those before the first `name` are defaults for every job. */
  readonly options?: readonly OptionText[];
  /** These beat whatever a job says. */
  readonly overrides?: readonly OptionText[];
  /** If any are named, only these jobs run. */
  readonly sections?: readonly string[];
  /** Refuses a job that writes or trims. */
  readonly readOnly?: boolean;
}

export interface JobSet {
  /** Whether jobs that wait for another get an entry of their own. fio adds them to their group's. */
  readonly reportsWaitersApart?: boolean;
  jobs: Job[];
  /** What the user should know about how the jobs were read, a line each. */
  notes: string[];
  globalOptions: Record<string, string>;
}

/** What a section starts from. */
interface Scope {
  readonly draft: Draft;
  /** The last setting of each option. */
  readonly settings: ReadonlyMap<string, Setting>;
}

function settingOf({ name, value }: OptionText): Setting {
  return { name: canonicalName(name.trim(), undefined), value, origin: undefined };
}

/** The flags as sections, of which the first holds the defaults. */
function sectionsOfFlags(options: readonly OptionText[]): [Section, ...Section[]] {
  const sections: [Section, ...Section[]] = [{ name: undefined, origin: undefined, settings: [] }];
  for (const setting of options.map(settingOf)) {
    if (setting.name === "name") {
      const name = setting.value === "global" ? undefined : (setting.value ?? "");
      sections.push({ name, origin: undefined, settings: [] });
    }
    sections.at(-1)!.settings.push(setting);
  }
  return sections;
}

/** Options that answer the same question, so that one replaces another. */
const compete = (a: string, b: string): boolean =>
  a === b || (SIZE_OPTIONS.includes(a) && SIZE_OPTIONS.includes(b));

class JobSetBuilder {
  readonly jobs: Job[] = [];
  readonly notes = new Set<string>();
  readonly ignored = new Set<string>();
  readonly globalOptions: Record<string, string> = {};
  readonly #environment: JobEnvironment;
  readonly #overrides: readonly Setting[];
  readonly #replays: ReplayReader;

  constructor(environment: JobEnvironment, overrides: readonly Setting[]) {
    this.#environment = environment;
    this.#overrides = overrides;
    this.#replays = new ReplayReader(environment, this.notes);
  }

  /** Adds the jobs among `sections`, and returns the defaults in force after them. */
  add(sections: readonly Section[], defaults: Scope): Scope {
    for (const { name, origin, settings } of sections) {
      const kept = settings.filter(
        (setting) => !this.#overrides.some((override) => compete(override.name, setting.name)),
      );
      if (name === undefined) {
        const shared = kept.filter((setting) => setting.name !== "name");
        defaults = this.#apply(shared, defaults, this.globalOptions);
        continue;
      }
      if (this.jobs.length === MAX_JOBS) {
        throw refusal(origin, `too many jobs; the limit is ${MAX_JOBS}, not counting numjobs`);
      }
      const options = {};
      const start = { ...defaults, draft: { ...defaults.draft, name, origin, options } };
      const scope = this.#apply([...kept, ...this.#overrides], start, options);
      for (const setting of scope.settings.values()) this.#judge(setting, scope.draft);
      if (scope.draft.createOnly) {
        this.notes.add(located(origin, `job ${name} is left out, as there are no files to create`));
      } else {
        this.jobs.push(finishDraft(this.#replays.settle(scope.draft, scope.settings), this.notes));
      }
    }
    return defaults;
  }

  #apply(section: readonly Setting[], before: Scope, written: Record<string, string>): Scope {
    const draft = { ...before.draft, inheritsFilenames: true };
    const settings = new Map(before.settings);
    // kb_base governs its whole section, earlier lines included.
    const base = [...section, ...this.#overrides].findLast(({ name }) => name === "kb_base");
    if (base) this.#honour(base, draft);
    for (const setting of section) {
      const text = setting.name in HONOURED_OPTIONS ? this.#honour(setting, draft) : setting.value;
      if (setting.value !== undefined) written[setting.name] = text!;
      this.#noteLoser(setting, settings);
      settings.set(setting.name, setting);
    }
    return { draft, settings };
  }

  /** Returns the value with its variables expanded. */
  #honour(setting: Setting, draft: Draft): string {
    const value = new Value(setting, draft.kbBase, this.#environment, this.notes);
    Object.assign(draft, HONOURED_OPTIONS[setting.name]!(value, draft));
    return value.verbatim;
  }

  /** Says so where a setting that the user may be counting on has no effect. */
  #noteLoser(setting: Setting, earlier: ReadonlyMap<string, Setting>): void {
    const flag = earlier.get(setting.name);
    if (flag && !flag.origin && setting.origin && flag.value !== setting.value) {
      const remark = `${spelled(setting)} wins over \`${spelled(flag)}\`, as in fio`;
      this.notes.add(located(setting.origin, `${remark}; \`overrides\` beats the file`));
    }
    const mixed = earlier.get("bssplit") ?? earlier.get("bsrange");
    const single = earlier.get("bs");
    const [winner, loser] = setting.name === "bs" ? [mixed, setting] : [setting, single];
    if (winner && loser && compete(setting.name, "bs")) {
      this.notes.add(
        located(winner.origin, `${winner.name} wins over ${spelled(loser)}, as in fio`),
      );
    }
  }

  /** Lets an option that takes no effect pass, or refuses it. */
  #judge(setting: Setting, draft: Draft): void {
    const { treatment, reason = "", harmlessValue } = findOption(setting.name)!;
    if (treatment === "ignored") this.ignored.add(setting.name);
    if (treatment !== "refused") return;
    const value = new Value(setting, draft.kbBase, this.#environment, this.notes);
    const isHarmless = (part: string): boolean =>
      part === harmlessValue || (/^0[a-z]*$/.test(part) && /^(0|none)$/.test(harmlessValue ?? ""));
    if (!value.text.split(",").every(isHarmless)) value.fail(`${reason}; remove the option`);
  }
}

/** A file that has only defaults, and yet names them, is meant as one job. */
function withImpliedJob(sections: Section[], notes: Set<string>): Section[] {
  if (sections.some(({ name }) => name !== undefined)) return sections;
  const naming = sections
    .flatMap(({ settings }) => settings)
    .findLast(({ name }) => name === "name");
  if (!naming) return sections;
  const { value: name = "", origin } = naming;
  notes.add(located(origin, "[global] runs as a job, as there is no other; fio would run none"));
  return [...sections, { name, origin, settings: [naming] }];
}

function checkSectionsExist(wanted: readonly string[], sections: readonly Section[]): void {
  const names = sections.flatMap(({ name }) => name ?? []);
  for (const name of wanted) {
    if (names.includes(name)) continue;
    throw new UsageError(`no job is named "${name}"${hintFor(name, names)}`);
  }
}

/** Turns job files and flags into jobs, as fio would. Every failure is a `UsageError`. */
export function readJobs(input: JobInput, environment: JobEnvironment): JobSet {
  const { files = [], options = [], overrides = [], sections: wanted = [] } = input;
  const builder = new JobSetBuilder(environment, overrides.map(settingOf));
  const flagSections = sectionsOfFlags(options);
  if (files.length === 0 && flagSections.length === 1 && options.length + overrides.length > 0) {
    flagSections[0] = { ...flagSections[0], name: "job" };
  }
  const fileSections = files.map((file) =>
    withImpliedJob(readJobFile(file, environment, builder.notes), builder.notes),
  );
  checkSectionsExist(wanted, [...flagSections, ...fileSections.flat()]);
  const isWanted = ({ name }: Section): boolean =>
    name === undefined || wanted.length === 0 || wanted.includes(name);

  const { jobs, notes, ignored, globalOptions } = builder;
  const empty = { draft: newDraft(), settings: new Map<string, Setting>() };
  const defaults = builder.add(flagSections.filter(isWanted), empty);
  fileSections.forEach((sections, index) => {
    const first = jobs.length;
    builder.add(sections.filter(isWanted), defaults);
    // Files run one after another.
    if (index > 0 && jobs[first]) jobs[first].stonewall = true;
  });

  if (jobs.length === 0) {
    throw files.length > 0
      ? refusal(
          fileSections.flat().at(-1)?.origin ?? files.map(fileNameOf).join(", "),
          "no job is defined; add a section such as [job1]",
        )
      : new UsageError("no job is defined; give a job file, or options such as `rw=randread`");
  }
  const writer = input.readOnly ? jobs.find(changesData) : undefined;
  if (writer?.replay) {
    refuse(writer, "its log changes data, and `readonly` forbids that; add replay_skip=write,trim");
  }
  if (writer) refuse(writer, `rw=${writer.rw} changes data, and \`readonly\` forbids that`);
  jobs.forEach(checkZoneOptions);
  relateJobs(jobs);
  if (ignored.size > 0) notes.add(`ignored, having no effect here: ${[...ignored].join(", ")}`);
  return { jobs, notes: [...notes], globalOptions };
}
