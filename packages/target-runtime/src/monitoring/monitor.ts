import { type ArgumentOf, checkArgument, type TargetSpec, type TraceFilter } from "@nvmeof/config";
import type {
  CommandWatcher,
  Controller,
  HostWatcher,
  NvmeTarget,
  Path,
  WatchedCommand,
} from "@nvmeof/controller";
import { type Clock, NS_PER_US, NvmeofError, Random, UsageError } from "@nvmeof/wire";
import type { Listeners } from "../listeners.js";
import { commandEventOf } from "./command-event.js";
import type { CommandEvent, ConnectEvent, DisconnectEvent, Origin } from "./events.js";
import { Recording, type RecordingReader } from "./recording.js";
import { Sampler } from "./sampler.js";
import { Statistics } from "./statistics.js";
import { Trace, type TraceEnd, type TraceReader } from "./trace.js";

/** A recording takes each command as it arrives, before it has a status or a list of blocks. */
const UNRECORDABLE = ["status", "lba", "chance"] as const;

/** Under the same rules as a `TraceReader`. It hears nothing of discovery's controllers. */
export interface HostReader {
  connected(event: ConnectEvent): void;
  disconnected(event: DisconnectEvent): void;
}

/** Watches a target's commands for as long as statistics, a trace or a recording want them, and its hosts. */
export class Monitor implements CommandWatcher, HostWatcher {
  /** Undefined while they are off. */
  readonly statistics: Statistics | undefined;
  hostReader: HostReader | undefined;
  isClosed = false;
  readonly #target: NvmeTarget;
  readonly #listeners: Listeners;
  readonly #clock: Clock;
  readonly #clockStartUs: number;
  readonly #seed: number;
  /** Undefined where every command is timed. */
  readonly #sampler: Sampler | undefined;
  readonly #admitted = new WeakSet<Controller>();
  readonly #origins = new WeakMap<Path, Origin>();
  #traces: readonly Trace[] = [];
  #recordings: readonly Trace<Recording>[] = [];

  constructor(target: NvmeTarget, listeners: Listeners, spec: TargetSpec, clockStartUs = 0) {
    this.#target = target;
    this.#listeners = listeners;
    this.#clock = target.settings.clock;
    this.#clockStartUs = clockStartUs;
    this.#seed = spec.seed;
    this.#sampler = spec.metrics ? undefined : new Sampler(this.#clock);
    this.statistics = spec.statistics ? new Statistics(target, spec.limits.maxSeries) : undefined;
    target.hostWatcher = this;
    this.#watchIfWanted();
  }

  /** Starts a trace, and gives what stops it. */
  trace(given: ArgumentOf<"trace"> | undefined, reader: TraceReader): (reason?: TraceEnd) => void {
    const trace = this.#traceOf(checkArgument("trace", given ?? {}), reader);
    this.#traces = [...this.#traces, trace];
    this.#watchIfWanted();
    return (reason = "stopped") => this.#endTrace(trace, reason);
  }

  /** The same for the I/O commands alone, as the lines of an I/O log. */
  record(
    given: ArgumentOf<"trace"> | undefined,
    reader: RecordingReader,
  ): (reason?: TraceEnd) => void {
    const filter = checkArgument("trace", given ?? {});
    const key = UNRECORDABLE.find((each) => filter[each] !== undefined);
    if (key)
      throw new UsageError(`an I/O log with holes would not be the workload; leave out ${key}`);
    const recording = this.#traceOf(filter, new Recording(this.#target, reader));
    this.#recordings = [...this.#recordings, recording];
    this.#watchIfWanted();
    return (reason = "stopped") => this.#endTrace(recording, reason);
  }

  close(): void {
    this.isClosed = true;
    for (const trace of [...this.#traces, ...this.#recordings]) this.#endTrace(trace, "closed");
  }

  commandArrived(watched: WatchedCommand): void {
    const sampler = watched.isIo && this.#traces.length === 0 ? this.#sampler : undefined;
    watched.weight = sampler ? sampler.nextWeight() : 1;
    if (watched.weight > 0) watched.arrivedNs = this.#clock.nowNs();
    if (this.#recordings.length > 0 && watched.isIo) this.#record(watched, "arrived");
  }

  commandEnded(watched: WatchedCommand): void {
    const isTimed = watched.weight > 0;
    const latencyNs = isTimed ? this.#clock.nowNs() - watched.arrivedNs : 0;
    if (watched.isIo) this.statistics?.count(watched, latencyNs);
    if (isTimed && this.#traces.length > 0) this.#show(watched, latencyNs);
    if (this.#recordings.length > 0 && watched.isIo) this.#record(watched, "ended");
  }

  controllerAdmitted(controller: Controller): void {
    if (controller.subsystem.isDiscovery || this.#admitted.has(controller)) return;
    this.#admitted.add(controller);
    const event = this.#eventOf(controller);
    this.statistics?.controllerAdmitted(event.host);
    this.hostReader?.connected(event);
  }

  controllerEnded(controller: Controller, reason: string): void {
    if (!this.#admitted.delete(controller)) return;
    const event = this.#eventOf(controller);
    this.statistics?.controllerEnded(event.host);
    this.hostReader?.disconnected({ ...event, reason });
  }

  #eventOf({ path, cntlid }: Controller): ConnectEvent {
    return { timeUs: this.#timeUsOf(this.#clock.nowNs()), ...this.#originOf(path), cntlid };
  }

  #show(watched: WatchedCommand, latencyNs: number): void {
    const describe = (): CommandEvent => {
      const timeUs = this.#timeUsOf(watched.arrivedNs + latencyNs);
      return commandEventOf(watched, this.#originOf(watched.queue.path), timeUs, latencyNs);
    };
    for (const trace of this.#traces) {
      if (!trace.shows(watched)) continue;
      trace.reader.take(describe);
      if (trace.isUsedUp) this.#endTrace(trace, "count");
    }
  }

  #record(watched: WatchedCommand, moment: "arrived" | "ended"): void {
    for (const trace of this.#recordings) {
      const { reader } = trace;
      if (moment === "ended") reader.commandEnded(watched);
      else if (!trace.isUsedUp && trace.shows(watched))
        reader.commandArrived(watched, this.#clock.nowNs());
      if (trace.isUsedUp && !reader.isWaiting) this.#endTrace(trace, "count");
    }
  }

  #traceOf<Reader>(filter: TraceFilter, reader: Reader): Trace<Reader> {
    if (this.isClosed) throw new NvmeofError("closed", "the target has been closed");
    const { subnqn, listener } = filter;
    if (subnqn !== undefined && !this.#target.findSubsystem(subnqn)) {
      throw new UsageError(`there is no subsystem ${subnqn}`, "not-found");
    }
    const port = listener === undefined ? undefined : this.#listeners.find(listener).port;
    return new Trace(filter, port?.description, new Random(this.#seed), reader);
  }

  #endTrace(trace: Trace | Trace<Recording>, reason: TraceEnd): void {
    if (![...this.#traces, ...this.#recordings].includes(trace)) return;
    this.#traces = this.#traces.filter((each) => each !== trace);
    this.#recordings = this.#recordings.filter((each) => each !== trace);
    this.#watchIfWanted();
    trace.reader.end(reason);
  }

  #watchIfWanted(): void {
    const isWanted = this.statistics ?? this.#traces.length + this.#recordings.length > 0;
    this.#target.commandWatcher = isWanted ? this : undefined;
  }

  /** It is kept, since a listener that is being removed can no longer be found. */
  #originOf(path: Path): Origin {
    let origin = this.#origins.get(path);
    if (!origin) {
      const listener = this.#listeners.at(path.port)?.url ?? "";
      origin = { host: path.hostnqn ?? "", subsystem: path.subnqn ?? "", listener };
      this.#origins.set(path, origin);
    }
    return origin;
  }

  #timeUsOf(clockNs: number): number {
    return Math.round(this.#clockStartUs + clockNs / NS_PER_US);
  }
}
