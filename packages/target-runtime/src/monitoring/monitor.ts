import { type ArgumentOf, checkArgument, type TargetSpec } from "@nvmeof/config";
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
import { Sampler } from "./sampler.js";
import { Statistics } from "./statistics.js";
import { Trace, type TraceEnd, type TraceReader } from "./trace.js";

/** Under the same rules as a `TraceReader`. It hears nothing of discovery's controllers. */
export interface HostReader {
  connected(event: ConnectEvent): void;
  disconnected(event: DisconnectEvent): void;
}

/** Watches a target's commands for as long as statistics or a trace want them, and its hosts. */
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

  constructor(target: NvmeTarget, listeners: Listeners, spec: TargetSpec, clockStartUs = 0) {
    this.#target = target;
    this.#listeners = listeners;
    this.#clock = target.settings.clock;
    this.#clockStartUs = clockStartUs;
    this.#seed = spec.seed;
    this.#sampler = spec.metrics ? undefined : new Sampler(this.#clock);
    this.statistics = spec.statistics ? new Statistics(target, spec.limits.maxSeries) : undefined;
    target.hostWatcher = this;
    this.#setTraces([]);
  }

  /** Starts a trace, and gives what stops it. */
  trace(given: ArgumentOf<"trace"> | undefined, reader: TraceReader): (reason?: TraceEnd) => void {
    if (this.isClosed) throw new NvmeofError("closed", "the target has been closed");
    const filter = checkArgument("trace", given ?? {});
    const { subnqn, listener } = filter;
    if (subnqn !== undefined && !this.#target.findSubsystem(subnqn)) {
      throw new UsageError(`there is no subsystem ${subnqn}`, "not-found");
    }
    const port = listener === undefined ? undefined : this.#listeners.find(listener).port;
    const trace = new Trace(filter, port?.description, new Random(this.#seed), reader);
    this.#setTraces([...this.#traces, trace]);
    return (reason = "stopped") => this.#endTrace(trace, reason);
  }

  close(): void {
    this.isClosed = true;
    for (const trace of this.#traces) this.#endTrace(trace, "closed");
  }

  commandArrived(watched: WatchedCommand): void {
    const sampler = watched.isIo && this.#traces.length === 0 ? this.#sampler : undefined;
    watched.weight = sampler ? sampler.nextWeight() : 1;
    if (watched.weight > 0) watched.arrivedNs = this.#clock.nowNs();
  }

  commandEnded(watched: WatchedCommand): void {
    const isTimed = watched.weight > 0;
    const latencyNs = isTimed ? this.#clock.nowNs() - watched.arrivedNs : 0;
    if (watched.isIo) this.statistics?.count(watched, latencyNs);
    if (isTimed && this.#traces.length > 0) this.#show(watched, latencyNs);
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

  #endTrace(trace: Trace, reason: TraceEnd): void {
    if (!this.#traces.includes(trace)) return;
    this.#setTraces(this.#traces.filter((each) => each !== trace));
    trace.reader.end(reason);
  }

  #setTraces(traces: readonly Trace[]): void {
    this.#traces = traces;
    this.#target.commandWatcher = this.statistics || traces.length > 0 ? this : undefined;
  }

  /** It is kept, since a listener that is being removed can no longer be found. */
  #originOf(path: Path): Origin {
    let origin = this.#origins.get(path);
    if (!origin) {
      const listener =
        this.#listeners.all.find(({ port }) => port.description === path.port)?.url ?? "";
      origin = { host: path.hostnqn ?? "", subsystem: path.subnqn ?? "", listener };
      this.#origins.set(path, origin);
    }
    return origin;
  }

  #timeUsOf(clockNs: number): number {
    return Math.round(this.#clockStartUs + clockNs / NS_PER_US);
  }
}
