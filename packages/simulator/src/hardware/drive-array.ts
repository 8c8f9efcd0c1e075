import { afterParts } from "@nvmeof/initiator";
import type { Scenario } from "../scenario.js";
import type { World } from "../world.js";
import { figuresOf } from "./drive-figures.js";
import { Drive } from "./drive.js";

export const STRIPE_BYTES = 128 * 1024;

/** An `erase` changes blocks without moving data, as a trim does. */
export type Access = "read" | "write" | "erase" | "flush";

/** A machine's drives, striped together. */
export class DriveArray {
  readonly #drives: Drive[];

  /** Undefined for the `none` drive. */
  static of(world: World, ssd: Scenario["ssd"], owner: string): DriveArray | undefined {
    if (ssd.profile === "none") return undefined;
    const figures = figuresOf(ssd);
    return new DriveArray(
      Array.from(
        { length: ssd.count },
        () => new Drive(world, figures, ssd, { name: owner, owner }),
      ),
    );
  }

  private constructor(drives: Drive[]) {
    this.#drives = drives;
  }

  /** `place` tells apart the namespaces that share the drives, and each starts on another. */
  access(kind: Access, place: number, offset: number, length: number, done: () => void): void {
    const count = this.#drives.length;
    const first = Math.floor(offset / STRIPE_BYTES);
    if (kind === "erase" || kind === "flush") {
      this.#drives[(place + first) % count]!.note(done);
      return;
    }
    const end = Math.ceil((offset + length) / STRIPE_BYTES);
    const partDone = end - first === 1 ? done : afterParts(end - first, done);
    for (let stripe = first; stripe < end; stripe++) {
      const from = Math.max(offset, stripe * STRIPE_BYTES);
      const bytes = Math.min(offset + length, (stripe + 1) * STRIPE_BYTES) - from;
      const drive = this.#drives[(place + stripe) % count]!;
      const onDrive = Math.floor(stripe / count) * STRIPE_BYTES + from - stripe * STRIPE_BYTES;
      if (kind === "read") drive.read(place, onDrive, bytes, partDone);
      else drive.write(place, onDrive, bytes, partDone);
    }
  }
}
