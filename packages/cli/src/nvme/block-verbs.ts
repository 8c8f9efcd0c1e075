import { idNs, type Inspector } from "@nvmeof/host-runtime/inspection";
import {
  DSM_DEALLOCATE,
  DsmRange,
  FORCE_UNIT_ACCESS,
  formatChoiceOf,
  IoOpcode,
  MAX_BLOCKS_PER_COMMAND,
  Prinfo,
  PROTECTION_BYTES,
} from "@nvmeof/nvme";
import { type Task, UsageError } from "@nvmeof/wire";
import { bufferOf, checkNoMetadata, fillFrom, readInput } from "./command-data.js";
import { file, type Given, list, NAMESPACE, optional, toggle, whole, wide } from "./flags.js";
import { transferred } from "./transfer.js";
import { nsidOf, type VerbContext, type Shown, shownLine, verb } from "./verb.js";

const LIMITED_RETRY = 2 ** 31;
const MAX_DSM_RANGES = 256;

const BLOCK_FLAGS = {
  namespaceId: NAMESPACE,
  startBlock: wide("s", "the first block"),
  blockCount: optional(
    "c",
    16,
    "the blocks, counted from zero (default: as many as the data needs)",
  ),
  dataSize: optional("z", 32, "the bytes of data"),
  data: file("d", "the file of the data (default: stdin or stdout)"),
  metadataSize: whole("y", 32, "only 0: on a fabric, metadata is part of the data"),
  prinfo: whole("p", 4, "the Protection Information field: PRACT and PRCHK"),
  refTag: whole("r", 32, "the first block's reference tag"),
  appTag: whole("a", 16, "the application tag"),
  appTagMask: whole("m", 16, "the bits of the application tag to check"),
  limitedRetry: toggle("l", "have the controller try less hard"),
  forceUnitAccess: toggle("f", "go to the medium, and not just to the cache"),
  dirType: whole("T", 4, "the Directive Type"),
  dirSpec: whole("S", 16, "the Directive Specific field"),
  dsm: whole("D", 8, "the Dataset Management hints"),
  showCommand: toggle("V", "print the command"),
  dryRun: toggle("w", "print the command, and do not send it"),
  latency: toggle("t", "print how long it took"),
  force: toggle("", "let read replace a file of another size"),
};
type BlockFlags = Given<typeof BLOCK_FLAGS>;

/** What travels for each block: its data, and its metadata unless the controller makes all of that. */
function* bytesPerBlock(inspector: Inspector, nsid: number, prinfo: number): Task<number> {
  const { data } = yield* idNs(inspector, nsid);
  const { index, isExtended, protection } = formatChoiceOf(data);
  const format = data.lbafs[index];
  if (!format || data.nsze === 0n) {
    throw new UsageError(`${inspector.identity.subnqn} has no namespace ${nsid} for this host`);
  }
  const isStripped = protection > 0 && prinfo & Prinfo.action && format.ms === PROTECTION_BYTES;
  return 2 ** format.ds + (isExtended && !isStripped ? format.ms : 0);
}

/** The data to write. With no size given it is all of the input, which must then fit one command. */
function* inputOf(
  { data: path }: BlockFlags,
  wanted: number | undefined,
  most: number,
): Task<Uint8Array> {
  const input = yield* readInput(path, wanted ?? most + 1);
  const name = path ?? "stdin";
  if (input.length === 0) throw new UsageError(`${name} is empty; to write zeroes, use /dev/zero`);
  if (wanted !== undefined || input.length <= most) return input;
  throw new UsageError(`${name} has more than the ${most} bytes of one command; give --data-size`);
}

function* moveBlocks(name: "read" | "write", flags: BlockFlags, context: VerbContext): Task<Shown> {
  const { inspector, note } = context;
  const { startBlock, blockCount, dataSize, prinfo, refTag, appTag, appTagMask } = flags;
  checkNoMetadata(flags.metadataSize);
  if (dataSize === 0) throw new UsageError("--data-size must be above 0");
  const nsid = yield* nsidOf(flags, context);
  const blockBytes = yield* bytesPerBlock(inspector, nsid, prinfo);
  const counted = blockCount === undefined ? undefined : (blockCount + 1) * blockBytes;
  const wanted = counted === undefined ? dataSize : Math.min(counted, dataSize ?? counted);
  // The input is read this early only if its length is what says how many blocks there are.
  const readData = (): Task<Uint8Array> => inputOf(flags, wanted, inspector.maxTransferBytes);
  const early = name === "write" && wanted === undefined ? yield* readData() : undefined;
  const blocks = Math.ceil((counted ?? dataSize ?? early?.length ?? 1) / blockBytes);
  if (blocks > MAX_BLOCKS_PER_COMMAND) {
    throw new UsageError(`a command moves at most ${MAX_BLOCKS_PER_COMMAND} blocks, not ${blocks}`);
  }
  const data = bufferOf(blocks * blockBytes);
  if (dataSize !== undefined && dataSize !== data.length) {
    note(
      `the size is ${data.length} bytes, to fit ${blocks} × ${blockBytes}; --block-count counts from zero`,
    );
  }
  const control =
    prinfo * 2 ** 26 +
    flags.dirType * 2 ** 20 +
    (flags.forceUnitAccess ? FORCE_UNIT_ACCESS : 0) +
    (flags.limitedRetry ? LIMITED_RETRY : 0);
  const command = {
    ...{ opcode: IoOpcode[name], nsid, data },
    cdw10: Number(BigInt.asUintN(32, startBlock)),
    cdw11: Number(startBlock >> 32n),
    cdw12: control + blocks - 1,
    cdw13: flags.dsm + flags.dirSpec * 0x10000,
    cdw14: refTag,
    cdw15: appTag + appTagMask * 0x10000,
  };
  return yield* transferred(
    inspector,
    {
      ...{ isAdmin: false, command, path: flags.data, isBinary: true },
      *fill() {
        fillFrom(early ?? (yield* readData()), data, note);
      },
      fields: {
        ...{
          opcode: [command.opcode, 2],
          nsid: [nsid, 2],
          flags: [0, 2],
          control: [control >>> 16, 4],
        },
        ...{ nblocks: [blocks - 1, 4], slba: [startBlock, 0], dsmgmt: [command.cdw13, 8] },
        ...{ reftag: [refTag, 0], apptag: [appTag, 4], appmask: [appTagMask, 4] },
      },
      success: () => `${name}: Success`,
      latency: (us) => ` latency: ${name}: ${us} us`,
    },
    flags,
  );
}

export const BLOCK_VERBS = {
  read: verb({
    summary: "read blocks",
    flags: BLOCK_FLAGS,
    run: (flags, context) => moveBlocks("read", flags, context),
  }),
  write: verb({
    summary: "write blocks",
    flags: BLOCK_FLAGS,
    run: (flags, context) => moveBlocks("write", flags, context),
  }),
  dsm: verb({
    summary: "deallocate ranges of blocks, or give hints about them",
    flags: {
      namespaceId: NAMESPACE,
      slbs: list("s", 64, "the first block of each range, with commas between"),
      blocks: list("b", 32, "the blocks in each range"),
      ctxAttrs: list("a", 32, "the context attributes of each range"),
      ad: toggle("d", "deallocate the ranges"),
      idw: toggle("w", "they will be written as one"),
      idr: toggle("r", "they will be read as one"),
      cdw11: whole("c", 32, "dword 11, in place of those three"),
    },
    *run(flags, context) {
      const { slbs, blocks, ctxAttrs, ad, idw, idr } = flags;
      // In a list, nvme-cli takes a missing start as block 0, which a slip would then deallocate.
      const isPaired = slbs.length === blocks.length || (slbs.length === 0 && blocks.length === 1);
      if (
        blocks.length === 0 ||
        blocks.length > MAX_DSM_RANGES ||
        !isPaired ||
        ctxAttrs.length > blocks.length
      ) {
        throw new UsageError(
          `give --slbs and --blocks a number each for every range, of 1 to ${MAX_DSM_RANGES}`,
        );
      }
      const ranges = blocks.map((count, index) =>
        DsmRange.encode({
          slba: slbs[index],
          blocks: Number(count),
          attributes: Number(ctxAttrs[index] ?? 0),
        }),
      );
      yield* context.inspector.io({
        opcode: IoOpcode.datasetManagement,
        nsid: yield* nsidOf(flags, context),
        cdw10: ranges.length - 1,
        cdw11: flags.cdw11 || (ad ? DSM_DEALLOCATE : 0) | (idw ? 2 : 0) | (idr ? 1 : 0),
        data: Buffer.concat(ranges),
      });
      return shownLine("NVMe DSM: success");
    },
  }),
};
