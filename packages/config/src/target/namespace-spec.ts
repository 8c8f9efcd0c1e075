import { MAX_ANA_GROUP, MAX_NSID } from "@nvmeof/controller";
import { bytesToUuid, UsageError, uuidToBytes } from "@nvmeof/wire";
import { checkUuid, checkWhole, parseSize } from "../checks.js";
import type { NamespaceOptions } from "./options.js";
import { optionsOf, type OptionTypes } from "./verb-text.js";

export const DEFAULT_NAMESPACE_BYTES = 1024 ** 3;
export const DEFAULT_BLOCK_BYTES = 512;

/** What holds a namespace's bytes. */
export type StoreKind = "memory" | "null" | "file";

/** Checked options. For an image, what is undefined comes from the image. */
export interface NamespaceSpec {
  readonly nsid: number;
  readonly store: StoreKind;
  readonly file: string | undefined;
  readonly sizeBytes: number | undefined;
  readonly blockBytes: number | undefined;
  readonly uuid: string | undefined;
  /** Written as a UUID is. */
  readonly nguid?: string;
  readonly anaGroup?: number;
  readonly readOnly?: boolean;
  readonly isScratch?: boolean;
}

export const NAMESPACE_OPTION_TYPES: OptionTypes<NamespaceOptions> = {
  size: "text",
  file: "text",
  null: "flag",
  blockSize: "text",
  nsid: "number",
  uuid: "text",
  nguid: "text",
  anaGroup: "number",
  readOnly: "flag",
  scratch: "flag",
};

export function checkNamespace(options: NamespaceOptions, nsid: number): NamespaceSpec {
  const { size, file, blockSize, uuid, nguid, anaGroup = 1 } = options;
  if (file !== undefined && options.null) {
    throw new UsageError("a namespace is either a file or null, not both");
  }
  const blockBytes = blockSize === undefined ? undefined : parseSize("block-size", blockSize);
  if (blockBytes !== undefined && blockBytes !== 512 && blockBytes !== 4096) {
    throw new UsageError(`block-size must be 512 or 4096, not ${blockBytes}`);
  }
  const sizeBytes = size === undefined ? undefined : parseSize("a namespace's size", size);
  const unit = blockBytes ?? DEFAULT_BLOCK_BYTES;
  if (sizeBytes !== undefined && (sizeBytes === 0 || sizeBytes % unit !== 0)) {
    throw new UsageError(`a size of ${sizeBytes} bytes is not one or more ${unit}-byte blocks`);
  }
  return {
    nsid: checkWhole("nsid", nsid, 1, MAX_NSID),
    store: file !== undefined ? "file" : options.null ? "null" : "memory",
    file,
    sizeBytes,
    blockBytes,
    uuid: uuid === undefined ? undefined : checkUuid("uuid", uuid),
    nguid: nguid === undefined ? undefined : checkNguid(nguid),
    anaGroup: checkWhole("ana-group", anaGroup, 1, MAX_ANA_GROUP),
    readOnly: options.readOnly ?? false,
    isScratch: options.scratch ?? file === undefined,
  };
}

function checkNguid(nguid: string): string {
  const digits = typeof nguid === "string" ? nguid.replaceAll("-", "") : "";
  if (/^(?!0+$)[0-9a-f]{32}$/i.test(digits)) return bytesToUuid(uuidToBytes(digits));
  throw new UsageError(`nguid must be 32 hex digits that are not all zero, not "${nguid}"`);
}

/** Returns a function that gives the NSIDs outside `taken`, from the lowest up. */
export function freeNsids(taken: ReadonlySet<number>): () => number {
  let last = 0;
  return () => {
    do last++;
    while (taken.has(last));
    return last;
  };
}

/** Checks one subsystem's namespaces. Those with no NSID take the lowest that are free. */
export function namespaceSpecsOf(given: readonly (NamespaceOptions | string)[]): NamespaceSpec[] {
  const all = given.map((each) => optionsOf("namespace", each, NAMESPACE_OPTION_TYPES));
  const taken = new Set<number>();
  for (const { nsid } of all) {
    if (nsid === undefined) continue;
    if (taken.has(nsid)) throw new UsageError(`two namespaces have nsid ${nsid}`);
    taken.add(nsid);
  }
  const nextFree = freeNsids(taken);
  return all.map((options) => checkNamespace(options, options.nsid ?? nextFree()));
}
