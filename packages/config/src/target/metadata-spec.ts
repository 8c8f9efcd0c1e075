/** The options of a namespace that give its blocks metadata and protection information. */

import { fitsFormat, METADATA_SIZES } from "@nvmeof/controller";
import { PROTECTION_BYTES, type ProtectionType } from "@nvmeof/nvme";
import { z } from "zod";
import type { Kind } from "../schema/kinds.js";
import { Mistake } from "../schema/mistake.js";

const zeroOrOneOf = (values: readonly number[], message: string): Kind<number> =>
  z.number(message).refine((given) => given === 0 || values.includes(given), message);

/** In both, 0 says that there is none, as it does in Identify. */
export const metadata = zeroOrOneOf(METADATA_SIZES, "must be 8, 16 or 64");
export const protection = zeroOrOneOf([1, 2, 3], "must be 1, 2 or 3");

interface MetadataOptions {
  readonly size?: number;
  readonly metadata?: number;
  readonly protection?: number;
  readonly protectionFirst?: boolean;
}

/** It is empty for a namespace that has no metadata. */
export interface MetadataSpec {
  readonly metadataBytes?: number;
  readonly protection?: ProtectionType;
  readonly isProtectionFirst?: boolean;
}

const NO_ROOM: Readonly<Record<string, string>> = {
  file: "an image is a raw disk, with no room for metadata or protection information",
  null: "a null namespace keeps no data, and so no metadata or protection information",
};

export function metadataOf(
  options: MetadataOptions,
  store: string,
  blockBytes: number,
): MetadataSpec {
  const { size = 0, protection = 0, protectionFirst: isProtectionFirst = false } = options;
  const metadataBytes = options.metadata ?? (protection > 0 ? PROTECTION_BYTES : 0);
  if (isProtectionFirst && protection === 0) {
    throw new Mistake("there is no protection information to put first; add protection=1, 2 or 3", [
      "protectionFirst",
    ]);
  }
  if (metadataBytes === 0 && protection === 0) return {};
  const key = options.metadata === undefined ? "protection" : "metadata";
  if (store !== "memory") throw new Mistake(`${NO_ROOM[store]!}; use a memory namespace`, [key]);
  if (metadataBytes === 0) {
    throw new Mistake("protection information needs at least 8 bytes of metadata", [key]);
  }
  if (!fitsFormat({ blockBytes, metadataBytes }, size)) {
    throw new Mistake("with its metadata, a namespace may have at most 2^53 bytes", ["size"]);
  }
  return { metadataBytes, protection: protection as ProtectionType, isProtectionFirst };
}
