import { CommandField, IoOpcode, Prinfo, Status } from "@nvmeof/nvme";
import type { Request } from "../request.js";
import type { ControllerLimits } from "../settings.js";
import { admits, aloneAtStore } from "./access.js";
import { compareBlocks, end, writeBlocksAt } from "./blocks.js";
import { allowsProtection, blocksToWrite, transferBytesOf } from "./protected-blocks.js";

/** Both halves are held at once, so they must fit well within what a transport will fetch. */
export function maxFusedBytes({ maxTransferBytes }: ControllerLimits): number {
  return Math.min(maxTransferBytes, 1024 * 1024);
}

/**
 * Runs a fused pair. It takes the store only once it has the data of both, and then has it alone,
 * so nothing can come between the two. Whichever fails first takes its partner along.
 */
export function compareAndWrite(compare: Request, write: Request): void {
  if (!isSoundPair(compare, write)) return;
  const namespace = compare.controller.namespaces.get(compare.command.nsid);
  if (!admits(compare, namespace) || !admits(write, namespace)) return;
  if (!allowsProtection(compare, namespace, Prinfo.action)) return;
  if (!allowsProtection(write, namespace)) return;
  const { slba, blockCount } = compare.command;
  if (blockCount * namespace.blockBytes > maxFusedBytes(compare.controller.limits)) {
    compare.refuse(Status.atomicWriteUnitExceeded, CommandField.cdw12);
    return;
  }
  const compareBytes = transferBytesOf(compare.command, namespace);
  const writeBytes = transferBytesOf(write.command, namespace);
  if (!compare.mapData(compareBytes) || !write.mapData(writeBytes)) return;

  // Neither may fail while the other's data is on its way.
  let missing = 2;
  const arrived = (): void => {
    if (--missing > 0) return;
    compare.receive(compareBytes, (expected) =>
      write.receive(writeBytes, (data) => run(expected, data)),
    );
  };
  const run = (expected: Uint8Array, data: Uint8Array): void =>
    aloneAtStore(write, namespace, () => {
      const blocks = blocksToWrite(write, namespace, slba, data);
      if (!blocks) return;
      compareBlocks(compare, namespace, expected, () => {
        compare.partner = write.partner = undefined;
        compare.succeed();
        writeBlocksAt(write, namespace, slba, blocks, (status) => end(write, status));
      });
    });
  compare.prefetch(arrived);
  write.prefetch(arrived);
}

/** The only fused operation is a Compare and then a Write of the same blocks. */
function isSoundPair(compare: Request, write: Request): boolean {
  const [first, second] = [compare.command, write.command];
  if (first.opcode !== IoOpcode.compare) {
    compare.refuse(Status.invalidField, CommandField.flags);
  } else if (second.opcode !== IoOpcode.write) {
    write.refuse(Status.invalidField, CommandField.flags);
  } else if (first.nsid !== second.nsid) {
    write.refuse(Status.invalidField, CommandField.nsid);
  } else if (first.slba !== second.slba || first.blockCount !== second.blockCount) {
    write.refuse(Status.invalidField, CommandField.cdw10);
  } else {
    return true;
  }
  return false;
}
