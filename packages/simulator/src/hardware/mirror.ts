import { FIBRE, MIRROR, PCIE } from "../profiles.js";
import type { Scenario } from "../scenario.js";
import type { Errand } from "../world.js";
import type { Core, Machine } from "./cpu.js";
import { FETCH_NS } from "./pcie-link.js";
import { Pipe } from "./pipe.js";

/**
 * A target's link to the partner that must hold each write too: its other controller, or an array
 * at another site. A copy goes out unasked, as an RDMA Write does, so it takes one round trip.
 */
export class Mirror {
  readonly #gbps: number;
  readonly #roundTripNs: number;
  /** Each controller sends in a direction of its own. */
  readonly #pipes: Map<Machine, Pipe>;

  constructor(
    machines: Machine[],
    { metres, gbps }: NonNullable<Scenario["mirror"]>,
    owner: string,
  ) {
    const { world, stack } = machines[0]!;
    const adaptersNs = FETCH_NS + 2 * world.profiles.adapter.latencyNs + PCIE.crossingNs;
    const place = { name: "mirror", owner };
    this.#gbps = gbps;
    // The partner answers once the data is in its cache.
    const partnerNs = stack.completionNs + stack.offloadTargetCommandNs + stack.postNs;
    this.#roundTripNs = 2 * (adaptersNs + metres * FIBRE.nsPerMetre) + partnerNs;
    this.#pipes = new Map(
      machines.map((each) => [each, world.gauges.add("link", new Pipe(), place)]),
    );
  }

  /** Calls back on `core`, with the present journey, when the partner has answered. */
  copy(core: Core, dataBytes: number, done: () => void): void {
    const { world, stack } = core.machine;
    const packets = Math.max(Math.ceil(dataBytes / MIRROR.payloadBytes), 1);
    const durationNs = ((dataBytes + packets * MIRROR.overheadBytes) * 8) / this.#gbps;
    const sentNs = this.#pipes.get(core.machine)!.book(world.nowNs(), durationNs);
    core.spend(stack.postNs);
    const action = (): void => core.completions.run(stack.completionNs, done);
    const answer: Errand = { action, subject: undefined, journey: world.journey };
    world.at(sentNs + this.#roundTripNs, world.perform, answer);
  }
}
