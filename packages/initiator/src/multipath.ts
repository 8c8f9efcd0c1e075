import type { HostDhchap } from "@nvmeof/authentication";
import {
  ControllerType,
  DISCOVERY_NQN,
  type HostTransport,
  type IdentifyController,
} from "@nvmeof/nvme";
import { inParallel, type Task, UsageError } from "@nvmeof/wire";
import { isSameDisk, type NamespaceInfo } from "./identify.js";
import { NamespaceRoute, queueOn } from "./namespace-route.js";
import type { Submission } from "./queue-pair.js";
import { Session } from "./session.js";
import type { HostSettings } from "./settings.js";

type ByNsid = ReadonlyMap<number, NamespaceInfo>;

const byNsid = ({ namespaces }: Session): ByNsid =>
  new Map(namespaces.map((info) => [info.nsid, info]));

/** A subsystem as one host has it: one path or more, and a route to each namespace. */
export class Multipath {
  readonly paths: readonly Session[];
  readonly #settings: HostSettings;
  readonly #routes = new Map<number, NamespaceRoute>();
  /** What each path had when it last told us. */
  readonly #seen = new Map<Session, ByNsid>();

  constructor(transports: readonly HostTransport[], settings: HostSettings) {
    this.#settings = settings;
    const observer = this.#onChange.bind(this);
    this.paths = transports.map((transport) => new Session(transport, settings, observer));
  }

  /** The first path's. */
  get controller(): IdentifyController {
    return this.paths[0]!.controller;
  }

  get ioQueueCount(): number {
    return this.paths[0]!.ioQueueCount;
  }

  /** The most that one command moves whichever path it takes. */
  get maxTransferBytes(): number {
    return Math.min(...this.paths.map((path) => path.maxTransferBytes));
  }

  get isEmulator(): boolean {
    return this.paths.every(({ isEmulator }) => isEmulator);
  }

  /** The NSIDs that some path lists, and that none would describe. */
  get unidentified(): number[] {
    const nsids = new Set(this.paths.flatMap(({ unidentified }) => unidentified));
    return [...nsids].filter((nsid) => !this.#routes.has(nsid));
  }

  /** In the order of their NSIDs. */
  get routes(): NamespaceRoute[] {
    return [...this.#routes.values()].sort((a, b) => a.info.nsid - b.info.nsid);
  }

  /** The first step: brings every path up, and checks that all lead to one subsystem. */
  *identify(): Task<void> {
    if (this.#settings.subnqn === DISCOVERY_NQN) throw discoveryRefusal(this.paths[0]!);
    for (const path of this.paths) {
      yield* path.identify();
      if (path.controller.cntrltype === ControllerType.discovery) throw discoveryRefusal(path);
      for (const other of this.#seen.keys()) checkSameSubsystem(other, path);
      this.#seen.set(path, byNsid(path));
    }
    this.#updateRoutes(this.paths[0]!);
  }

  /** The second step. The first path sets the number of queues, and the others follow it. */
  *openIoQueues(wanted: number, sizesFor: (granted: number) => number[]): Task<void> {
    let sizes: number[] | undefined;
    for (const path of this.paths) {
      yield* path.openIoQueues(sizes?.length ?? wanted, (granted) =>
        (sizes ??= sizesFor(granted)).slice(0, granted),
      );
    }
  }

  /** Sends commands, in a row, on the best path that there is, even one that ANA says will fail them. */
  submitOnce(qid: number, ...submissions: Submission[]): void {
    const { paths } = this;
    const route = qid === 0 ? undefined : this.#routes.get(submissions[0]!.command.nsid);
    const path =
      route?.bestPath ??
      (route?.paths ?? paths).find(({ state }) => state === "live") ??
      paths.find(({ refusal }) => !refusal) ??
      paths[0]!;
    for (const submission of submissions) path.submit(queueOn(path, qid), submission);
  }

  /** The secrets are kept for reconnects only once every live path has taken them. */
  *authenticate(dhchap: HostDhchap): Task<void> {
    yield* this.#onEveryPath((path) => path.authenticate(dhchap));
    for (const path of this.paths) path.useSecrets(dhchap);
  }

  /** Once this has ended, `routes` shows what a command of this host's has done to the namespaces. */
  rescan(): Task<void> {
    return this.#onEveryPath((path) => path.rescan());
  }

  *close(): Task<void> {
    yield* this.#onEveryPath((path) => path.close());
  }

  #onEveryPath(taskFor: (path: Session) => Task<void>): Task<void> {
    const { paths } = this;
    return inParallel(paths.length, paths.length, (index) => taskFor(paths[index]!));
  }

  #onChange(path: Session, hasReconnected: boolean): void {
    if (this.#seen.size < this.paths.length) return;
    const [before, now] = [this.#seen.get(path)!, byNsid(path)];
    this.#seen.set(path, now);
    if (hasReconnected) this.#followRestart(path, before, now);
    this.#updateRoutes(path);
  }

  /**
   * A session comes back to other disks only if all are scratch. The new ones stand in
   * for the old ones, unless another path shows that those are still there.
   */
  #followRestart(path: Session, before: ByNsid, now: ByNsid): void {
    for (const [nsid, route] of this.#routes) {
      const [old, info] = [before.get(nsid), now.get(nsid)];
      const isStillThere = route.paths.some((other) => other !== path && other.state === "live");
      if (old && info && isSameDisk(old, route.info) && !isStillThere) route.info = info;
    }
  }

  /** Where the paths disagree, as they do while a notice is on its way, `latest` is believed. */
  #updateRoutes(latest: Session): void {
    const hopeful = this.paths.filter(({ state }) => state !== "failed");
    const paths = hopeful.length > 0 ? hopeful : this.paths;
    const holdersOf = (info: NamespaceInfo): Session[] =>
      paths.filter((path) => {
        const own = this.#seen.get(path)!.get(info.nsid);
        return own && isSameDisk(own, info);
      });
    const removed = this.routes.filter(({ info }) => holdersOf(info).length === 0);
    for (const { info } of removed) this.#routes.delete(info.nsid);

    const { maxTransferBytes } = this;
    for (const path of paths) {
      for (const [nsid, info] of this.#seen.get(path)!) {
        const route = this.#routes.get(nsid);
        if (!route) {
          this.#routes.set(nsid, new NamespaceRoute(info, maxTransferBytes, this.#settings));
        } else if (isSameDisk(route.info, info)) {
          const flaw = route.info.flaw ?? info.flaw;
          route.info = { ...(path === latest && path.state === "live" ? info : route.info), flaw };
        }
      }
    }
    for (const route of removed) route.update([]);
    for (const route of this.routes) route.update(holdersOf(route.info));
  }
}

function discoveryRefusal({ transport: { name } }: Session): Error {
  const remedy = `"nvmeof discover ${name}" lists those that have`;
  return new UsageError(`that NQN is a discovery subsystem's, which has no namespaces; ${remedy}`);
}

function checkSameSubsystem(a: Session, b: Session): void {
  const refuse = (how: string): never => {
    const both = `${a.transport.name} and ${b.transport.name}`;
    throw new UsageError(`${both} are not paths to one subsystem: ${how}`, "path-mismatch");
  };
  const [first, second] = [a.controller, b.controller];
  if (first.subnqn !== second.subnqn) refuse(`they have ${first.subnqn} and ${second.subnqn}`);
  const known = byNsid(a);
  for (const info of b.namespaces) {
    const other = known.get(info.nsid);
    if (other && !isSameDisk(other, info)) refuse(`namespace ${info.nsid} is another disk on each`);
  }
  if (first.cntlid === second.cntlid) {
    refuse(`each has its own controller ${first.cntlid}; give each target its own range of IDs`);
  }
}
