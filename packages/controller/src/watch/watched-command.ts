import {
  type Command,
  type Completion,
  type DataCallback,
  IoOpcode,
  joinDwords,
  Status,
  type TargetRequest,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import { type BlockRange, decodeRanges } from "../commands/range-list.js";
import type { Controller } from "../controller.js";
import type { Path } from "../faults/fault.js";
import type { ServedNamespace } from "../namespace.js";
import type { NvmeTarget } from "../target.js";

/**
 * Stands between a command and its transport, to learn how the command ends. A fault's stand-ins go
 * around it, so it sees what the host is really sent. An unwatched command has none, and pays nothing.
 */
export class WatchedCommand implements TargetRequest {
  readonly command: Command;
  readonly queue: QueueWatch;
  /** Fabrics commands, such as Connect, come on I/O queues too, and are not I/O. */
  readonly isIo: boolean;
  /** The namespace that an I/O command named when it arrived, if there was one. */
  readonly namespace: ServedNamespace | undefined;
  /** The status of its completion. It stays undefined if the command ends with none. */
  status: number | undefined;
  /** For the watcher: when the command arrived, and how many commands its latency stands for. */
  arrivedNs = 0;
  weight = 0;
  /** Its neighbours among the queue's watched commands that have not ended. */
  older: WatchedCommand | undefined;
  newer: WatchedCommand | undefined;
  readonly #transport: TargetRequest;
  #hasEnded = false;
  #mappedBytes = 0;
  #listedRanges: BlockRange[] | undefined;
  /** Where the blocks of a Zone Append have landed. */
  #appendedAt: number | undefined;

  constructor(queue: QueueWatch, transport: TargetRequest) {
    const { command } = transport;
    this.command = command;
    this.queue = queue;
    const controller = queue.qid === 0 || command.isFabrics ? undefined : queue.controller;
    this.isIo = controller !== undefined;
    this.namespace = controller?.namespaces.get(command.nsid);
    this.#transport = transport;
  }

  /** How it names blocks. */
  get range(): "none" | "single" | "list" {
    return this.namespace?.commandSet.commands[this.command.opcode]?.range ?? "none";
  }

  /** The blocks that it names. A list is known only if the command got as far as fetching it. */
  get ranges(): readonly BlockRange[] {
    const [slba, blocks] = [this.#appendedAt ?? this.command.slba, this.command.blockCount];
    return this.range === "single" ? [{ slba, blocks }] : (this.#listedRanges ?? []);
  }

  /** How many blocks that is. Those of a Copy count once: at its destination, and not at its sources. */
  get blocks(): number {
    return this.ranges.reduce((sum, { blocks, source }) => sum + (source ? 0 : blocks), 0);
  }

  /** The size of its blocks, or if it names none, of its data. */
  get bytes(): number {
    const { range, namespace } = this;
    if (range === "none") return this.#mappedBytes;
    if (range === "single") return this.command.blockCount * namespace!.blockBytes;
    return this.blocks * namespace!.blockBytes;
  }

  mapData(length: number): number {
    this.#mappedBytes = length;
    return this.#transport.mapData(length);
  }

  receiveData(done: DataCallback): void {
    if (this.range !== "list") {
      this.#transport.receiveData(done);
      return;
    }
    this.#transport.receiveData((status, data) => {
      if (status === Status.success) this.#listedRanges = decodeRanges(this.command, data);
      done(status, data);
    });
  }

  respond(completion: Completion, payload?: Payload): void {
    if (this.command.opcode === IoOpcode.zoneAppend && completion.status === Status.success) {
      this.#appendedAt = joinDwords(completion.dw0, completion.dw1);
    }
    this.end(completion.status);
    this.#transport.respond(completion, payload);
  }

  abandon(): void {
    this.end(undefined);
    this.#transport.abandon?.();
  }

  spoilDigest(): boolean {
    return this.#transport.spoilDigest?.() ?? false;
  }

  end(status: number | undefined): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.status = status;
    this.queue.remove(this);
  }
}

/** One queue's watched commands that have not ended. They form a list, which costs less than a set. */
export class QueueWatch {
  /** Before a queue exists, its Connect fills these in as far as it gets. */
  path: Path;
  qid: number;
  controller: Controller | undefined;
  readonly #target: NvmeTarget;
  #oldest: WatchedCommand | undefined;
  #newest: WatchedCommand | undefined;

  constructor(target: NvmeTarget, path: Path, qid = 0, controller?: Controller) {
    this.path = path;
    this.qid = qid;
    this.controller = controller;
    this.#target = target;
  }

  /** Gives what is to take the transport's place, which is itself while nothing watches. */
  add(transport: TargetRequest): TargetRequest {
    const watcher = this.#target.commandWatcher;
    if (watcher === undefined) return transport;
    const watched = new WatchedCommand(this, transport);
    watched.older = this.#newest;
    if (this.#newest) this.#newest.newer = watched;
    else this.#oldest = watched;
    this.#newest = watched;
    watcher.commandArrived(watched);
    return watched;
  }

  remove(watched: WatchedCommand): void {
    const { older, newer } = watched;
    if (older) older.newer = newer;
    else this.#oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    watched.older = watched.newer = undefined;
    this.#target.commandWatcher?.commandEnded(watched);
  }

  /** The queue has closed, so none of them will be answered. */
  endAll(): void {
    while (this.#oldest) this.#oldest.end(undefined);
  }
}
