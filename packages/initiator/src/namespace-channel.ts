import {
  blockCommand,
  Command,
  DSM_DEALLOCATE,
  DsmRange,
  extendedBytesOf,
  FORCE_UNIT_ACCESS,
  IoOpcode,
  MAX_BLOCKS_PER_COMMAND,
} from "@nvmeof/nvme";
import { ExtendedTransfers, type ProtectionPolicy } from "./host-protection.js";
import type { NamespaceInfo } from "./identify.js";
import { type CommandCallback, type CommandSink, Submission } from "./queue-pair.js";

/** As in Linux. */
export const MAX_RETRIES = 5;
const MAX_BLOCKS_PER_RANGE = 2 ** 31;

/**
 * A namespace as a disk, through one I/O queue. Offsets and lengths are bytes of data, in whole
 * blocks. Any metadata is added and taken off here.
 */
export class NamespaceChannel {
  readonly sizeBytes: number;
  readonly blockBytes: number;
  readonly #sink: CommandSink;
  readonly #qid: number;
  readonly #nsid: number;
  readonly #maxBytes: number;
  /** Only if its blocks have metadata. */
  readonly #extended: ExtendedTransfers | undefined;

  constructor(
    sink: CommandSink,
    qid: number,
    info: NamespaceInfo,
    policy?: Partial<ProtectionPolicy>,
  ) {
    const { nsid, sizeBytes, blockBytes, format } = info;
    this.sizeBytes = sizeBytes;
    this.blockBytes = blockBytes;
    this.#sink = sink;
    this.#qid = qid;
    this.#nsid = nsid;
    // The Maximum Data Transfer Size counts metadata that travels in extended blocks.
    const maxBlocks = Math.floor(sink.maxTransferBytes / extendedBytesOf(format));
    this.#maxBytes = Math.min(maxBlocks, MAX_BLOCKS_PER_COMMAND) * blockBytes;
    this.#extended = format.metadataBytes > 0 ? new ExtendedTransfers(info, policy) : undefined;
  }

  /** A `durable` read comes from the medium, and not from a cache. */
  read(offset: number, into: Uint8Array, done: CommandCallback, durable = false): void {
    this.#transfer(IoOpcode.read, offset, into, done, durable ? FORCE_UNIT_ACCESS : 0);
  }

  /** A `durable` write has reached the medium when it ends. */
  write(offset: number, from: Uint8Array, done: CommandCallback, durable = false): void {
    this.#transfer(IoOpcode.write, offset, from, done, durable ? FORCE_UNIT_ACCESS : 0);
  }

  trim(offset: number, length: number, done: CommandCallback): void {
    inParts(length, MAX_BLOCKS_PER_RANGE * this.blockBytes, done, (at, bytes, partDone) => {
      const opcode = IoOpcode.datasetManagement;
      const command = Command.of({ opcode, nsid: this.#nsid, cdw11: DSM_DEALLOCATE });
      const slba = BigInt((offset + at) / this.blockBytes);
      this.#submit(command, DsmRange.encode({ slba, blocks: bytes / this.blockBytes }), partDone);
    });
  }

  flush(done: CommandCallback): void {
    this.#submit(Command.of({ opcode: IoOpcode.flush, nsid: this.#nsid }), undefined, done);
  }

  #transfer(
    opcode: number,
    offset: number,
    data: Uint8Array,
    done: CommandCallback,
    flags: number,
  ): void {
    if (data.length > this.#maxBytes) {
      this.#transferInParts(opcode, offset, data, done, flags);
      return;
    }
    const { blockBytes } = this;
    const command = blockCommand(opcode, this.#nsid, offset / blockBytes, data.length / blockBytes);
    command.cdw12 |= flags;
    if (this.#extended) this.#submit(command, ...this.#extended.prepare(command, data, done));
    else this.#submit(command, data, done);
  }

  #transferInParts(
    opcode: number,
    offset: number,
    data: Uint8Array,
    done: CommandCallback,
    flags: number,
  ): void {
    inParts(data.length, this.#maxBytes, done, (at, bytes, partDone) =>
      this.#transfer(opcode, offset + at, data.subarray(at, at + bytes), partDone, flags),
    );
  }

  #submit(command: Command, data: Uint8Array | undefined, done: CommandCallback): void {
    this.#sink.submit(this.#qid, new Submission(command, data, done, MAX_RETRIES));
  }
}

/** A callback for each of an I/O's `parts`. It reports the first error once the last has ended. */
export function afterParts(parts: number, done: CommandCallback): CommandCallback {
  let firstError: Error | undefined;
  return (error) => {
    firstError ??= error;
    if (--parts === 0) done(firstError);
  };
}

/** Starts all the parts of an I/O. */
function inParts(
  length: number,
  partBytes: number,
  done: CommandCallback,
  start: (at: number, bytes: number, partDone: CommandCallback) => void,
): void {
  const partDone = afterParts(Math.ceil(length / partBytes), done);
  for (let at = 0; at < length; at += partBytes)
    start(at, Math.min(partBytes, length - at), partDone);
}
