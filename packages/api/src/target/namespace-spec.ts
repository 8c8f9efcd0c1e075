import { MAX_NSID } from "@nvmeof/controller";
import { UsageError } from "@nvmeof/wire";
import { checkKeys, checkUuid, checkWhole, parseSize } from "../checks.js";
import type { NamespaceOptions } from "./options.js";

export const DEFAULT_NAMESPACE_BYTES = 1024 ** 3;
export const DEFAULT_BLOCK_BYTES = 512;

/** Checked options. For an image, what is undefined comes from the image. */
export interface NamespaceSpec {
  readonly nsid: number;
  readonly file: string | undefined;
  readonly isNull: boolean;
  readonly sizeBytes: number | undefined;
  readonly blockBytes: number | undefined;
  readonly uuid: string | undefined;
}

/** Reads text such as `file=disk.img,size=10g`. */
function parseText(text: string): NamespaceOptions {
  const values = new Map<string, string | undefined>();
  for (const part of text.split(",")) {
    const [key = "", value] = part.split(/=(.*)/s).map((each) => each.trim());
    if (values.has(key)) throw new UsageError(`the namespace "${text}" has ${key} twice`);
    values.set(key, value);
  }
  const keys = ["size", "file", "null", "block-size", "nsid", "uuid"];
  checkKeys("namespace key", Object.fromEntries(values), keys);
  for (const [key, value] of values) {
    if (key === "null" ? value === undefined : value) continue;
    const problem = key === "null" ? "takes no value" : "needs a value";
    throw new UsageError(`in the namespace "${text}", ${key} ${problem}`);
  }
  return {
    size: values.get("size"),
    file: values.get("file"),
    null: values.has("null"),
    blockSize: values.get("block-size"),
    nsid: values.has("nsid") ? Number(values.get("nsid")) : undefined,
    uuid: values.get("uuid"),
  };
}

function check(options: NamespaceOptions, nsid: number): NamespaceSpec {
  checkKeys("namespace option", options, ["size", "file", "null", "blockSize", "nsid", "uuid"]);
  const { size, file, blockSize, uuid } = options;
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
    file,
    isNull: options.null ?? false,
    sizeBytes,
    blockBytes,
    uuid: uuid === undefined ? undefined : checkUuid("uuid", uuid),
  };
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
  const all = given.map((each) => (typeof each === "string" ? parseText(each) : each));
  const taken = new Set<number>();
  for (const { nsid } of all) {
    if (nsid === undefined) continue;
    if (taken.has(nsid)) throw new UsageError(`two namespaces have nsid ${nsid}`);
    taken.add(nsid);
  }
  const nextFree = freeNsids(taken);
  return all.map((options) => check(options, options.nsid ?? nextFree()));
}
