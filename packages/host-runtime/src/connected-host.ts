import type { Secrets } from "@nvmeof/config";
import type { Multipath, NamespaceRoute } from "@nvmeof/initiator";
import { type CleanUp, type Task, UsageError } from "@nvmeof/wire";
import { ConnectedNamespace, type NamespaceAccess, type Path } from "./connected-namespace.js";
import { type ControllerData, controllerDataOf } from "./identify-json.js";
import { dhchapOn, type HostLink, openPaths, urlsOf } from "./open-paths.js";
import type { HostPlatform } from "./platform.js";
import { type RawCommand, type RawResult, sendRaw } from "./raw-command.js";

const DEFAULT_QUEUE_ENTRIES = 128;

/** A host that its caller sends commands through, one by one. */
export class ConnectedHost {
  readonly #platform: HostPlatform;
  readonly #subsystem: Multipath;
  readonly #link: HostLink;
  readonly #allowWrites: boolean;
  readonly #namespaces = new WeakMap<NamespaceRoute, ConnectedNamespace>();
  #lastQid = 0;

  /** `cleanUp` closes it. */
  constructor(platform: HostPlatform, link: HostLink, allowWrites: boolean, cleanUp: CleanUp) {
    this.#platform = platform;
    this.#subsystem = openPaths(platform, link, cleanUp);
    this.#link = link;
    this.#allowWrites = allowWrites;
  }

  /** The first path's. */
  get controller(): ControllerData {
    return controllerDataOf(this.#subsystem.controller);
  }

  /** As the target last reported them, in the order of their NSIDs. */
  get namespaces(): ConnectedNamespace[] {
    const known = this.#namespaces;
    return this.#subsystem.routes.map((route) => {
      if (!known.has(route)) known.set(route, new ConnectedNamespace(route, this.#access));
      return known.get(route)!;
    });
  }

  get paths(): Path[] {
    return this.#subsystem.paths.map((session) => this.#access.pathOf(session));
  }

  /** Brings a controller up on each path, with `usualQueues` I/O queues unless the user chose. */
  *connect(usualQueues: number): Task<void> {
    const { nrIoQueues = usualQueues, queueSize = DEFAULT_QUEUE_ENTRIES } = this.#link.profile;
    yield* this.#subsystem.identify();
    yield* this.#subsystem.openIoQueues(nrIoQueues, (granted) =>
      Array<number>(granted).fill(queueSize),
    );
  }

  admin(command: RawCommand): Task<RawResult> {
    return sendRaw(this.#subsystem, 0, command, this.#access.mayWrite());
  }

  io(command: RawCommand): Task<RawResult> {
    return sendRaw(this.#subsystem, this.#access.nextQid(), command, this.#access.mayWrite());
  }

  *reauthenticate({ dhchap }: Secrets): Task<void> {
    if (!dhchap) throw new UsageError("give the dhchapSecret to authenticate with");
    yield* this.#subsystem.authenticate(dhchapOn(this.#platform, dhchap));
  }

  readonly #access: NamespaceAccess = {
    subnqn: () => this.#subsystem.controller.subnqn,
    pathOf: (session) => ({
      url: urlsOf(this.#link)[this.#subsystem.paths.indexOf(session)]!,
      state: session.state,
    }),
    mayWrite: () => this.#allowWrites || this.#subsystem.isEmulator,
    nextQid: () => (this.#lastQid = (this.#lastQid % this.#subsystem.ioQueueCount) + 1),
  };
}
