/** Fits a file or a device to what was asked of it. */

import { randomUUID } from "node:crypto";
import { type FileHandle, realpath, rm } from "node:fs/promises";
import { UsageError } from "@nvmeof/wire";
import { describeDevice } from "./block-device.js";
import {
  type Identity,
  IDENTITY_SUFFIX,
  readIdentity,
  uuidOfPath,
  writeIdentity,
} from "./identity-file.js";

export interface ImageRequest {
  readonly path: string;
  readonly uuid?: string;
  readonly blockSize?: number;
  readonly defaultBlockSize: number;
  /** The least that it is to hold, for which it is created or extended. Left out, it must exist. */
  readonly sizeBytes?: number;
  /** Nothing at all is changed, in the image or beside it. */
  readonly readOnly?: boolean;
}

export interface Disk extends Identity {
  readonly sizeBytes: number;
  /** Undefined where nothing may be kept beside the disk. */
  readonly identityPath?: string;
  /** Puts back what preparing it has changed. It never rejects. */
  readonly undo?: () => Promise<unknown>;
}

export const unfit = (path: string, problem: string): Error =>
  new UsageError(`${path} ${problem}`, "bad-file");

export async function prepareDevice(file: FileHandle, request: ImageRequest): Promise<Disk> {
  const { sizeBytes, identifier, ...device } = await describeDevice(await file.stat());
  const { path, blockSize = device.blockSize } = request;
  if ((request.sizeBytes ?? sizeBytes) !== sizeBytes) {
    throw unfit(path, `is a device of ${sizeBytes} bytes; leave out size`);
  }
  if (sizeBytes < blockSize) throw unfit(path, "is a device with nothing in it");
  return { sizeBytes, blockSize, uuid: request.uuid ?? uuidOfPath(path, identifier) };
}

/** `isNew` if the file was created just now. */
export async function prepareFile(
  file: FileHandle,
  request: ImageRequest,
  isNew: boolean,
): Promise<Disk> {
  const { path, readOnly } = request;
  const { size: heldBytes } = await file.stat();
  const realPath = await realpath(path);
  if (realPath.endsWith(IDENTITY_SUFFIX)) throw unfit(path, "is an identity file; name its image");
  const identityPath = realPath + IDENTITY_SUFFIX;
  // An empty image is a new disk, whatever an earlier one of its name left behind.
  const stored = heldBytes > 0 ? await readIdentity(identityPath) : undefined;
  const uuid = request.uuid ?? stored?.uuid ?? (readOnly ? uuidOfPath(realPath) : randomUUID());
  const blockSize = request.blockSize ?? stored?.blockSize ?? request.defaultBlockSize;
  const sizeBytes = Math.max(request.sizeBytes ?? 0, heldBytes);

  if (stored && blockSize !== stored.blockSize) {
    throw unfit(path, `has ${stored.blockSize}-byte blocks; leave out block-size`);
  }
  if (readOnly && sizeBytes > heldBytes) {
    throw unfit(path, `holds ${heldBytes} bytes, and is read-only, so cannot grow; leave out size`);
  }
  if (sizeBytes < blockSize) throw unfit(path, "is smaller than a block; give a size");
  // A fence guards the data, under whatever UUID that is served.
  const identity = { uuid, blockSize, reservation: stored?.reservation };
  if (readOnly) return { ...identity, sizeBytes };

  const isSameDisk = uuid === stored?.uuid;
  const undo = (): Promise<unknown> =>
    Promise.allSettled([
      isSameDisk || (stored ? writeIdentity(identityPath, stored) : rm(identityPath)),
      isNew ? rm(realPath) : sizeBytes > heldBytes && file.truncate(heldBytes),
    ]);
  try {
    // The identity comes first, so that a crash cannot leave a new disk with an old one's.
    if (!isSameDisk) await writeIdentity(identityPath, identity);
    if (sizeBytes > heldBytes) await file.truncate(sizeBytes);
  } catch (error) {
    await undo();
    throw error;
  }
  return { ...identity, sizeBytes, identityPath, undo };
}
