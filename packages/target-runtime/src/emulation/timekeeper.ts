import { Alarm, type Clock, type Log, NS_PER_S, NS_PER_US } from "@nvmeof/wire";
import { isTooLate, Lateness, microsecondsOf } from "./lateness.js";
import type { LivePath } from "./live-path.js";
import type { EmulationStatus, LateCause, Punctuality } from "./status.js";

export const LATE_CAUSES: Readonly<Record<LateCause, string>> = {
  machine: "this machine cannot run the model fast enough",
  store: "the real store, or fetching the data for it, is slower than the modelled hardware",
  "live-path": "the modelled latency is below what the live path takes",
};

type Verdicts = Pick<
  EmulationStatus,
  "seconds" | "lateSeconds" | "total" | "latest" | "excessTurnaroundUs"
>;

/** Judges each second's completions, and says so whenever they begin or cease to be late. */
export class Timekeeper {
  readonly #log: Log;
  readonly #livePath: LivePath;
  readonly #secondsEnd: Alarm;
  readonly #total = new Lateness();
  #latest = new Lateness();
  #seconds = 0;
  #lateSeconds = 0;
  /** What was last told. */
  #cause: LateCause | undefined;
  #hasToldOfExcess = false;

  constructor(clock: Clock, log: Log, livePath: LivePath) {
    this.#log = log;
    this.#livePath = livePath;
    this.#secondsEnd = new Alarm(clock, () => this.#judge());
  }

  /** Says before any host has come which commands cannot be on time. */
  foresee(unloadedUs: EmulationStatus["unloadedUs"], livePathNs: number): void {
    for (const [kind, modelledUs] of Object.entries(unloadedUs)) {
      const livePathUs = microsecondsOf(livePathNs);
      if (modelledUs >= livePathUs) continue;
      const late = `small ${kind}s will be at least ${Math.ceil(livePathUs - modelledUs)} us late`;
      this.#log.warn({ modelledUs, livePathUs }, `${late}: ${LATE_CAUSES["live-path"]}`);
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

  describe(): Verdicts {
    const [total, latest] = [this.#total.describe(), this.#latest.describe()];
    const isLateNow = this.#secondsEnd.isSet && latest.lateBecause !== undefined;
    const lateSeconds = this.#lateSeconds + Number(isLateNow);
    const excessTurnaroundUs = this.#excessUsIn(latest);
    return {
      ...(excessTurnaroundUs !== undefined && { excessTurnaroundUs }),
      ...{ seconds: this.#seconds, lateSeconds, total, latest },
    };
  }

  /** A run that is shorter than a second is judged too. */
  close(): void {
    if (this.#secondsEnd.isSet) this.#judge();
    this.#secondsEnd.stop();
  }

  #excessUsIn({ modelledUs, lateBecause }: Punctuality): number | undefined {
    // Commands then wait in the sockets, which looks like a slow host and is not.
    if (lateBecause === "machine") return undefined;
    const { excessNs } = this.#livePath;
    return isTooLate(excessNs, modelledUs * NS_PER_US) ? microsecondsOf(excessNs) : undefined;
  }

  /** Only once, as an application that works between its commands would bring this up without end. */
  #tellOfExcess(second: Punctuality): void {
    const excessUs = this.#excessUsIn(second);
    if (excessUs === undefined || this.#hasToldOfExcess) return;
    this.#hasToldOfExcess = true;
    const turnaroundUs = Math.round(this.#livePath.turnarounds.ns! / NS_PER_US);
    const seen = `a host comes back ${Math.round(excessUs)} us later than is allowed for`;
    const advice = `unless that is its own work, it sees slower hardware, so give \`livePathUs\` as ${turnaroundUs}`;
    this.#log.warn({ turnaroundUs, modelledUs: second.modelledUs }, `${seen}; ${advice}`);
  }

  #judge(): void {
    const second = this.#latest.describe();
    const { lateBecause: cause, lateUs, modelledUs, commands } = second;
    this.#tellOfExcess(second);
    if (cause) this.#lateSeconds++;
    if (cause === this.#cause) return;
    this.#cause = cause;
    const fields = { commands, modelledUs, lateUs: lateUs.mean };
    if (cause) {
      const late = `completions are ${Math.round(lateUs.mean)} us late on average`;
      this.#log.warn(fields, `${late}, so hosts see slower hardware: ${LATE_CAUSES[cause]}`);
    } else {
      this.#log.info(fields, "completions are on time again");
    }
  }
}
