import {
  blockCommand,
  Command,
  highDword,
  IoOpcode,
  isActiveZone,
  joinDwords,
  lowDword,
  PARTIAL_ZONE_REPORT,
  REMAP_PROTECTION,
  REPORT_ZONES,
  SELECT_ALL_ZONES,
  ZONE_FILTERS,
  type ZoneAction,
  ZoneDescriptor,
  ZoneReportHeader,
  ZoneState,
} from "@nvmeof/nvme";
import { NvmeofError, type Task, until, untilEnded } from "@nvmeof/wire";
import { ExtendedTransfers } from "./host-protection.js";
import type { NamespaceInfo } from "./identify.js";
import { MAX_RETRIES } from "./namespace-channel.js";
import { type CommandCallback, type CommandSink, Submission } from "./queue-pair.js";

/** About a thousand zones at a time. */
const MAX_REPORT_BYTES = 64 * 1024;

/** A zone as its controller reports it, in blocks. */
export interface ReportedZone {
  readonly slba: number;
  readonly capacity: number;
  /** A `ZoneState`. */
  readonly state: number;
  /** A zone that is full, read only or offline has none. */
  readonly writePointer: number | undefined;
}

/** The commands that only a zoned namespace has, through one I/O queue. Addresses are in blocks. */
export class ZoneChannel {
  readonly #sink: CommandSink;
  readonly #qid: number;
  readonly #info: NamespaceInfo;

  constructor(sink: CommandSink, qid: number, info: NamespaceInfo) {
    this.#sink = sink;
    this.#qid = qid;
    this.#info = info;
  }

  /** Up to `count` zones, from the one that has `lba`. With a `state`, only those that are in it. */
  *report(lba: number, count: number, state?: number): Task<ReportedZone[]> {
    const { nsid, zoning, blockBytes, sizeBytes } = this.#info;
    const zoneBlocks = zoning!.zoneBytes / blockBytes;
    const mostBytes = Math.min(MAX_REPORT_BYTES, this.#sink.maxTransferBytes);
    const mostZones = (mostBytes - ZoneReportHeader.size) / ZoneDescriptor.size;
    const zones: ReportedZone[] = [];
    do {
      const wanted = Math.min(count - zones.length, mostZones);
      const page = yield* this.#reportPage(lba, wanted, state);
      for (const zone of page) {
        if (zone.slba + zoneBlocks <= lba || !isSound(zone, zoneBlocks)) {
          const problem = `namespace ${nsid} reports a zone at block ${zone.slba} that cannot be`;
          throw new NvmeofError("protocol", problem);
        }
        zones.push(zone);
        lba = zone.slba + zoneBlocks;
      }
      if (page.length < wanted) break;
    } while (zones.length < count && lba * blockBytes < sizeBytes);
    return zones;
  }

  manage(action: ZoneAction, zslba: number | "all", done: CommandCallback): void {
    const command = this.#commandAt(IoOpcode.zoneManagementSend, zslba === "all" ? 0 : zslba);
    command.cdw13 = action | (zslba === "all" ? SELECT_ALL_ZONES : 0);
    this.#submit(command, undefined, done);
  }

  /** Returns the LBA of the first block. `data` must fit one command, as it has to stay together. */
  *append(zslba: number, data: Uint8Array): Task<number> {
    const { nsid, blockBytes, format } = this.#info;
    const command = blockCommand(IoOpcode.zoneAppend, nsid, zslba, data.length / blockBytes);
    // The reference tags count from the zone's start, which is the command's LBA.
    if (format.protection === 1 || format.protection === 2) command.cdw12 |= REMAP_PROTECTION;
    return yield* until<number>((settle) => {
      const done: CommandCallback = (error, completion) =>
        settle(
          completion ? { value: joinDwords(completion.dw0, completion.dw1) } : { error: error! },
        );
      if (format.metadataBytes === 0) this.#submit(command, data, done);
      else this.#submit(command, ...new ExtendedTransfers(this.#info).prepare(command, data, done));
    });
  }

  *#reportPage(lba: number, count: number, state: number | undefined): Task<ReportedZone[]> {
    const data = new Uint8Array(ZoneReportHeader.size + count * ZoneDescriptor.size);
    const command = this.#commandAt(IoOpcode.zoneManagementReceive, lba);
    const filter = state === undefined ? 0 : ZONE_FILTERS.indexOf(state) + 1;
    command.cdw12 = data.length / 4 - 1;
    command.cdw13 = REPORT_ZONES | (filter << 8) | PARTIAL_ZONE_REPORT;
    yield* untilEnded((done) => this.#submit(command, data, done));
    const length = Math.min(Number(ZoneReportHeader.decode(data).zones), count);
    return Array.from({ length }, (_, index) => {
      const at = ZoneReportHeader.size + index * ZoneDescriptor.size;
      const { zslba, zcap, zs, wp } = ZoneDescriptor.decode(data, at);
      const [slba, capacity, state] = [Number(zslba), Number(zcap), zs >> 4];
      const pointer = state === ZoneState.empty ? slba : Number(wp);
      const hasPointer = state === ZoneState.empty || isActiveZone(state);
      return { slba, capacity, state, writePointer: hasPointer ? pointer : undefined };
    });
  }

  #commandAt(opcode: number, lba: number): Command {
    return Command.of({
      opcode,
      nsid: this.#info.nsid,
      cdw10: lowDword(lba),
      cdw11: highDword(lba),
    });
  }

  #submit(command: Command, data: Uint8Array | undefined, done: CommandCallback): void {
    this.#sink.submit(this.#qid, new Submission(command, data, done, MAX_RETRIES));
  }
}

function isSound(
  { slba, capacity, writePointer = slba }: ReportedZone,
  zoneBlocks: number,
): boolean {
  const fits = capacity <= zoneBlocks && writePointer >= slba && writePointer <= slba + capacity;
  return fits && slba % zoneBlocks === 0;
}
