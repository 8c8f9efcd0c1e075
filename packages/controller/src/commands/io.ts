import {
  ALL_NAMESPACES,
  type Command,
  CommandField,
  CommandFlags,
  DSM_DEALLOCATE,
  DsmRange,
  FORCE_UNIT_ACCESS,
  IoOpcode,
  Status,
  type StatusCallback,
  type Store,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import { containsBlocks, type Namespace } from "../namespace.js";
import type { CommandTable, Request } from "../request.js";

const MAX_DSM_RANGES = 256;

function read(request: Request): void {
  const namespace = namespaceWithRange(request);
  if (!namespace || !request.mapData(request.command.blockCount * namespace.blockBytes)) return;
  readBlocks(request, namespace, (payload) => request.succeedWith(payload));
}

function compare(request: Request): void {
  const namespace = namespaceWithRange(request);
  if (!namespace) return;
  request.receive(request.command.blockCount * namespace.blockBytes, (data) => {
    const expected = Buffer.from(data);
    readBlocks(request, namespace, (payload) => {
      const matches = expected.equals(Buffer.concat(payload.chunks));
      payload.release();
      if (matches) request.succeed();
      else request.refuse(Status.compareFailure);
    });
  });
}

function write(request: Request): void {
  const namespace = namespaceWithRange(request);
  if (!namespace) return;
  const { command, controller } = request;
  const { store, blockBytes } = namespace;
  request.receive(command.blockCount * blockBytes, (data) => {
    controller.subsystem.usage.writeCommands++;
    controller.subsystem.usage.bytesWritten += data.length;
    request.activate();
    store.write(command.slba * blockBytes, data, (status) => endChange(request, store, status));
  });
}

function writeZeroes(request: Request): void {
  const namespace = namespaceWithRange(request);
  if (!namespace) return;
  const { slba, blockCount } = request.command;
  const { store, blockBytes } = namespace;
  request.activate();
  store.writeZeroes(slba * blockBytes, blockCount * blockBytes, (status) =>
    endChange(request, store, status),
  );
}

function flush(request: Request): void {
  const isForAll = request.command.nsid === ALL_NAMESPACES;
  const flushable = isForAll ? request.controller.subsystem : namespaceOf(request)?.store;
  if (!flushable) return;
  request.activate();
  flushable.flush((status) => end(request, status));
}

function datasetManagement(request: Request): void {
  const namespace = namespaceOf(request);
  if (!namespace) return;
  const { cdw10, cdw11 } = request.command;
  const { store, blockBytes } = namespace;
  const count = (cdw10 & 0xff) + 1;
  request.receive(rangeListBytes(request.command, count), (data) => {
    const ranges = Array.from({ length: count }, (_, i) => DsmRange.decode(data, i * DsmRange.size))
      .map(({ slba, blocks }) => ({ slba: Number(slba), blocks }))
      .filter(({ blocks }) => blocks > 0);
    if (!ranges.every(({ slba, blocks }) => containsBlocks(namespace, slba, blocks))) {
      request.refuse(Status.lbaOutOfRange);
      return;
    }
    const next: StatusCallback = (status) => {
      // The other attributes are hints about access, which no store here has a use for.
      const range = cdw11 & DSM_DEALLOCATE ? ranges.shift() : undefined;
      // Once the queue has gone, its host may be writing to these blocks through another.
      if (!range || status !== Status.success || !request.queue.isOpen) end(request, status);
      else store.deallocate(range.slba * blockBytes, range.blocks * blockBytes, next);
    };
    request.activate();
    next(Status.success);
  });
}

/** The list may be longer than its ranges: Linux always sends room for as many as there can be. */
function rangeListBytes({ flags, sglLength }: Command, count: number): number {
  const offered = (flags & CommandFlags.psdtMask) === CommandFlags.psdtSgl ? sglLength : 0;
  return Math.max(count * DsmRange.size, Math.min(offered, MAX_DSM_RANGES * DsmRange.size));
}

function namespaceOf(request: Request): Namespace | undefined {
  const namespace = request.controller.subsystem.namespaces.get(request.command.nsid);
  if (!namespace) request.refuse(Status.invalidNamespace, CommandField.nsid);
  return namespace;
}

function namespaceWithRange(request: Request): Namespace | undefined {
  const namespace = namespaceOf(request);
  const { slba, blockCount } = request.command;
  if (!namespace || containsBlocks(namespace, slba, blockCount)) return namespace;
  request.refuse(Status.lbaOutOfRange, CommandField.cdw10);
  return undefined;
}

function readBlocks(request: Request, namespace: Namespace, use: (payload: Payload) => void): void {
  const { command, controller } = request;
  const { store, blockBytes } = namespace;
  const length = command.blockCount * blockBytes;
  const fetch = (): void => {
    store.read(command.slba * blockBytes, length, (status, payload) => {
      if (payload) use(payload);
      else end(request, status);
    });
  };
  controller.subsystem.usage.readCommands++;
  controller.subsystem.usage.bytesRead += length;
  request.activate();
  if (command.cdw12 & FORCE_UNIT_ACCESS) {
    store.flush((status) => (status === Status.success ? fetch() : end(request, status)));
  } else {
    fetch();
  }
}

/** With FUA, or with the write cache off, a change reaches the medium before it completes. */
function endChange(request: Request, store: Store, status: number): void {
  const { command, controller } = request;
  const mustPersist = command.cdw12 & FORCE_UNIT_ACCESS || !controller.features.writeCacheEnabled;
  if (mustPersist && status === Status.success) store.flush((flushed) => end(request, flushed));
  else end(request, status);
}

function end(request: Request, status: number): void {
  if (status === Status.success) {
    request.succeed();
    return;
  }
  if (status === Status.writeFault || status === Status.unrecoveredReadError) {
    request.controller.subsystem.usage.mediaErrors++;
  }
  request.refuse(status);
}

export const IO_COMMANDS: CommandTable = new Map([
  [IoOpcode.flush, flush],
  [IoOpcode.write, write],
  [IoOpcode.read, read],
  [IoOpcode.compare, compare],
  [IoOpcode.writeZeroes, writeZeroes],
  [IoOpcode.datasetManagement, datasetManagement],
]);

export const OPCODES_THAT_CHANGE_BLOCKS = [
  IoOpcode.write,
  IoOpcode.writeZeroes,
  IoOpcode.datasetManagement,
];
