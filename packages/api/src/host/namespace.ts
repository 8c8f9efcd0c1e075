import {
  type CommandCallback,
  type Multipath,
  NamespaceChannel,
  type NamespaceRoute,
  type Session,
} from "@nvmeof/initiator";
import { AnaState } from "@nvmeof/nvme";
import { UsageError, wordsFor } from "@nvmeof/wire";
import { checkWhole } from "../checks.js";
import type { AnaStateName } from "../target/options.js";
import { type NamespaceData, namespaceDataOf } from "./identify-json.js";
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

/** A namespace of a subsystem. I/O is split at MDTS, and retried on any path that will serve. */
export interface Namespace {
  readonly nsid: number;
  /** Bytes in a block. */
  readonly blockSize: number;
  /** Bytes in all. It follows a resize. */
  readonly size: number;
  /** The target has said that nobody will miss its data. */
  readonly scratch: boolean;
  readonly identify: NamespaceData;
  /** The paths that lead to it: none, once it has been removed. */
  readonly paths: readonly NamespacePath[];
  read(lba: number, blocks: number): Promise<Uint8Array>;
  /** `data` is whole blocks, and must be left alone until the write has settled. */
  write(lba: number, data: Uint8Array): Promise<void>;
  trim(lba: number, blocks: number): Promise<void>;
  flush(): Promise<void>;
}

export interface NamespaceAccess {
  readonly subsystem: Multipath;
  pathOf(session: Session): Path;
  mayWrite(): boolean;
  nextQid(): number;
}

/** A state that the standard does not have serves no I/O. */
function anaStateName(state: number): AnaStateName {
  return (wordsFor(AnaState, state)?.replace(" ", "-") ?? "inaccessible") as AnaStateName;
}

export function namespaceOf(route: NamespaceRoute, access: NamespaceAccess): Namespace {
  const { nsid, blockBytes } = route.info;
  const { subnqn } = access.subsystem.controller;
  const maxBlocks = Math.floor(Number.MAX_SAFE_INTEGER / blockBytes);
  // Whether the blocks exist is for the controller to say.
  const offsetOf = (lba: number): number => checkWhole("lba", lba, 0, maxBlocks) * blockBytes;

  const perform = (
    start: (channel: NamespaceChannel, done: CommandCallback) => void,
  ): Promise<void> =>
    new Promise((resolve, reject) => {
      checkUsable(subnqn, route.info);
      const channel = new NamespaceChannel(route, access.nextQid(), route.info);
      start(channel, (error) => (error ? reject(error) : resolve()));
    });
  const checkMayWrite = (): void => {
    if (access.mayWrite()) return;
    throw writeRefusal(
      `this would change ${describeNamespace(subnqn, route.info)}`,
      "pass allowWrites",
    );
  };

  return {
    nsid,
    blockSize: blockBytes,
    scratch: route.info.isScratch,
    get size() {
      return route.info.sizeBytes;
    },
    get identify() {
      return namespaceDataOf(route.info);
    },
    get paths() {
      return route.paths.map((session) => ({
        ...access.pathOf(session),
        anaState: anaStateName(session.anaStateOf(nsid)),
      }));
    },
    async read(lba, blocks) {
      checkUsable(subnqn, route.info);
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
