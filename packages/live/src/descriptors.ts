import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { errorCode } from "./system-error.js";

/** Kept from peers, for images, the control socket and the next accept. */
const SPARE_DESCRIPTORS = 8;

export const DESCRIPTOR_HINT = "raise the limit with ulimit -n";

export function isOutOfDescriptors(error: unknown): boolean {
  return errorCode(error) === "EMFILE" || errorCode(error) === "ENFILE";
}

/** Found by trying, since Node closes without a word a connection that has no descriptor. */
export function hasSpareDescriptors(): boolean {
  const opened: number[] = [];
  try {
    while (opened.length < SPARE_DESCRIPTORS) opened.push(openSync(devNull, "r"));
    return true;
  } catch (error) {
    return !isOutOfDescriptors(error);
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}
