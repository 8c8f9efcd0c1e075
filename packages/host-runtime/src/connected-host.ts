import { checkKeys, checkWhole, type Secrets } from "@nvmeof/config";
import type { Multipath, NamespaceRoute } from "@nvmeof/initiator";
import type { IdentifyController } from "@nvmeof/nvme";
import { type CleanUp, type Task, UsageError } from "@nvmeof/wire";
import { ConnectedNamespace, type NamespaceAccess, type Path } from "./connected-namespace.js";
import { type ControllerData, controllerDataOf } from "./identify-json.js";
import { dhchapOn, type HostLink, openPaths, urlsOf } from "./open-paths.js";
import type { HostPlatform } from "./platform.js";
import {
  type RawCommand,
  type RawIoOptions,
  type RawResult,
  type RawSender,
  sendRaw,
} from "./raw-command.js";

const DEFAULT_QUEUE_ENTRIES = 128;

/** A host that its caller sends commands through, one by one. */
export class ConnectedHost implements RawSender {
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
    return controllerDataOf(this.identity);
  }

  get identity(): IdentifyController {
    return this.#subsystem.controller;
  }

  get maxTransferBytes(): number {
    return this.#subsystem.maxTransferBytes;
  }

  get ioQueues(): number {
    return this.#subsystem.ioQueueCount;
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

  *admin(command: RawCommand): Task<RawResult> {
    return (yield* this.#send(0, [command]))[0]!;
  }

  *io(command: RawCommand, options: RawIoOptions = {}): Task<RawResult> {
    return (yield* this.#send(this.#qidFor(options), [command]))[0]!;
  }

  *fused(
    first: RawCommand,
    second: RawCommand,
    options: RawIoOptions = {},
  ): Task<[RawResult, RawResult]> {
    // The first would wait for ever for a second that has no room.
    if (this.#link.profile.queueSize === 2) {
      throw new UsageError("a fused pair needs a `queueSize` of 3 or more");
    }
    return (yield* this.#send(this.#qidFor(options), [first, second])) as [RawResult, RawResult];
  }

  *reauthenticate({ dhchap }: Secrets): Task<void> {
    if (!dhchap) throw new UsageError("give the dhchapSecret to authenticate with");
    yield* this.#subsystem.authenticate(dhchapOn(this.#platform, dhchap));
  }

  #send(qid: number, commands: readonly RawCommand[]): Task<RawResult[]> {
    return sendRaw(this.#subsystem, qid, commands, this.#access.mayWrite());
  }

  #qidFor(options: RawIoOptions): number {
    checkKeys("option", options, ["queue"]);
    return checkWhole("queue", options.queue ?? this.#access.nextQid(), 1, this.ioQueues);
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
