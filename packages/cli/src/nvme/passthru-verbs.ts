import { commandTitle } from "@nvmeof/host-runtime/inspection";
import { hexDigits } from "@nvmeof/report/nvme";
import { UsageError } from "@nvmeof/wire";
import {
  bufferOf,
  checkFileHasLength,
  checkNoMetadata,
  fillFrom,
  readInput,
} from "./command-data.js";
import { file, type Flag, optional, RAW_BINARY, toggle, whole } from "./flags.js";
import { transferred } from "./transfer.js";
import { type Verb, verb } from "./verb.js";

const dword = (short: string, number: number): Flag<number> => whole(short, 32, `dword ${number}`);

const PASSTHRU_FLAGS = {
  opcode: optional("O", 8, "the opcode, whose two low bits say which way the data goes"),
  namespaceId: whole("n", 32, "the NSID"),
  ...{ cdw2: dword("2", 2), cdw3: dword("3", 3), cdw10: dword("4", 10), cdw11: dword("5", 11) },
  ...{ cdw12: dword("6", 12), cdw13: dword("7", 13), cdw14: dword("8", 14), cdw15: dword("9", 15) },
  dataLen: whole("l", 32, "the bytes of data"),
  inputFile: file("i", "the file of the data, in either direction (default: stdin or stdout)"),
  prefill: whole("p", 8, "the byte with which the buffer starts out"),
  read: toggle("r", "data comes from the controller, as the opcode must say too"),
  write: toggle("w", "data goes to the controller, as the opcode must say too"),
  flags: whole("f", 8, "only 0, as on Linux"),
  rsvd: whole("R", 16, "ignored, as on Linux"),
  metadataLen: whole("m", 32, "only 0: on a fabric, metadata is part of the data"),
  rawBinary: RAW_BINARY,
  showCommand: toggle("s", "print the command"),
  dryRun: toggle("d", "print the command, and do not send it"),
  latency: toggle("T", "print how long it took"),
  force: toggle("", "let the data that is read replace a file of another size"),
};

function passthru(isAdmin: boolean): Verb {
  return verb({
    summary: `send any ${isAdmin ? "admin" : "I/O"} command`,
    flags: PASSTHRU_FLAGS,
    *run(flags, { inspector, note }) {
      const { opcode, namespaceId: nsid, dataLen, inputFile: path, cdw2, cdw3 } = flags;
      if (opcode === undefined) throw new UsageError("give --opcode, such as -O 0x06");
      if (flags.flags !== 0)
        throw new UsageError("--flags must be 0; the library can fuse commands");
      checkNoMetadata(flags.metadataLen);
      checkFileHasLength(path, dataLen);
      // With the direction mistaken, a file that was meant to be sent would be written over.
      if (dataLen > 0 && flags.read !== flags.write && (opcode & 3) === (flags.read ? 1 : 2)) {
        const [does, flag] = flags.read ? ["sends", "--read"] : ["fetches", "--write"];
        throw new UsageError(
          `opcode 0x${hexDigits(opcode, 2)} ${does} data, so it cannot go with ${flag}`,
        );
      }
      const { cdw10, cdw11, cdw12, cdw13, cdw14, cdw15 } = flags;
      const dwords = { cdw10, cdw11, cdw12, cdw13, cdw14, cdw15 };
      const data = dataLen > 0 ? bufferOf(dataLen, flags.prefill) : undefined;
      const listed = { nsid, cdw2, cdw3, data_len: dataLen, metadata_len: 0, ...dwords };
      const title = `${isAdmin ? "Admin" : "IO"} Command ${commandTitle(isAdmin, opcode) ?? "Vendor Specific"}`;
      return yield* transferred(
        inspector,
        {
          ...{ isAdmin, path, isBinary: flags.rawBinary },
          command: { opcode, nsid, cdw2, cdw3, ...dwords, data },
          *fill() {
            fillFrom(yield* readInput(path, dataLen), data!, note);
          },
          fields: {
            ...{ opcode: [opcode, 2], flags: [0, 2], rsvd1: [flags.rsvd, 4] },
            ...Object.fromEntries(
              Object.entries(listed).map(([name, value]) => [name, [value, 8]]),
            ),
          },
          success: (dw0) => `${title} is Success and result: 0x${hexDigits(dw0, 8)}`,
          latency: (us) => `${title} latency: ${us} us`,
        },
        flags,
      );
    },
  });
}

export const PASSTHRU_VERBS = { "admin-passthru": passthru(true), "io-passthru": passthru(false) };
