import { NVM_COMMANDS } from "@nvmeof/nvme";
import type { AttachedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { atStore } from "./access.js";
import { compareBlocks, end, flushBlocks, readBlocks, writeBlocks, zeroBlocks } from "./blocks.js";
import { defineCommandSet } from "./command-set.js";
import { datasetManagement } from "./dataset-management.js";
import { acquire, register, release, report } from "./reservations.js";
import { verify } from "./verify.js";

/** The commands of a namespace that is a plain disk. */
export const NVM_COMMAND_SET = defineCommandSet(NVM_COMMANDS, {
  flush: { execute: flush, executeOnAll: flushAll },
  write: { execute: write },
  read: { execute: read },
  compare: { execute: compare },
  writeZeroes: { execute: writeZeroes },
  datasetManagement: { execute: datasetManagement },
  verify: { execute: verify },
  reservationRegister: { execute: register },
  reservationReport: { execute: report },
  reservationAcquire: { execute: acquire },
  reservationRelease: { execute: release },
});

function read(request: Request, namespace: AttachedNamespace): void {
  if (!request.mapData(request.command.blockCount * namespace.blockBytes)) return;
  atStore(request, namespace, undefined, readBlocks);
}

function compare(request: Request, namespace: AttachedNamespace): void {
  request.receive(request.command.blockCount * namespace.blockBytes, (data) => {
    const expected = Buffer.from(data);
    atStore(request, namespace, undefined, () =>
      compareBlocks(request, namespace, expected, () => request.succeed()),
    );
  });
}

function write(request: Request, namespace: AttachedNamespace): void {
  request.receive(request.command.blockCount * namespace.blockBytes, (data) =>
    atStore(request, namespace, data, writeBlocks),
  );
}

function writeZeroes(request: Request, namespace: AttachedNamespace): void {
  atStore(request, namespace, undefined, zeroBlocks);
}

function flush(request: Request, namespace: AttachedNamespace): void {
  atStore(request, namespace, undefined, () => flushBlocks(request, namespace.store));
}

function flushAll(request: Request): void {
  request.activate();
  request.controller.namespaces.flush((status) => end(request, status));
}
