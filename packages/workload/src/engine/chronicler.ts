import type { Clone } from "../plan.js";
import type { Expectation } from "./data-formats.js";
import type { DiskHistory, RunHistory } from "./history.js";
import { Operation } from "./io.js";
import type { Slot } from "./slot.js";

/** Enters one clone's I/O in the histories of the disks that it shares, and reads them for it. */
export class Chronicler {
  readonly #run: RunHistory;
  /** By device. */
  readonly #disks: readonly (DiskHistory | undefined)[];
  readonly #phaseStart: number;

  /** Undefined for a clone that shares no disk, which then pays nothing. */
  static for(clone: Clone, run: RunHistory): Chronicler | undefined {
    const disks = clone.sharing.map((sharing) => run.of(sharing));
    return disks.some(Boolean) ? new Chronicler(run, disks, run.startOf(clone.phase)) : undefined;
  }

  private constructor(
    run: RunHistory,
    disks: readonly (DiskHistory | undefined)[],
    phaseStart: number,
  ) {
    this.#run = run;
    this.#disks = disks;
    this.#phaseStart = phaseStart;
  }

  /** Call just before a read, write or trim is submitted. */
  begin(slot: Slot): void {
    const disk = this.#disks[slot.device];
    if (slot.operation === Operation.read) {
      slot.oldestTicks = disk?.oldestFor(slot);
    } else {
      slot.tick = this.#run.nextTick();
      disk?.beginChange(slot, slot.tick);
    }
  }

  end(slot: Slot, hasWorked: boolean): void {
    if (slot.operation === Operation.read) return;
    this.#disks[slot.device]?.endChange(slot, slot.tick, hasWorked);
  }

  /**
   * Completes `expected`, for `bytes` of a read that has ended. Returns whether they surely hold a
   * write of this run, in the reader's own format.
   */
  recall(slot: Slot, bytes: number, expected: Expectation): boolean {
    const disk = this.#disks[slot.device];
    if (!disk) return false;
    let wasTrimmed = false;
    expected.oldestTick = Infinity;
    for (
      let offset = expected.offset;
      offset < expected.offset + bytes;
      offset += disk.grainBytes
    ) {
      const oldest = slot.oldestTicks![Math.floor((offset - slot.offset) / disk.grainBytes)]!;
      const lastTrim = disk.lastTrimAt(offset);
      expected.oldestTick = Math.min(expected.oldestTick, oldest);
      wasTrimmed ||= lastTrim >= oldest;
      // As in fio, a block that an earlier phase trimmed is one that nobody wrote.
      expected.mayBeTrimmed ||= lastTrim >= Math.max(oldest, this.#phaseStart);
    }
    return disk.isUniform && !wasTrimmed;
  }
}
