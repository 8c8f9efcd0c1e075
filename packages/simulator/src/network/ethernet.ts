import { UsageError } from "@nvmeof/wire";
import { exponential } from "../distributions.js";
import type { Machine } from "../hardware/cpu.js";
import type { Scenario } from "../scenario.js";
import type { World } from "../world.js";
import { type Medium, Network } from "./network.js";
import { type Frame, Port, Priority } from "./port.js";
import { ETHERNET_OVERHEAD_BYTES, Switch } from "./switch.js";

/** Background frames that may wait at a port. Its senders are taken to back off beyond that. */
const MAX_BACKGROUND_FRAMES = 32;

/** For a transport that rides on Ethernet itself. */
export function checkUnrouted(name: string, { path }: Scenario): void {
  if (!path.routed) return;
  throw new UsageError(`${name} has no IP header, so it cannot cross a router (path.routed=true)`);
}

function ethernetMedium(world: World, settings: Scenario["ethernet"]): Medium {
  const { gbps, targetGbps, storageShare } = settings;
  return {
    gbps,
    targetGbps,
    newPort: (linkGbps, propagationNs) =>
      new Port(world, { gbps: linkGbps, propagationNs, storageShare }),
    newSwitch: (routes) => new Switch(world, settings, routes),
  };
}

/** A network that storage shares with other traffic. */
export class Ethernet extends Network {
  readonly #world: World;
  readonly #scenario: Scenario;

  constructor(world: World, scenario: Scenario, hosts: readonly Machine[], target: Machine) {
    super(scenario, ethernetMedium(world, scenario.ethernet), hosts, target);
    this.#world = world;
    this.#scenario = scenario;
  }

  /** Other traffic, at random times, on the target's links. It goes no further than one link. */
  startBackground(): void {
    const { backgroundGbps, mtu } = this.#scenario.ethernet;
    if (backgroundGbps === 0) return;
    const wireBytes = mtu + ETHERNET_OVERHEAD_BYTES;
    const meanGapNs = (wireBytes * 8 * this.targets.length) / backgroundGbps;
    const frame: Frame = {
      wireBytes,
      priority: Priority.background,
      address: -1,
      isEcnCapable: false,
      isMarked: false,
      holder: undefined,
      deliver: () => undefined,
    };
    for (const port of this.targetLinks) {
      const random = this.#world.newRandom();
      const arrive = (): void => {
        if (port.queuedBytes[Priority.background]! < MAX_BACKGROUND_FRAMES * wireBytes)
          port.send(frame);
        this.#world.schedule(meanGapNs * exponential(random), arrive);
      };
      arrive();
    }
  }
}
