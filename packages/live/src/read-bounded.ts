import { closeSync, openSync, readSync } from "node:fs";
import { plainCause } from "./system-error.js";

/** Reads no more than `maxBytes` + 1, so that even an endless file is seen to be too long. */
export function readFileBounded(path: string, maxBytes: number): Uint8Array {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    const bytes = new Uint8Array(maxBytes + 1);
    let length = 0;
    for (let got = 1; got > 0 && length < bytes.length; length += got) {
      got = readSync(descriptor, bytes, length, bytes.length - length, null);
    }
    return bytes.slice(0, length);
  } catch (error) {
    throw new Error(plainCause(error), { cause: error });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
