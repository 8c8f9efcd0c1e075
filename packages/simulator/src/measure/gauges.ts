import type { Clock } from "@nvmeof/wire";

/** The kinds of thing that can be used up. */
export const RESOURCES = [
  "host-cpu",
  "target-cpu",
  "adapter",
  "link",
  "ssd",
  "credits",
  "loss",
  "pauses",
] as const;
export type Resource = (typeof RESOURCES)[number];

/** A running total of the time for which something has been busy. */
export interface Gauge {
  readonly busyNs: number;
}

/** Where a gauge is. */
export interface Place {
  /** Of a link, a port or a machine. A place that is only ever held up by another has none. */
  readonly name?: string;
  /** The host, target or leaf whose traffic alone it carries, if there is one. */
  readonly owner: string | undefined;
}

export interface Usage {
  /** For each resource, the share of the time for which its busiest part was busy. */
  readonly utilisation: Record<Resource, number>;
  /** The name of the busiest part that has one. */
  readonly busiest: Partial<Record<Resource, string>>;
}

/** Every gauge of a simulation, to be read twice and compared. */
export class Gauges {
  readonly #clock: Clock;
  readonly #gauges: { resource: Resource; gauge: Gauge; place?: Place }[] = [];

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  add<T extends Gauge>(resource: Resource, gauge: T, place?: Place): T {
    this.#gauges.push({ resource, gauge, place });
    return gauge;
  }

  /**
   * Returns a function that gives the usage from now until it is called. Its utilisation leaves out
   * the places that belong to others than `owners`, as those cannot be what limits these.
   */
  startReading(): (owners: ReadonlySet<string>) => Usage {
    const startNs = this.#clock.nowNs();
    const before = this.#gauges.map(({ gauge }) => gauge.busyNs);
    return (owners) => {
      const elapsedNs = this.#clock.nowNs() - startNs || 1;
      const utilisation = Object.fromEntries(RESOURCES.map((each) => [each, 0])) as Record<
        Resource,
        number
      >;
      const busiest: Usage["busiest"] = {};
      const named = { ...utilisation };
      this.#gauges.forEach(({ resource, gauge, place }, index) => {
        const busyNs = gauge.busyNs - (before[index] ?? 0);
        if (place?.owner !== undefined && !owners.has(place.owner)) return;
        // Work is booked when it is accepted, so a gauge can run a little ahead of the clock.
        const share = Math.min(busyNs / elapsedNs, 1);
        utilisation[resource] = Math.max(utilisation[resource], share);
        if (place?.name === undefined || share <= named[resource]) return;
        named[resource] = share;
        busiest[resource] = place.name;
      });
      return { utilisation, busiest };
    };
  }
}

/** The time for which the members of a crowd have been held up, on average. */
export class Holdups implements Gauge {
  readonly #members: number;
  readonly #clock: Clock;
  #held = 0;
  #totalNs = 0;
  #sinceNs = 0;

  constructor(clock: Clock, members = 1) {
    this.#clock = clock;
    this.#members = members;
  }

  get busyNs(): number {
    this.change(0);
    return this.#totalNs / this.#members;
  }

  /** `by` more members are held up from now on. */
  change(by: number): void {
    const nowNs = this.#clock.nowNs();
    this.#totalNs += this.#held * (nowNs - this.#sinceNs);
    this.#sinceNs = nowNs;
    this.#held += by;
  }

  /** For a hold-up that is only known once it is over. */
  addPast(durationNs: number): void {
    this.#totalNs += durationNs;
  }
}
