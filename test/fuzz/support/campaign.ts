import { createContext, Script } from "node:vm";
import { PagePool } from "@nvmeof/controller";
import { Random } from "@nvmeof/wire";
import { chooseVictims, Mutator } from "./mutator.js";
import { outcomeOf, repeating } from "./seeds.js";
import { Trial } from "./trial.js";

/** Seeds in a row that damage the same session. */
const SEEDS_PER_SESSION = 16;
/** Only a loop that never yields takes this long, and only `vm` can end one. */
const ENDLESS_MS = 50_000;

/** Runs the cases of one transport, each of which follows from its seed alone. */
export class Campaign {
  /** The distinct complaints, with their numbers left out, that no sound run has. */
  outcomes = new Set();
  /** The sites that it has damaged. */
  sites = new Set();
  #sound = {};
  /** A new pool for each case would keep the collector busy. */
  #pool = new PagePool(Infinity);
  #context = createContext({});
  #script = new Script("trial.run()");

  /**
   * `focus` may name the `sites` to damage, and ask for a host that `isGuarded` or `isMultipath`, or
   * one that `mayReset` the subsystem or `mayManage` its namespaces.
   * It may give a `storyOf(world, host, random, helpers)` to follow.
   */
  constructor(name, fixture, focus = {}) {
    Object.assign(this, { name, fixture, focus });
  }

  run(seed) {
    const session = Math.floor(seed / SEEDS_PER_SESSION);
    if (this.#sound.session !== session) {
      const mutator = new Mutator();
      this.#sound = { session, mutator, outcomes: this.#try(seed, session, mutator) };
    }
    const random = new Random(seed);
    const victims = chooseVictims(this.#sound.mutator.census, random, this.focus.sites);
    const mutator = new Mutator(random, victims);
    for (const outcome of this.#try(seed, session, mutator)) {
      if (!this.#sound.outcomes.includes(outcome)) this.outcomes.add(outcome);
    }
    if (mutator.deeds.length > 0) this.sites.add(mutator.site);
  }

  #try(seed, session, mutator) {
    const trial = new Trial({ ...this.fixture, ...this.focus }, session, mutator, this.#pool);
    this.#context.trial = trial;
    try {
      this.#script.runInContext(this.#context, { timeout: ENDLESS_MS, displayErrors: false });
    } catch (cause) {
      const again = repeating(this.name, seed);
      const lines = [
        cause.message,
        `to repeat it: ${again}`,
        mutator,
        ...trial.complaints.slice(-8),
      ];
      throw new Error(lines.join("\n"), { cause });
    }
    return trial.complaints.map(outcomeOf);
  }
}
