import { DEFAULT_LIMITS } from "@nvmeof/controller";
import { blockCommand, type Command, CopyRange, FORCE_UNIT_ACCESS, IoOpcode } from "@nvmeof/nvme";
import type { ModelledIo } from "@nvmeof/target-runtime";
import { BLOCK_BYTES } from "../simulation.js";
import { modelledOffsetOf, OPEN_NSID } from "./open-simulation.js";

/** The longest Copy that a modelled target takes. The real one may have been given a higher limit. */
const MOST_BYTES = DEFAULT_LIMITS.maxTransferBytes;

/** The Copy commands that do in the model what a real one does, each with its list of sources. */
export function copyCommandsOf(io: ModelledIo): [Command, Uint8Array][] {
  const lbaOf = (offset: number): number => modelledOffsetOf(io.nsid, offset) / BLOCK_BYTES;
  return Array.from({ length: Math.ceil(io.bytes / MOST_BYTES) }, (_, index) => {
    const start = index * MOST_BYTES;
    const ranges: Uint8Array[] = [];
    let at = 0;
    for (const { offset, bytes } of io.sources!) {
      const [from, to] = [Math.max(start - at, 0), Math.min(start + MOST_BYTES - at, bytes)];
      at += bytes;
      if (from >= to) continue;
      const nlb = (to - from) / BLOCK_BYTES - 1;
      ranges.push(CopyRange.encode({ slba: BigInt(lbaOf(offset + from)), nlb }));
    }
    // Copy has its Number of Ranges where other commands have their Number of Logical Blocks.
    const command = blockCommand(IoOpcode.copy, OPEN_NSID, lbaOf(io.offset + start), ranges.length);
    if (io.isDurable) command.cdw12 |= FORCE_UNIT_ACCESS;
    return [command, Buffer.concat(ranges)];
  });
}
