import { Alarm, type Clock, type Log, NS_PER_S } from "@nvmeof/wire";
import { Lateness, microsecondsOf } from "./lateness.js";
import type { EmulationStatus, LateCause } from "./status.js";

const EXPLANATIONS: Readonly<Record<LateCause, string>> = {
  machine: "this machine cannot run the model fast enough",
  store: "the real store, or fetching the data for it, is slower than the modelled hardware",
  "live-path": "the modelled latency is below what the live path takes",
};

/** Judges each second's completions, and says so whenever they begin or cease to be late. */
export class Timekeeper {
  readonly #log: Log;
  readonly #secondsEnd: Alarm;
  readonly #total = new Lateness();
  #latest = new Lateness();
  #seconds = 0;
  #lateSeconds = 0;
  /** What was last told. */
  #cause: LateCause | undefined;

  constructor(clock: Clock, log: Log) {
    this.#log = log;
    this.#secondsEnd = new Alarm(clock, () => this.#judge());
  }

  /** Says before any host has come which commands cannot be on time. */
  foresee(unloadedUs: EmulationStatus["unloadedUs"], livePathNs: number): void {
    for (const [kind, modelledUs] of Object.entries(unloadedUs)) {
      const livePathUs = microsecondsOf(livePathNs);
      if (modelledUs >= livePathUs) continue;
      const late = `small ${kind}s will be at least ${Math.ceil(livePathUs - modelledUs)} us late`;
      this.#log.warn({ modelledUs, livePathUs }, `${late}: ${EXPLANATIONS["live-path"]}`);
    }
  }

  add(modelledNs: number, lateNs: number, byPathNs: number, byStoreNs: number): void {
    if (!this.#secondsEnd.isSet) {
      this.#secondsEnd.set(NS_PER_S);
      this.#latest = new Lateness();
      this.#seconds++;
    }
    this.#total.add(modelledNs, lateNs, byPathNs, byStoreNs);
    this.#latest.add(modelledNs, lateNs, byPathNs, byStoreNs);
  }

  describe(): Pick<EmulationStatus, "seconds" | "lateSeconds" | "total" | "latest"> {
    const [total, latest] = [this.#total.describe(), this.#latest.describe()];
    const isLateNow = this.#secondsEnd.isSet && latest.lateBecause !== undefined;
    const lateSeconds = this.#lateSeconds + Number(isLateNow);
    return { seconds: this.#seconds, lateSeconds, total, latest };
  }

  /** A run that is shorter than a second is judged too. */
  close(): void {
    if (this.#secondsEnd.isSet) this.#judge();
    this.#secondsEnd.stop();
  }

  #judge(): void {
    const { lateBecause: cause, lateUs, modelledUs, commands } = this.#latest.describe();
    if (cause) this.#lateSeconds++;
    if (cause === this.#cause) return;
    this.#cause = cause;
    const fields = { commands, modelledUs, lateUs: lateUs.mean };
    if (cause) {
      const late = `completions are ${Math.round(lateUs.mean)} us late on average`;
      this.#log.warn(fields, `${late}, so hosts see slower hardware: ${EXPLANATIONS[cause]}`);
    } else {
      this.#log.info(fields, "completions are on time again");
    }
  }
}
