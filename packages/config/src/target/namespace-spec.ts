import {
  type HostKey,
  MAX_ANA_GROUP,
  MAX_NSID,
  type NamespaceHostSettings,
  type Zoning,
} from "@nvmeof/controller";
import { bytesToUuid, uuidToBytes } from "@nvmeof/wire";
import { z } from "zod";
import { bytesIn } from "../checks.js";
import {
  flag,
  type Given,
  keyed,
  type Kind,
  listOf,
  orNull,
  size,
  text,
  uuid,
  whole,
} from "../schema/kinds.js";
import { checking, Mistake } from "../schema/mistake.js";
import { textOr } from "../schema/text-form.js";
import { metadata, metadataOf, type MetadataSpec, protection } from "./metadata-spec.js";
import {
  hostSettingsOf,
  type NamespaceHostsOptions,
  namespaceHostsSchema,
} from "./namespace-hosts.js";
import { zoneSchema, zoningOf } from "./zone-spec.js";

export const DEFAULT_NAMESPACE_BYTES = 1024 ** 3;
export const DEFAULT_BLOCK_BYTES = 512;

const DEFAULT_CACHE_BYTES = 64 * 1024 ** 2;
const SMALLEST_CACHE_BYTES = 4096;
const LARGEST_CACHE_BYTES = 1024 ** 3;
const CACHE = "must be true, false, or a size from 4k to 1g";

/** Undefined for no cache. */
function cacheBytesOf(given: boolean | number | string): number | undefined {
  if (typeof given !== "boolean") return bytesIn(given);
  return given ? DEFAULT_CACHE_BYTES : undefined;
}

const volatileCache: Kind<number | undefined, boolean | number | string> = z
  .union([z.boolean(), z.number(), z.string()], CACHE)
  .refine((given) => {
    const bytes = cacheBytesOf(given) ?? DEFAULT_CACHE_BYTES;
    return Number.isInteger(bytes) && bytes >= SMALLEST_CACHE_BYTES && bytes <= LARGEST_CACHE_BYTES;
  }, CACHE)
  .transform(cacheBytesOf);

const digitsOf = (nguid: string): string => nguid.replaceAll("-", "");

export const namespaceSchema = keyed("namespace option", {
  /** Such as `512m`; 1 GiB unless given. An image is created or extended to this, and never cut. */
  size: size.optional(),
  /** A raw image to keep the data in, in place of memory. */
  file: text.optional(),
  /** Keep no data at all. */
  null: orNull(flag),
  /** 512, the default, or 4096. */
  blockSize: size
    .refine((bytes) => bytes === 512 || bytes === 4096, "must be 512 or 4096")
    .optional(),
  /** The bytes of metadata that go with each block of a memory namespace: 8, 16 or 64. */
  metadata: orNull(metadata),
  /** The type of protection information in that metadata: 1, 2 or 3. */
  protection: orNull(protection),
  /** The protection information is the metadata's first 8 bytes, and not its last. */
  protectionFirst: orNull(flag),
  /** The number that hosts know it by. The lowest that is free unless given. */
  nsid: orNull(whole(1, MAX_NSID)),
  /** Random, or an image's own, unless given. */
  uuid: uuid.optional(),
  /** Its globally unique identifier: 32 hex digits, with or without dashes. The UUID's unless given. */
  nguid: text
    .refine(
      (given) => /^(?!0+$)[0-9a-f]{32}$/i.test(digitsOf(given)),
      "must be 32 hex digits that are not all zero",
    )
    .transform((given) => bytesToUuid(uuidToBytes(digitsOf(given))))
    .optional(),
  /** The ANA group whose state it shares on each path. */
  anaGroup: whole(1, MAX_ANA_GROUP).default(1),
  /** Hosts see it as write protected. */
  readOnly: orNull(flag),
  /** It starts as if a host had write protected it, which a host can therefore undo. */
  writeProtected: orNull(flag),
  /** Jobs may overwrite it without `allowWrites`. Memory and null are scratch unless told. */
  scratch: orNull(flag),
  /** A `power-loss` fault can lose what was not flushed. The cache holds 64 MiB, or the size given. */
  volatileCache: orNull(volatileCache),
  ...namespaceHostsSchema.shape,
  ...zoneSchema.shape,
});

export interface NamespaceOptions
  extends NamespaceHostsOptions, Given<typeof zoneSchema>, Given<typeof namespaceSchema> {}

/** What holds a namespace's bytes. */
export type StoreKind = "memory" | "null" | "file";

/** Checked options. For an image, what is undefined comes from the image. */
export interface NamespaceSpec extends MetadataSpec {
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
  readonly isProtectedByHost?: boolean;
  readonly isScratch?: boolean;
  /** The size of its volatile cache, if it has one. */
  readonly cacheBytes?: number;
  readonly hostSettings?: NamespaceHostSettings;
  readonly creator?: HostKey;
  readonly zoning?: Zoning;
}

/** A namespace that may still have to be given a free NSID. */
export type NewNamespace = Omit<NamespaceSpec, "nsid"> & { readonly nsid: number | undefined };

export function newNamespaceOf(options: z.output<typeof namespaceSchema>): NewNamespace {
  const { nsid, size: sizeBytes, file, blockSize: blockBytes, uuid, nguid, anaGroup } = options;
  if (file !== undefined && options.null) {
    throw new Mistake("a namespace is either a file or null, not both");
  }
  const { volatileCache: cacheBytes } = options;
  if (cacheBytes !== undefined && options.null) {
    const problem = "a null namespace keeps no data, so a volatile cache would have none to lose";
    throw new Mistake(`${problem}; use memory or an image`, ["volatileCache"]);
  }
  const unit = blockBytes ?? DEFAULT_BLOCK_BYTES;
  if (sizeBytes !== undefined && (sizeBytes === 0 || sizeBytes % unit !== 0)) {
    const problem = `a size of ${sizeBytes} bytes is not one or more ${unit}-byte blocks`;
    throw new Mistake(problem, ["size"]);
  }
  const store = file !== undefined ? "file" : options.null ? "null" : "memory";
  const { readOnly = false, scratch: isScratch = file === undefined } = options;
  const zoning = zoningOf(options, {
    store,
    sizeBytes: sizeBytes ?? DEFAULT_NAMESPACE_BYTES,
    hasCache: cacheBytes !== undefined,
  });
  return {
    ...{ nsid, store, file, sizeBytes, blockBytes, uuid, nguid },
    ...{ anaGroup, readOnly, isScratch, cacheBytes, zoning },
    isProtectedByHost: options.writeProtected,
    ...metadataOf(options, store, unit),
    ...{ hostSettings: hostSettingsOf(options), creator: options.createdBy },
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

/** One subsystem's namespaces. Those with no NSID take the lowest that are free. */
export const namespaces: Kind<NamespaceSpec[], readonly (NamespaceOptions | string)[]> = listOf(
  textOr("namespace", namespaceSchema.transform(checking(newNamespaceOf))),
).transform(checking(numbered));

function numbered(all: readonly NewNamespace[]): NamespaceSpec[] {
  const taken = new Set<number>();
  for (const [index, { nsid }] of all.entries()) {
    if (nsid === undefined) continue;
    if (taken.has(nsid)) throw new Mistake(`two namespaces have nsid ${nsid}`, [index, "nsid"]);
    taken.add(nsid);
  }
  const nextFree = freeNsids(taken);
  return all.map((each) => ({ ...each, nsid: each.nsid ?? nextFree() }));
}
