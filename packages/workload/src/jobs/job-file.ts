import { decodeText } from "@nvmeof/wire";
import { UsageError } from "@nvmeof/wire";
import { canonicalName } from "./option-table.js";
import {
  excerpt,
  isAbsolute,
  type JobEnvironment,
  refusal,
  type Setting,
  unquoted,
} from "./setting.js";

/** For a job file and all that it includes, together. */
const MAX_FILE_BYTES = 2 ** 20;
const MAX_INCLUDES = 1000;
const MAX_INCLUDE_DEPTH = 16;

export interface Section {
  /** Absent for a section of defaults: `[global]`. */
  readonly name: string | undefined;
  readonly origin: string | undefined;
  readonly settings: Setting[];
}

/** A file that was handed over as bytes. Its name is no path, and is never opened. */
export interface HeldFile {
  readonly name: string;
  readonly bytes: Uint8Array;
}

export const fileNameOf = (file: string | HeldFile): string =>
  typeof file === "string" ? file : file.name;

class JobFileReader {
  readonly sections: Section[] = [];
  readonly #environment: JobEnvironment;
  readonly #notes: Set<string>;
  /** The files being read, outermost first. */
  readonly #open: string[] = [];
  #bytesLeft = MAX_FILE_BYTES;
  #includesLeft = MAX_INCLUDES;
  #isHeld = false;

  constructor(environment: JobEnvironment, notes: Set<string>) {
    this.#environment = environment;
    this.#notes = notes;
  }

  /** Reads the first of `candidates` that can be read. `origin` is the line that asks for it. */
  read(candidates: readonly string[], origin?: string): void {
    this.#readBytes(...this.#load(candidates, origin), origin);
  }

  readHeld({ name, bytes }: HeldFile): void {
    this.#isHeld = true;
    this.#readBytes(name, bytes, undefined);
  }

  #readBytes(path: string, bytes: Uint8Array, origin: string | undefined): void {
    if (this.#open.includes(path)) {
      throw refusal(origin, `the includes form a cycle: ${[...this.#open, path].join(" -> ")}`);
    }
    this.#bytesLeft -= bytes.length;
    if (this.#bytesLeft < 0) {
      throw refusal(origin ?? path, "too large; a job file with its includes may have 1 MiB");
    }
    const text = decodeText(bytes);
    if (text.includes("\0")) {
      throw refusal(path, "not text; save it as UTF-8, or as UTF-16 with a byte-order mark");
    }
    this.#open.push(path);
    text.split(/\r\n?|\n/).forEach((line, index) => {
      const content = line.split(/[;#]/, 1)[0]!.trim();
      if (content !== "") this.#readLine(content, `${path}:${index + 1}`);
    });
    this.#open.pop();
  }

  #load(candidates: readonly string[], origin: string | undefined): [string, Uint8Array] {
    let cause = "";
    for (const path of candidates) {
      try {
        return [path, this.#environment.readFile(path, this.#bytesLeft)];
      } catch (error) {
        cause = (error as Error).message;
      }
    }
    const message = `cannot read job file ${candidates[0]!}: ${cause}`;
    throw origin === undefined ? new UsageError(message, "bad-file") : refusal(origin, message);
  }

  #readLine(line: string, origin: string): void {
    const section = this.sections.at(-1);
    if (line.startsWith("[")) {
      this.#startSection(line, origin);
    } else if (!section) {
      throw refusal(origin, `"${excerpt(line)}" is in no section; put [global] or [NAME] above it`);
    } else if (/^include\s/i.test(line)) {
      this.#include(unquoted(line.slice("include".length)), origin);
    } else {
      const [name = "", value] = line.split(/=(.*)/s);
      section.settings.push({
        name: canonicalName(name.trim(), origin),
        value: value?.trim(),
        origin,
        spaced: /^\s/.test(value ?? ""),
      });
    }
  }

  #startSection(line: string, origin: string): void {
    if (this.#open.length > 1) {
      throw refusal(origin, "an included file may hold only options, not sections");
    }
    const name = line.endsWith("]") ? unquoted(line.slice(1, -1)) : "";
    if (name === "") throw refusal(origin, `expected [NAME] alone, not "${excerpt(line)}"`);
    const isGlobal = name.startsWith("global") || name.toLowerCase() === "global";
    if (isGlobal && name !== "global") {
      const remark = name.startsWith("global") ? "as in fio" : "though fio would run it as a job";
      this.#notes.add(`${origin}: [${excerpt(name)}] is taken as [global], ${remark}`);
    }
    this.sections.push({ name: isGlobal ? undefined : name, origin, settings: [] });
  }

  #include(path: string, origin: string): void {
    if (this.#isHeld) {
      throw refusal(origin, "this file may not include another; put those lines in it instead");
    }
    if (this.#open.length > MAX_INCLUDE_DEPTH || this.#includesLeft-- === 0) {
      const limits = `${MAX_INCLUDES}, nested ${MAX_INCLUDE_DEPTH} deep`;
      throw refusal(origin, `too many includes; the limit is ${limits}`);
    }
    const including = this.#open.at(-1)!;
    const folder = including.slice(0, including.replaceAll("\\", "/").lastIndexOf("/") + 1);
    this.read(folder === "" || isAbsolute(path) ? [path] : [path, folder + path], origin);
  }
}

/** The sections of a job file, with includes followed and option names checked. */
export function readJobFile(
  file: string | HeldFile,
  environment: JobEnvironment,
  notes: Set<string>,
): Section[] {
  const reader = new JobFileReader(environment, notes);
  if (typeof file === "string") reader.read([file]);
  else reader.readHeld(file);
  return reader.sections;
}
