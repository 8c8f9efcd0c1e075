/** Answers the page's addresses, for as long as the server runs. */

import type { ModelledComparison } from "@nvmeof/experiment";
import { Comparer, type Question, type Watcher } from "@nvmeof/experiment/comparer";
import { NvmeofError } from "@nvmeof/wire";
import { LRUCache } from "lru-cache";
import { type Address, keeping } from "./address.js";
import { DroppedFiles } from "./dropped-files.js";
import { type Mistakes, readAround } from "./mistakes.js";
import { type Reading, readingOf } from "./reading.js";
import { startingPointOf } from "./starting-point.js";

const MAX_FITS = 32;

/** An address, and as much of it as could be read. */
export interface Form extends Reading {
  readonly address: Address;
  readonly mistakes: Mistakes;
}

/** A baseline's runs were made on the starting point's hardware, so no control changes their fit. */
const fitKeyOf = (address: Address): string =>
  keeping(address, (key) => ["preset", "scenario", "baseline"].includes(key)).toString();

export class Exploration {
  readonly given: Question;
  readonly files = new DroppedFiles();
  readonly #comparer: Comparer;
  readonly #fits = new LRUCache<string, NonNullable<Question["fit"]>>({ max: MAX_FITS });

  /** Throws if what is `given` holds a mistake. */
  constructor(given: Question) {
    this.given = given;
    this.formOf(new URLSearchParams());
    this.#comparer = new Comparer(given.settings.threads);
  }

  formOf(address: Address): Form {
    const { result, mistakes } = readAround(address, (each) => {
      const start = startingPointOf(this.given, each, this.files);
      return readingOf({ ...start, fit: this.#fits.get(fitKeyOf(each)) }, each);
    });
    return { ...result, address, mistakes };
  }

  /** The form once the model is fitted to its baseline, which may move where its controls start. */
  async fitted(form: Form, watcher: Watcher): Promise<Form> {
    const { address, start, mistakes } = form;
    if (mistakes.size > 0 || start.baseline.length === 0 || start.fit) return form;
    try {
      const fit = await this.#comparer.fit(start.baseline, start.settings, watcher);
      this.#fits.set(fitKeyOf(address), fit);
      return this.formOf(address);
    } catch (error) {
      if (!(error instanceof NvmeofError)) throw error;
      return { ...form, mistakes: new Map([["baseline", error.message]]) };
    }
  }

  compare(question: Question, watcher: Watcher): Promise<ModelledComparison> {
    return this.#comparer.compare(question, watcher);
  }

  /** All the steps at once, for an address that has been seen to work. It throws any mistake. */
  async answer(address: Address, watcher: Watcher): Promise<Answer> {
    const form = await this.fitted(this.formOf(address), watcher);
    const [mistake] = form.mistakes.values();
    if (mistake !== undefined) throw new NvmeofError("usage", mistake);
    return { form, comparison: await this.compare(form.question, watcher) };
  }

  close(): Promise<void> {
    return this.#comparer.close();
  }
}

export interface Answer {
  readonly form: Form;
  readonly comparison: ModelledComparison;
}
