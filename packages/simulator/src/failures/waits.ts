import type { Journey } from "../measure/journey.js";
import type { Follower } from "../measure/census.js";
import type { World } from "../world.js";

/** What one group's I/Os have been through since the last event. */
class GroupWaits {
  errors = 0;
  longestReadNs = 0;
  /** Each I/O that took longer than all that ended after it, so the longest comes first. */
  readonly peaks: { readonly waitNs: number; readonly endNs: number }[] = [];
}

/** Follows how long I/Os wait, those that have not ended among them. */
export class Waits implements Follower {
  /** How many I/Os have ended, and how many of those had begun before `watchedBeforeNs`. */
  ends = 0;
  watchedEnds = 0;
  watchedBeforeNs = 0;
  /** The oldest comes first. */
  readonly inFlight = new Set<Journey>();
  readonly #world: World;
  #records = new Map<number, GroupWaits>();

  constructor(world: World) {
    this.#world = world;
  }

  onBegin(journey: Journey): void {
    this.inFlight.add(journey);
  }

  onEnd(journey: Journey, hasFailed: boolean): void {
    const endNs = this.#world.nowNs();
    const waitNs = endNs - journey.startNs;
    const record = this.#recordOf(journey.source.group);
    this.inFlight.delete(journey);
    this.ends++;
    if (journey.startNs < this.watchedBeforeNs) this.watchedEnds++;
    if (hasFailed) record.errors++;
    if (journey.isRead) record.longestReadNs = Math.max(record.longestReadNs, waitNs);
    while ((record.peaks.at(-1)?.waitNs ?? Infinity) <= waitNs) record.peaks.pop();
    record.peaks.push({ waitNs, endNs });
  }

  /** Forgets the I/Os that have ended. */
  clear(): void {
    this.#records = new Map();
  }

  errorsOf(group: number): number {
    return this.#recordOf(group).errors;
  }

  /** The longest that any of the group's I/Os has waited, or has been waiting; and any of its reads. */
  longestOf(group: number): { stallNs: number; readStallNs: number } {
    const { peaks, longestReadNs } = this.#recordOf(group);
    const own = [...this.inFlight].filter(({ source }) => source.group === group);
    const ageOf = (journey?: Journey): number =>
      journey ? this.#world.nowNs() - journey.startNs : 0;
    return {
      stallNs: Math.max(peaks[0]?.waitNs ?? 0, ageOf(own[0])),
      readStallNs: Math.max(longestReadNs, ageOf(own.find(({ isRead }) => isRead))),
    };
  }

  /** When the last of the group's I/Os ended that had waited for longer than this. 0 if none has. */
  lastEndNsBeyond(group: number, waitNs: number): number {
    return this.#recordOf(group).peaks.findLast((peak) => peak.waitNs > waitNs)?.endNs ?? 0;
  }

  #recordOf(group: number): GroupWaits {
    let record = this.#records.get(group);
    if (!record) this.#records.set(group, (record = new GroupWaits()));
    return record;
  }
}
