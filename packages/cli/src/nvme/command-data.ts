/** Where a command's data comes from. */

import { createReadStream } from "node:fs";
import { MAX_DATA_BYTES } from "@nvmeof/host-runtime/inspection";
import { awaited, plainCause } from "@nvmeof/live";
import { type Task, UsageError } from "@nvmeof/wire";

export function bufferOf(bytes: number, fill = 0): Uint8Array {
  if (bytes <= MAX_DATA_BYTES) return Buffer.alloc(bytes, fill);
  throw new UsageError(`a command moves at most ${MAX_DATA_BYTES} bytes, not ${bytes}`);
}

export function checkNoMetadata(bytes: number): void {
  if (bytes === 0) return;
  throw new UsageError(
    "NVMe over Fabrics has no separate buffer for metadata; it travels in the data, after each block",
  );
}

/** Without a length no data would move, and the command would go out as if no file were named. */
export function checkFileHasLength(path: string | undefined, bytes: number): void {
  if (path === undefined || bytes > 0) return;
  throw new UsageError(`give --data-len, to say how many bytes of ${path} are the command's`);
}

/** Puts `input` at the start of a command's buffer, and says so if that leaves some over. */
export function fillFrom(input: Uint8Array, data: Uint8Array, note: (note: string) => void): void {
  data.set(input);
  const rest = data.subarray(input.length);
  if (rest.length === 0) return;
  const filler = rest[0] === 0 ? "zeroes fill" : "--prefill fills";
  note(`${filler} the ${rest.length} bytes after the data`);
}

/** The first `most` bytes of a file, or of stdin. Keep Alive goes on while a pipe is slow. */
export function readInput(path: string | undefined, most: number): Task<Uint8Array> {
  if (path === undefined && process.stdin.isTTY) {
    throw new UsageError("this command sends data; name a file that has it, or pipe it in");
  }
  const read = async (): Promise<Uint8Array> => {
    const chunks: Buffer[] = [];
    let length = 0;
    try {
      for await (const chunk of path === undefined ? process.stdin : createReadStream(path)) {
        chunks.push(chunk as Buffer);
        if ((length += (chunk as Buffer).length) >= most) break;
      }
    } catch (error) {
      throw new UsageError(`cannot read ${path ?? "stdin"}: ${plainCause(error)}`);
    }
    return Buffer.concat(chunks, Math.min(length, most));
  };
  return awaited(read());
}
