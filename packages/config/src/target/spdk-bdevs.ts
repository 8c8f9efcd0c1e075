import { METADATA_SIZES } from "@nvmeof/controller";
import type { Field } from "./field.js";
import type { FileNamespace } from "./target-file.js";
import { identityIn, type Translation } from "./translation.js";

const MIB = 1024 * 1024;
/** This ends a ring of bdevs that stand on each other. */
const MAX_STACKED = 16;

type Metadata = Pick<FileNamespace, "metadata" | "protection" | "protectionFirst">;

interface Bdev {
  readonly namespace: FileNamespace;
  /** It is apart from the rest, since a target may hide it from its hosts. */
  readonly metadata?: Metadata;
  /** The file or device that holds its data. */
  readonly path?: Field;
  /** It is in a form that only SPDK can read. */
  readonly isForeign?: boolean;
}

/** SPDK saves a bdev before the one that it stands on, so each is made only when it is wanted. */
interface Recipe {
  readonly base: string | undefined;
  readonly make: (base: Bdev | undefined) => Bdev | undefined;
}

/** The block devices that an SPDK file creates, by name and by UUID. */
export class Bdevs {
  readonly #to: Translation;
  readonly #known = new Map<string, Recipe>();
  /** What each part is, by the name of the bdev that was split. */
  readonly #parts = new Map<string, Recipe>();
  #unnamed = 0;

  constructor(to: Translation) {
    this.#to = to;
  }

  /** Returns false for a method that creates none of the kinds that are known here. */
  create(method: string, params: Field): boolean {
    const [, kind, oldKind] = /^(?:bdev_(\w+)_create|construct_(\w+)_bdev)$/.exec(method) ?? [];
    switch (kind ?? oldKind) {
      case "malloc":
        return this.#add(params, this.#inMemory(params, false));
      case "null":
        return this.#add(params, this.#inMemory(params, true));
      case "aio":
      case "uring":
      case "xnvme": {
        const namespace = {
          blockSize: this.#blockSize(params),
          readOnly: params.get("readonly").flag || undefined,
        };
        return this.#add(params, { namespace, path: params.get("filename") });
      }
      case "passthru":
      case "delay":
        return this.#add(params, params.get("base_bdev_name").requiredText);
      case "error": {
        const base = params.get("base_name").requiredText;
        return this.#add(params, base, `EE_${base}`);
      }
      case "split":
        return this.#split(params);
      default:
        return false;
    }
  }

  /** How to serve the one that is named. */
  namespaceFor(name: Field, showsMetadata: boolean): FileNamespace {
    const bdev = this.#find(name.requiredText);
    if (!bdev || bdev.isForeign) this.#to.missDisk(name, `the bdev ${name.requiredText}`);
    return {
      ...bdev?.namespace,
      ...(showsMetadata && bdev?.metadata),
      ...(bdev?.path && this.#to.device(bdev.path)),
    };
  }

  #find(name: string, height = 0): Bdev | undefined {
    const recipe = this.#known.get(name) ?? this.#parts.get(/^(.*)p\d+$/.exec(name)?.[1] ?? "");
    if (!recipe || height > MAX_STACKED) return undefined;
    return recipe.make(recipe.base === undefined ? undefined : this.#find(recipe.base, height + 1));
  }

  /** `source` is the bdev, or the name of one whose data it passes on unchanged. */
  #add(params: Field, source: Bdev | string, name = params.get("name").text): true {
    const { uuid } = identityIn(params);
    const [base, own] = typeof source === "string" ? [source] : [undefined, source];
    const make: Recipe["make"] = (bdev = own) =>
      bdev && { ...bdev, namespace: { ...bdev.namespace, uuid } };
    for (const key of [name ?? `Malloc${this.#unnamed++}`, uuid ?? []].flat()) {
      this.#known.set(key, { base, make });
    }
    return true;
  }

  #inMemory(params: Field, isNull: boolean): Bdev {
    const metadataBytes = params.get("md_size").integer ?? 0;
    const blockSize = this.#blockSize(params, metadataBytes) ?? 512;
    const blocks = params.get("num_blocks").integer;
    if (blocks === undefined) throw params.refusal("num_blocks is missing");
    const metadata = metadataBytes > 0 ? this.#metadata(params, metadataBytes, isNull) : undefined;
    return {
      namespace: { size: blocks * blockSize, blockSize, null: isNull || undefined },
      metadata,
    };
  }

  #metadata(params: Field, bytes: number, isNull: boolean): Metadata | undefined {
    const field = params.get("md_size");
    // On a fabric, metadata can only travel with its block. A saved file leaves this key out.
    params.pass("md_interleave");
    const protection = params.get("dif_type").integer || undefined;
    const protectionFirst = (params.get("dif_is_head_of_md").flag && !!protection) || undefined;
    if (isNull) {
      this.#to.note(field, "a null namespace has no metadata here, so its blocks go without");
      return undefined;
    }
    const metadata = METADATA_SIZES.find((size) => size >= bytes) ?? Math.max(...METADATA_SIZES);
    if (metadata !== bytes)
      this.#to.note(field, `${metadata} bytes of metadata stand in for ${bytes}`);
    const guard = params.get("dif_pi_format");
    if (guard.integer && protection)
      this.#to.note(guard, "a guard of 16 bits stands in for a longer one");
    return { metadata, protection, protectionFirst };
  }

  #blockSize(params: Field, metadataBytes = 0): number | undefined {
    const field = params.get("block_size");
    // 0 asks for the device's own.
    const written = field.integer || undefined;
    if (written === undefined) return undefined;
    // A call gives the size of the data alone, but a saved file adds the metadata to it.
    const given = written % 512 === 0 ? written : written - metadataBytes;
    if (given === 512 || given === 4096) return given;
    const served = given < 4096 ? 512 : 4096;
    this.#to.note(field, `blocks of ${served} bytes stand in for blocks of ${given}`);
    return served;
  }

  #split(params: Field): true {
    const base = params.get("base_bdev").requiredText;
    const count = params.get("split_count").integer || 1;
    const partMib = params.get("split_size_mb").integer;
    const make: Recipe["make"] = (whole) => {
      const { size, blockSize = 512, null: isNull } = whole?.namespace ?? {};
      const unit = Number(blockSize);
      const share = size && Math.floor(Number(size) / unit / count) * unit;
      const namespace = { blockSize, null: isNull, size: partMib ? partMib * MIB : share };
      return {
        namespace,
        metadata: whole?.metadata,
        isForeign: whole?.isForeign ?? size === undefined,
      };
    };
    this.#parts.set(base, { base, make });
    return true;
  }
}
