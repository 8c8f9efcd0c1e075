import { type AnaLog, anaLogBytes, decodeAnaLog, type IdentifyController } from "@nvmeof/nvme";
import { NvmeofError, type Task } from "@nvmeof/wire";

const MAX_ANA_LOG_BYTES = 4 * 1024 * 1024;

/** In one command if that holds it, as Linux's target takes no offset into this log. */
export function* readAnaLog(
  { nanagrpid, mnan, nn, subnqn }: IdentifyController,
  maxTransferBytes: number,
  readPart: (into: Uint8Array, offset: number) => Task<void>,
): Task<AnaLog & { readonly bytes: Uint8Array }> {
  const bytes = new Uint8Array(Math.min(anaLogBytes(nanagrpid, mnan || nn), MAX_ANA_LOG_BYTES));
  for (let at = 0; at < bytes.length; at += maxTransferBytes) {
    yield* readPart(bytes.subarray(at, at + maxTransferBytes), at);
    const log = decodeAnaLog(bytes.subarray(0, at + maxTransferBytes));
    if (!log) continue;
    const nsids = log.groups.reduce((sum, group) => sum + group.nsids.length, 0);
    return { ...log, bytes: bytes.subarray(0, anaLogBytes(log.groups.length, nsids)) };
  }
  throw new NvmeofError("protocol", `the ANA log of ${subnqn} overruns its length`);
}
