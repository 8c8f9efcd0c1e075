import { ALL_NAMESPACES, IoOpcode } from "@nvmeof/nvme";
import type { CommandTable, Request } from "../request.js";
import { atStore, namespaceOf } from "./access.js";
import { compareBlocks, end, flushBlocks, readBlocks, writeBlocks, zeroBlocks } from "./blocks.js";
import { datasetManagement } from "./dataset-management.js";
import { RESERVATION_COMMANDS } from "./reservations.js";

function read(request: Request): void {
  const namespace = namespaceOf(request);
  if (!namespace || !request.mapData(request.command.blockCount * namespace.blockBytes)) return;
  atStore(request, namespace, undefined, readBlocks);
}

function compare(request: Request): void {
  const namespace = namespaceOf(request);
  if (!namespace) return;
  request.receive(request.command.blockCount * namespace.blockBytes, (data) => {
    const expected = Buffer.from(data);
    atStore(request, namespace, undefined, () =>
      compareBlocks(request, namespace, expected, () => request.succeed()),
    );
  });
}

function write(request: Request): void {
  const namespace = namespaceOf(request);
  if (!namespace) return;
  request.receive(request.command.blockCount * namespace.blockBytes, (data) =>
    atStore(request, namespace, data, writeBlocks),
  );
}

function writeZeroes(request: Request): void {
  const namespace = namespaceOf(request);
  if (namespace) atStore(request, namespace, undefined, zeroBlocks);
}

function flush(request: Request): void {
  if (request.command.nsid === ALL_NAMESPACES) {
    request.activate();
    request.controller.subsystem.flush((status) => end(request, status));
    return;
  }
  const namespace = namespaceOf(request);
  if (namespace)
    atStore(request, namespace, undefined, () => flushBlocks(request, namespace.store));
}

export const IO_COMMANDS: CommandTable = new Map([
  [IoOpcode.flush, flush],
  [IoOpcode.write, write],
  [IoOpcode.read, read],
  [IoOpcode.compare, compare],
  [IoOpcode.writeZeroes, writeZeroes],
  [IoOpcode.datasetManagement, datasetManagement],
  ...RESERVATION_COMMANDS,
]);
