import { once } from "node:events";
import type { FileHandle } from "node:fs/promises";
import { createServer } from "node:net";
import type { Log } from "@nvmeof/wire";
import { flock, type LockKind, type LockOutcome } from "../flock.js";
import { errorCode } from "../system-error.js";

/** Some versions of Node pad an abstract name to this length and some do not, so it is filled. */
const ABSTRACT_NAME_BYTES = 108;

export interface ImageLock {
  /** To be called once the file is closed. */
  release(): void;
}

/**
 * Takes an open image, or returns undefined if another target has it. Both locks belong to the
 * file and not to its path, and live in the kernel, so they end with the process. A named socket
 * needs only Node, but is unseen from another container and cannot be shared. flock does both,
 * but needs the optional koffi.
 */
export async function lockImage(
  file: FileHandle,
  kind: LockKind,
  log: Log,
): Promise<ImageLock | undefined> {
  const { dev, ino } = await file.stat({ bigint: true });
  const server = createServer((socket) => socket.destroy()).unref();
  const release = (): void => void server.close();

  const name = kernelNameFor(`nvmeof-image-${dev}-${ino}`);
  const byName: LockOutcome =
    name === undefined
      ? "unsupported"
      : await once(server.listen({ path: name, exclusive: true }), "listening").then(
          () => "held",
          (error: unknown) => (errorCode(error) === "EADDRINUSE" ? "busy" : "unsupported"),
        );
  if (byName === "busy") return undefined;
  const byFlock = flock(file.fd, kind);
  if (byFlock === "busy" || kind === "shared") release();
  if (byFlock === "busy") return undefined;
  if (byName !== "held" && byFlock !== "held") {
    log.warn({}, "images cannot be locked here: take care that no other target opens this one");
  }
  return { release };
}

/** A socket's name that is no file, on the systems that have such names. */
function kernelNameFor(key: string): string | undefined {
  if (process.platform === "linux") return `\0${key}`.padEnd(ABSTRACT_NAME_BYTES, ".");
  return process.platform === "win32" ? `\\\\.\\pipe\\${key}` : undefined;
}
