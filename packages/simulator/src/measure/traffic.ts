import type { Clone, Direction } from "@nvmeof/workload";
import type { World } from "../world.js";
import type { Source, Trace } from "./trace.js";

/** Counts the reads, writes and trims that have succeeded. */
export interface Recorder {
  record(direction: Direction, bytes: number, trace: Trace): void;
}

/** Follows every I/O, flushes and failures too. */
export interface Follower {
  onBegin(trace: Trace): void;
  onEnd(trace: Trace, hasFailed: boolean): void;
}

/** The I/Os of all the jobs, as their disks tell of them. */
export class Traffic {
  readonly recorders = new Set<Recorder>();
  follower: Follower | undefined;
  readonly sources = new WeakMap<Clone, Source>();
  readonly #world: World;
  #inFlight = 0;
  #startsNs = 0;

  constructor(world: World) {
    this.#world = world;
  }

  /** The ages of the I/Os in flight, added up. */
  get ageNs(): number {
    return this.#inFlight * this.#world.nowNs() - this.#startsNs;
  }

  /** All of a clone's disks have the same. */
  sourceOf(clone: Clone, host: number): Source {
    const counts = { begun: 0, ended: 0, lastEndNs: 0 };
    if (!this.sources.has(clone))
      this.sources.set(clone, { clone, group: clone.entry.index, host, ...counts });
    return this.sources.get(clone)!;
  }

  begin(trace: Trace): void {
    trace.source.begun++;
    this.#inFlight++;
    this.#startsNs += trace.startNs;
    this.follower?.onBegin(trace);
  }

  /** A flush has no `direction`. */
  end(trace: Trace, direction: Direction | undefined, bytes: number, hasFailed: boolean): void {
    this.#inFlight--;
    this.#startsNs -= trace.startNs;
    trace.source.ended++;
    trace.source.lastEndNs = this.#world.nowNs();
    this.follower?.onEnd(trace, hasFailed);
    if (hasFailed || direction === undefined) return;
    for (const recorder of this.recorders) recorder.record(direction, bytes, trace);
  }
}
