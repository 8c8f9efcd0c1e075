import { UsageError } from "@nvmeof/wire";
import type { Machine } from "../hardware/cpu.js";
import { FIBRE } from "../profiles.js";
import type { Scenario } from "../scenario.js";
import { exponential, type World } from "../world.js";
import { Adapter } from "./adapter.js";
import { type Frame, Port, Priority } from "./port.js";
import { ETHERNET_OVERHEAD_BYTES, Switch } from "./switch.js";

/** Background frames that may wait at a port. Its senders are taken to back off beyond that. */
const MAX_BACKGROUND_FRAMES = 32;

export function checkEthernet({ host, target, path }: Scenario): void {
  if (path.switches > 0 || host.count === target.ports) return;
  throw new UsageError(
    `with path.switches=0, each host needs a target port of its own; set target.ports=${host.count}`,
  );
}

/**
 * The hosts on the first of a row of switches, and the target's ports on the last. The path's
 * length is shared equally among its links.
 */
export class Ethernet {
  readonly hosts: readonly Adapter[];
  readonly targets: readonly Adapter[];
  readonly #world: World;
  readonly #scenario: Scenario;
  /** Both directions of each of the target's links. */
  readonly #sharedPorts: Port[] = [];

  constructor(world: World, scenario: Scenario, hosts: readonly Machine[], target: Machine) {
    const { path, ethernet } = scenario;
    this.#world = world;
    this.#scenario = scenario;
    this.hosts = hosts.map((host, index) => new Adapter(host, index, path.loss));
    this.targets = Array.from(
      { length: scenario.target.ports },
      (_, index) => new Adapter(target, hosts.length + index, path.loss),
    );
    const switches = Array.from(
      { length: path.switches },
      () => new Switch(world, ethernet, hosts.length),
    );
    if (switches.length === 0) this.#cableDirectly();
    else this.#cableThrough(switches);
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
    for (const port of this.#sharedPorts) {
      const random = this.#world.newRandom();
      const arrive = (): void => {
        if (port.queuedBytes[Priority.background]! < MAX_BACKGROUND_FRAMES * wireBytes)
          port.send(frame);
        this.#world.after(meanGapNs * exponential(random), arrive);
      };
      arrive();
    }
  }

  #newPort(gbps: number): Port {
    const { path, ethernet } = this.#scenario;
    const propagationNs = (path.metres * FIBRE.nsPerMetre) / (path.switches + 1);
    return new Port(this.#world, { gbps, propagationNs, storageShare: ethernet.storageShare });
  }

  #cableDirectly(): void {
    const { gbps, targetGbps } = this.#scenario.ethernet;
    this.hosts.forEach((host, index) => {
      const target = this.targets[index]!;
      for (const [from, to] of [
        [host, target],
        [target, host],
      ] as const) {
        from.port = this.#newPort(Math.min(gbps, targetGbps));
        from.port.receiver = to;
        this.#sharedPorts.push(from.port);
      }
    });
  }

  #cableThrough(switches: readonly Switch[]): void {
    const { gbps, targetGbps } = this.#scenario.ethernet;
    for (const host of this.hosts) this.#attach(host, switches[0]!, gbps);
    for (const target of this.targets) {
      this.#sharedPorts.push(this.#attach(target, switches.at(-1)!, targetGbps), target.port);
    }
    // The links between switches can carry all that the target can.
    const trunkGbps = targetGbps * this.targets.length;
    switches.slice(1).forEach((far, index) => {
      const near = switches[index]!;
      const out = (near.towardTarget = this.#newPort(trunkGbps));
      const back = (far.towardHosts = this.#newPort(trunkGbps));
      far.plugIn(out, back);
      near.plugIn(back, out);
    });
  }

  /** Returns the switch's port toward the adapter. */
  #attach(adapter: Adapter, to: Switch, gbps: number): Port {
    const down = this.#newPort(gbps);
    down.receiver = adapter;
    adapter.port = this.#newPort(gbps);
    to.plugIn(adapter.port, down);
    to.routes.set(adapter.address, down);
    return down;
  }
}
