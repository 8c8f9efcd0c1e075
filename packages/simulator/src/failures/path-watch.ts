import type { ModelledHost } from "../modelled-host.js";
import type { Network } from "../network/network.js";
import type { World } from "../world.js";

/** Sets what the hosts believe of their paths against what is so. */
export class PathWatch {
  /** When a path was last seen to change its state, and to come back into use. */
  changedNs = 0;
  returnedNs = 0;
  readonly #world: World;
  readonly #hosts: readonly ModelledHost[];
  readonly #network: Network;
  #states: string[];

  constructor(world: World, hosts: readonly ModelledHost[], network: Network) {
    this.#world = world;
    this.#hosts = hosts;
    this.#network = network;
    this.#states = hosts.flatMap(({ pathStates }) => pathStates);
  }

  /** Gives whether any path has changed its state since the last look. */
  look(): boolean {
    const before = this.#states;
    this.#states = this.#hosts.flatMap(({ pathStates }) => pathStates);
    const changed = this.#states.filter((state, index) => state !== before[index]);
    if (changed.length > 0) this.changedNs = this.#world.nowNs();
    if (changed.includes("live")) this.returnedNs = this.#world.nowNs();
    return changed.length > 0;
  }

  /** Whether each host has noticed the paths that it has lost, and reconnected on those that it can. */
  get hostsHaveCaughtUp(): boolean {
    return this.#hosts.every(({ paths, pathStates, part }) =>
      paths.every((path, index) => {
        const state = pathStates[index];
        if (this.#network.reachedBy(path).length > 0) return state !== "reconnecting";
        // With no Keep Alive, a host never hears of the loss of a path that it does not use.
        return state !== "live" || part.hardware.keepAliveTmo === 0;
      }),
    );
  }

  /** The indexes of the hosts that have no way at all to one of their targets. */
  stranded(): Set<number> {
    const isStranded = ({ part, paths }: ModelledHost): boolean => {
      const open = paths.filter((path) => this.#network.reachedBy(path).length > 0);
      return new Set(open.map(({ portal }) => portal.controller.target)).size < part.targets.length;
    };
    return new Set(this.#hosts.filter(isStranded).map(({ part }) => part.index));
  }
}
