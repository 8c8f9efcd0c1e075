/** What the host does for blocks that have metadata, which its callers never see. */

import {
  type BlockFormat,
  checkProtection,
  type Command,
  DataDirection,
  extendedBytesOf,
  generateProtection,
  isMetadataStripped,
  lowDword,
  Prinfo,
  type Protection,
  setProtection,
  statusName,
  withMetadata,
  withoutMetadata,
} from "@nvmeof/nvme";
import { NvmeofError } from "@nvmeof/wire";
import type { NamespaceInfo } from "./identify.js";
import type { CommandCallback } from "./queue-pair.js";

/** How a host uses protection information. The reference tag is always the LBA, as on Linux. */
export interface ProtectionPolicy {
  /** The controller makes the protection information of a write, in place of the host (PRACT). */
  readonly isLeftToController: boolean;
  readonly checksGuard: boolean;
  readonly checksReferenceTag: boolean;
  readonly checksApplicationTag: boolean;
  readonly applicationTag: number;
  readonly applicationMask: number;
}

/** The application tag belongs to whoever wrote a block, so it is not checked unless asked for. */
const END_TO_END: ProtectionPolicy = {
  isLeftToController: false,
  checksGuard: true,
  checksReferenceTag: true,
  checksApplicationTag: false,
  applicationTag: 0x1234,
  applicationMask: 0xffff,
};

/** Turns transfers of data alone into transfers of a namespace's extended blocks. */
export class ExtendedTransfers {
  readonly #format: BlockFormat;
  /** All of a command's protection but its reference tag. */
  readonly #usual: Omit<Protection, "referenceTag">;

  constructor({ format, isMetadataSeparate }: NamespaceInfo, given?: Partial<ProtectionPolicy>) {
    const policy = { ...END_TO_END, ...given };
    const prinfo =
      (policy.isLeftToController || isMetadataSeparate ? Prinfo.action : 0) |
      (policy.checksGuard ? Prinfo.checkGuard : 0) |
      (policy.checksApplicationTag ? Prinfo.checkApplicationTag : 0) |
      (policy.checksReferenceTag && format.protection !== 3 ? Prinfo.checkReferenceTag : 0);
    const { applicationTag, applicationMask } = policy;
    this.#format = format;
    this.#usual = { prinfo, applicationTag, applicationMask };
  }

  /** Fills in `command`, which moves `data`. Returns the buffer and the callback to submit it with. */
  prepare(
    command: Command,
    data: Uint8Array,
    done: CommandCallback,
  ): [Uint8Array, CommandCallback] {
    const format = this.#format;
    const protection = { ...this.#usual, referenceTag: lowDword(command.slba) };
    if (format.protection !== 0) setProtection(command, protection);
    if (isMetadataStripped(format, protection)) return [data, done];

    if (command.direction === DataDirection.toController) {
      const blocks = withMetadata(format, data);
      const isOursToMake = format.protection !== 0 && !(protection.prinfo & Prinfo.action);
      if (isOursToMake) generateProtection(format, blocks, protection);
      return [blocks, done];
    }
    const blocks = new Uint8Array(command.blockCount * extendedBytesOf(format));
    const arrived: CommandCallback = (error, completion) => {
      const failure = error ?? this.#check(command, blocks, protection);
      if (failure) {
        done(failure);
      } else {
        withoutMetadata(format, blocks, data);
        done(undefined, completion);
      }
    };
    return [blocks, arrived];
  }

  /** The controller has made the same checks, so what fails here was damaged after it had. */
  #check({ nsid, slba }: Command, blocks: Uint8Array, protection: Protection): Error | undefined {
    if (this.#format.protection === 0) return undefined;
    const failed = checkProtection(this.#format, blocks, protection);
    if (!failed) return undefined;
    const block = `block ${slba + failed.block} of namespace ${nsid}`;
    const message = `${block} reached the host damaged: ${statusName(failed.status)}`;
    return new NvmeofError("damaged-block", message);
  }
}
