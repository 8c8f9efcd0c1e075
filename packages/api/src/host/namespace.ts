import {
  type CommandCallback,
  NamespaceChannel,
  type NamespaceInfo,
  type Session,
} from "@nvmeof/initiator";
import { UsageError } from "@nvmeof/wire";
import { checkWhole } from "../checks.js";
import { type NamespaceData, namespaceDataOf } from "./identify-json.js";
import { checkUsable, describeNamespace, writeRefusal } from "./write-guard.js";

const MAX_READ_BYTES = 1024 ** 3;

/** A namespace of a connected controller. I/O is split at MDTS, and retried across a reconnect. */
export interface Namespace {
  readonly nsid: number;
  /** Bytes in a block. */
  readonly blockSize: number;
  /** Bytes in all. */
  readonly size: number;
  readonly identify: NamespaceData;
  read(lba: number, blocks: number): Promise<Uint8Array>;
  /** `data` is whole blocks, and must be left alone until the write has settled. */
  write(lba: number, data: Uint8Array): Promise<void>;
  trim(lba: number, blocks: number): Promise<void>;
  flush(): Promise<void>;
}

export interface NamespaceAccess {
  readonly session: Session;
  readonly mayWrite: boolean;
  nextQid(): number;
}

export function namespaceOf(info: NamespaceInfo, access: NamespaceAccess): Namespace {
  const { nsid, blockBytes, sizeBytes } = info;
  const { subnqn } = access.session.controller;
  const maxBlocks = Math.floor(Number.MAX_SAFE_INTEGER / blockBytes);
  // Whether the blocks exist is for the controller to say.
  const offsetOf = (lba: number): number => checkWhole("lba", lba, 0, maxBlocks) * blockBytes;

  const perform = (
    start: (channel: NamespaceChannel, done: CommandCallback) => void,
  ): Promise<void> =>
    new Promise((resolve, reject) => {
      checkUsable(subnqn, info);
      const channel = new NamespaceChannel(access.session, access.nextQid(), info);
      start(channel, (error) => (error ? reject(error) : resolve()));
    });
  const checkMayWrite = (): void => {
    if (access.mayWrite) return;
    throw writeRefusal(`this would change ${describeNamespace(subnqn, info)}`, "pass allowWrites");
  };

  return {
    nsid,
    blockSize: blockBytes,
    size: sizeBytes,
    identify: namespaceDataOf(info),
    async read(lba, blocks) {
      const data = Buffer.alloc(
        checkWhole("blocks", blocks, 1, MAX_READ_BYTES / blockBytes) * blockBytes,
      );
      await perform((channel, done) => channel.read(offsetOf(lba), data, done));
      return data;
    },
    async write(lba, data) {
      checkMayWrite();
      if (!(data instanceof Uint8Array) || data.length === 0 || data.length % blockBytes !== 0) {
        throw new UsageError(`the data must be a Uint8Array of whole ${blockBytes}-byte blocks`);
      }
      await perform((channel, done) => channel.write(offsetOf(lba), data, done));
    },
    async trim(lba, blocks) {
      checkMayWrite();
      const length = checkWhole("blocks", blocks, 1, maxBlocks) * blockBytes;
      await perform((channel, done) => channel.trim(offsetOf(lba), length, done));
    },
    flush: () => perform((channel, done) => channel.flush(done)),
  };
}
