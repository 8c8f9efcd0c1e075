import { anaStateName, type AnaStateName, checkWhole } from "@nvmeof/config";
import {
  NamespaceChannel,
  type NamespaceInfo,
  type NamespaceRoute,
  type Session,
  ZoneChannel,
  ZonedSink,
} from "@nvmeof/initiator";
import { ZoneAction } from "@nvmeof/nvme";
import { type Task, untilEnded, UsageError } from "@nvmeof/wire";
import { checkZoneQuery, type Zone, zoneOf, type ZoneQuery } from "./connected-zones.js";
import { checkUsable, describeNamespace, writeRefusal } from "./write-guard.js";

const MAX_READ_BYTES = 1024 ** 3;

export interface Path {
  readonly url: string;
  readonly state: "connecting" | "live" | "reconnecting" | "failed" | "closed";
}

export interface NamespacePath extends Path {
  /** As last reported. `optimized` where the controller has no ANA. */
  readonly anaState: AnaStateName;
}

/** What a namespace needs of its host. */
export interface NamespaceAccess {
  subnqn(): string;
  pathOf(session: Session): Path;
  mayWrite(): boolean;
  /** Commands take the I/O queues in turn. */
  nextQid(): number;
}

/** A namespace for a caller who counts in blocks, and whose every argument must be checked. */
export class ConnectedNamespace {
  readonly #route: NamespaceRoute;
  readonly #access: NamespaceAccess;
  /** All writes to a zoned namespace go this one way, which keeps them in order. */
  readonly #zonedSink: ZonedSink | undefined;

  constructor(route: NamespaceRoute, access: NamespaceAccess) {
    this.#route = route;
    this.#access = access;
    this.#zonedSink = route.info.zoning && new ZonedSink(route, route.info);
  }

  get info(): NamespaceInfo {
    return this.#route.info;
  }

  get paths(): NamespacePath[] {
    return this.#route.paths.map((session) => ({
      ...this.#access.pathOf(session),
      anaState: anaStateName(session.anaStateOf(this.info.nsid)),
    }));
  }

  *read(lba: number, blocks: number): Task<Uint8Array> {
    const { blockBytes } = this.info;
    const channel = this.#channel();
    checkWhole("blocks", blocks, 1, MAX_READ_BYTES / blockBytes);
    const [offset, data] = [this.#bytesIn("lba", lba, 0), Buffer.alloc(blocks * blockBytes)];
    yield* untilEnded((done) => channel.read(offset, data, done));
    return data;
  }

  *write(lba: number, data: Uint8Array): Task<void> {
    this.#checkMayWrite();
    this.#checkData(data);
    const [channel, offset] = [this.#channel(), this.#bytesIn("lba", lba, 0)];
    yield* untilEnded((done) => channel.write(offset, data, done));
  }

  *trim(lba: number, blocks: number): Task<void> {
    this.#checkMayWrite();
    const length = this.#bytesIn("blocks", blocks, 1);
    const [channel, offset] = [this.#channel(), this.#bytesIn("lba", lba, 0)];
    yield* untilEnded((done) => channel.trim(offset, length, done));
  }

  *flush(): Task<void> {
    const channel = this.#channel();
    yield* untilEnded((done) => channel.flush(done));
  }

  *append(lba: number, data: Uint8Array): Task<number> {
    const channel = this.#zoneChannel();
    const { maxAppendBytes } = this.info.zoning!;
    this.#checkMayWrite();
    this.#checkData(data);
    if (data.length > maxAppendBytes) {
      throw new UsageError(
        `an append cannot be split, and may have at most ${maxAppendBytes} bytes`,
      );
    }
    return yield* channel.append(this.#zoneStart(lba), data);
  }

  *reportZones(query: ZoneQuery): Task<Zone[]> {
    return (yield* this.#zoneChannel().report(...checkZoneQuery(query))).map(zoneOf);
  }

  *manageZones(action: keyof typeof ZoneAction, lba: number | "all"): Task<void> {
    const channel = this.#zoneChannel();
    this.#checkMayWrite();
    const which = lba === "all" ? lba : this.#zoneStart(lba);
    yield* untilEnded((done) => channel.manage(ZoneAction[action], which, done));
  }

  #zoneStart(lba: number): number {
    const { zoning, blockBytes } = this.info;
    if (this.#bytesIn("lba", lba, 0) % zoning!.zoneBytes === 0) return lba;
    const zoneBlocks = zoning!.zoneBytes / blockBytes;
    throw new UsageError(
      `lba ${lba} is not the start of a zone, which is a multiple of ${zoneBlocks}`,
    );
  }

  #zoneChannel(): ZoneChannel {
    const subnqn = this.#access.subnqn();
    checkUsable(subnqn, this.info);
    if (!this.info.zoning)
      throw new UsageError(`${describeNamespace(subnqn, this.info)} is not zoned`);
    return new ZoneChannel(this.#route, this.#access.nextQid(), this.info);
  }

  #checkData(data: Uint8Array): void {
    const { blockBytes } = this.info;
    if (data instanceof Uint8Array && data.length > 0 && data.length % blockBytes === 0) return;
    throw new UsageError(`the data must be a Uint8Array of whole ${blockBytes}-byte blocks`);
  }

  /** Whether the blocks exist is for the controller to say. Here they need only be countable. */
  #bytesIn(name: string, blocks: number, least: number): number {
    const { blockBytes } = this.info;
    const most = Math.floor(Number.MAX_SAFE_INTEGER / blockBytes);
    return checkWhole(name, blocks, least, most) * blockBytes;
  }

  #channel(): NamespaceChannel {
    checkUsable(this.#access.subnqn(), this.info);
    return new NamespaceChannel(this.#zonedSink ?? this.#route, this.#access.nextQid(), this.info);
  }

  #checkMayWrite(): void {
    if (this.#access.mayWrite()) return;
    const what = `this would change ${describeNamespace(this.#access.subnqn(), this.info)}`;
    throw writeRefusal(what, "pass `allowWrites`");
  }
}
