/** A write that a check of a transport sends in its own way. */

import { type Command, inCapsuleBytesOf, IoOpcode } from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import { blocksWithin, BorrowedBlocks } from "../borrowed-blocks.js";
import { openDisk, unwritable } from "../disk.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";
import type { ProbeQueue } from "../probe-queue.js";

/** However much IOCCSZ promises, no more is tried. */
const MAX_IN_CAPSULE_BYTES = 1024 * 1024;

export interface TrialWrite {
  /** The last that its controller has opened. */
  readonly queue: ProbeQueue;
  readonly command: Command;
  readonly data: Uint8Array;
  /** Reads the blocks through another controller, and expects `data`. */
  expectStored(sent: string): Task<void>;
}

/** Borrows blocks, which are put back when the check ends, and makes new contents for them. */
export function* prepareWrite(
  probe: Probe,
  controller: ProbeController,
  maxBytes: number,
): Task<TrialWrite> {
  const disk = yield* openDisk(probe, controller, unwritable);
  const blocks = yield* BorrowedBlocks.borrow(probe, disk, blocksWithin(disk, maxBytes));
  const data = blocks.noise(0, blocks.count);
  return {
    queue: disk.queue,
    command: disk.command(IoOpcode.write, blocks.slba, blocks.count),
    data,
    *expectStored(sent) {
      blocks.note(0, data);
      const witness = yield* disk.through(yield* probe.controller());
      yield* blocks.expectContents({ sent }, "what was written", { disk: witness });
    },
  };
}

/** A write that fills a capsule as far as whole blocks can. Skips the check if none fits. */
export function* prepareFullCapsule(probe: Probe, controller: ProbeController): Task<TrialWrite> {
  const { ioccsz, icdoff } = controller.identity;
  if (icdoff !== 0) probe.skip("the controller has an ICDOFF, which hosts do not support");
  const roomBytes = Math.min(inCapsuleBytesOf(controller.identity), MAX_IN_CAPSULE_BYTES);
  const write = yield* prepareWrite(probe, controller, roomBytes);
  if (write.data.length > roomBytes)
    probe.skip(`with IOCCSZ ${ioccsz}, no block fits in a capsule`);
  return write;
}

/** Our own host puts in the capsule whatever fits there. */
export function* checkFullCapsule(probe: Probe): Task<void> {
  const write = yield* prepareFullCapsule(probe, yield* probe.controller());
  yield* write.queue.execute(write.command, write.data);
  yield* write.expectStored(`a Write with ${write.data.length} bytes in its capsule`);
}
