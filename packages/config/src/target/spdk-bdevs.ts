import type { Field } from "./field.js";
import type { FileNamespace } from "./target-file.js";
import { identityIn, type Translation } from "./translation.js";

const MIB = 1024 * 1024;
/** This ends a ring of bdevs that stand on each other. */
const MAX_STACKED = 16;

interface Bdev {
  readonly namespace: FileNamespace;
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
  namespaceFor(name: Field): FileNamespace {
    const bdev = this.#find(name.requiredText);
    if (!bdev || bdev.isForeign) this.#to.missDisk(name, `the bdev ${name.requiredText}`);
    return { ...bdev?.namespace, ...(bdev?.path && this.#to.device(bdev.path)) };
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
    const blockSize = this.#blockSize(params) ?? 512;
    const blocks = params.get("num_blocks").integer;
    if (blocks === undefined) throw params.refusal("num_blocks is missing");
    return { namespace: { size: blocks * blockSize, blockSize, null: isNull || undefined } };
  }

  #blockSize(params: Field): number | undefined {
    const field = params.get("block_size");
    // 0 asks for the device's own.
    const given = field.integer || undefined;
    if (given === undefined || given === 512 || given === 4096) return given;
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
      return { namespace, isForeign: whole?.isForeign ?? size === undefined };
    };
    this.#parts.set(base, { base, make });
    return true;
  }
}
