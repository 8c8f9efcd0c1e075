/** The real target, once for each of a topology's, on modelled hardware. */

import { checkTarget, DEFAULT_PORT, type TargetSpec } from "@nvmeof/config";
import { PagePool } from "@nvmeof/controller";
import {
  type RunningTarget,
  startTargetOn,
  type StoreProvider,
  type TargetPlatform,
  volatileStores,
} from "@nvmeof/target-runtime";
import { assert, finished, type Task } from "@nvmeof/wire";
import { readNoSecret, type SharedModel } from "./shared-model.js";
import { BLOCK_BYTES, verifies } from "./simulation.js";
import { portNumberOf } from "./testbeds/queue-ends.js";
import { TimedStore } from "./testbeds/timed-store.js";
import {
  type HostPart,
  owningControllerOf,
  type Part,
  type Portal,
  type TargetPart,
} from "./topology/parts.js";

/** What the jobs of one simulation may write, if they verify. */
const MEMORY_CAP_BYTES = 4 * 2 ** 30;

/** Each host has a subsystem of its own, so that what one verifies no other changes. */
export const subnqnOf = ({ index }: HostPart): string => `nqn.2026-12.local.nvmeof:disks-${index}`;
export const hostnqnOf = ({ index }: HostPart): string => `nqn.2026-12.local.nvmeof:host-${index}`;

const listenerNameOf = ({ index }: Portal): string => `port-${index + 1}`;

export class ModelledTargets {
  /** By target. Where hosts have drives of their own, the first stands for them all. */
  readonly running: RunningTarget[] = [];
  readonly #model: SharedModel;
  readonly #pages = new PagePool(MEMORY_CAP_BYTES);
  /** Those that some path leads to. */
  readonly #portals: readonly Portal[];
  #failed: ReadonlySet<Part> = new Set();

  constructor(model: SharedModel) {
    const used = new Set(model.topology.paths.map(({ portal }) => portal));
    this.#model = model;
    this.#portals = model.topology.portals.filter((portal) => used.has(portal));
  }

  *start(): Task<void> {
    const { topology, testbed } = this.#model;
    if (testbed.crossing) {
      for (const target of topology.targets) yield* this.#startOne(target, target.hosts);
      return;
    }
    const drives = yield* this.#startOne(topology.targets[0]!, topology.hosts);
    for (const host of topology.hosts) {
      drives.plugIn(subnqnOf(host), testbed.hosts[host.index]!.drives!.device);
    }
  }

  /** A controller that fails forgets its connections. Its namespaces are on the drives that both reach. */
  *setFailed(failed: ReadonlySet<Part>): Task<void> {
    const before = this.#failed;
    this.#failed = failed;
    for (const portal of this.#portals) {
      const { controller } = portal;
      const { verbs } = this.running[controller.target.index]!;
      if (failed.has(controller) === before.has(controller)) continue;
      if (failed.has(controller)) yield* verbs.removeListener(listenerNameOf(portal));
      else yield* verbs.addListener(this.#listenerOf(portal));
    }
  }

  *#startOne(target: TargetPart, hosts: readonly HostPart[]): Task<RunningTarget> {
    const running = yield* startTargetOn(
      this.#platformOf(target, hosts),
      this.#specOf(target, hosts),
    );
    this.running.push(running);
    return running;
  }

  /** Each controller has an ANA group for the namespaces that it owns. */
  #listenerOf(portal: Portal): { url: string; name: string; ana: Record<number, "non-optimized"> } {
    const { controller } = portal;
    const others = controller.target.controllers.flatMap((each, side) =>
      each === controller ? [] : [[side + 1, "non-optimized"] as const],
    );
    const url = `${this.#model.testbed.crossing!.scheme}://target:${portNumberOf(portal)}`;
    return { url, name: listenerNameOf(portal), ana: Object.fromEntries(others) };
  }

  /** Data is kept only if some job will look at it. */
  #specOf(target: TargetPart, hosts: readonly HostPart[]): TargetSpec {
    const { simulation, testbed } = this.#model;
    const kind = { blockSize: BLOCK_BYTES, null: !verifies(simulation) };
    const subsystems = hosts.map((host) => {
      const anaGroup = testbed.crossing
        ? target.controllers.indexOf(owningControllerOf(host, target)) + 1
        : 1;
      const namespaces = simulation.namespaces.map(({ nsid, sizeBytes }) => ({
        ...kind,
        ...{ nsid, size: sizeBytes, anaGroup },
      }));
      return { nqn: subnqnOf(host), allowedHosts: [hostnqnOf(host)], namespaces };
    });
    const portals = this.#portals.filter(({ controller }) => controller.target === target);
    const listen = testbed.crossing ? portals.map((portal) => this.#listenerOf(portal)) : [];
    const given = { listen: listen.length > 0 ? listen : undefined, seed: simulation.seed };
    const spec = checkTarget({ ...given, ...(hosts.length > 0 && { subsystems }) }, readNoSecret);
    return {
      ...spec,
      listeners: listen.length > 0 ? spec.listeners : [],
      subsystems: hosts.length > 0 ? spec.subsystems : [],
      // The drives' own queues do the waiting.
      limits: {
        ...spec.limits,
        controller: { ...spec.limits.controller, maxActiveCommands: Infinity },
      },
    };
  }

  #platformOf(target: TargetPart, hosts: readonly HostPart[]): TargetPlatform {
    const { world, topology, testbed, log, newUuid } = this.#model;
    const { crossing } = testbed;
    const hostsBySubnqn = new Map(hosts.map((host) => [subnqnOf(host), host.index]));
    const untimed = volatileStores(this.#pages, newUuid);
    let opened = 0;
    const timed = (provider: StoreProvider): StoreProvider =>
      function* (spec, subnqn) {
        const open = yield* provider(spec, subnqn);
        const timing =
          crossing?.timings[target.index] ??
          testbed.hosts[hostsBySubnqn.get(subnqn) ?? 0]!.drives!.timing;
        return { ...open, store: new TimedStore(open.store, opened++, timing) };
      };
    return {
      clock: world,
      log,
      firmwareRevision: "model",
      readSecret: readNoSecret,
      stores: { memory: timed(untimed.memory), null: timed(untimed.null) },
      listen({ endpoint, addPort }) {
        assert(crossing, "only a target on a fabric listens");
        const portal = topology.portals[(endpoint.port ?? DEFAULT_PORT) - DEFAULT_PORT]!;
        const stop = crossing.listen(portal, addPort);
        const close = (): Task<void> => {
          stop();
          return finished(undefined);
        };
        return finished({ endpoint, close });
      },
    };
  }
}
