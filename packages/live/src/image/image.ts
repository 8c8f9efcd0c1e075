import { constants, type FileHandle, open, stat } from "node:fs/promises";
import { type ReservationKeeper, Status, type Store } from "@nvmeof/nvme";
import { type Log, NvmeofError, UsageError } from "@nvmeof/wire";
import { errorCode, plainCause } from "../system-error.js";
import { Claim, inUse } from "./claim.js";
import { FileStore } from "./file-store.js";
import { writeIdentity } from "./identity-file.js";
import { imageFileOf } from "./image-file.js";
import { type Disk, type ImageRequest, prepareDevice, prepareFile, unfit } from "./prepare-disk.js";

export interface Image {
  readonly uuid: string;
  readonly blockSize: number;
  readonly store: Store;
  /** Undefined for a device, and for a read-only image that has no reservation to keep. */
  readonly reservationKeeper: ReservationKeeper | undefined;
  /** To be called before any host can write. Until then, `close` undoes all that opening did. */
  commit(): void;
  /** Refuses to make it smaller. */
  resize(sizeBytes: number): Promise<void>;
  /** Flushes it and lets another target have it. Rejects if a write may not be on the disk. */
  close(): Promise<void>;
}

type Kind = "file" | "device" | "missing";

/** On Linux, O_EXCL refuses a device that is mounted or otherwise in use. */
const OPEN_FLAGS: Readonly<Record<Kind, number>> = {
  file: 0,
  device: constants.O_EXCL,
  missing: constants.O_CREAT,
};

/** Opens a raw image with the identity that it had before. An image is never made shorter. */
export async function openImage(request: ImageRequest, log: Log): Promise<Image> {
  const { path, readOnly } = request;
  const claim = new Claim(path, log);
  let file: FileHandle | undefined;
  try {
    const kind = await kindOf(request);
    file = await open(path, OPEN_FLAGS[kind] | (readOnly ? constants.O_RDONLY : constants.O_RDWR));
    await claim.take(file);
    const imageFile = await imageFileOf(file, path);
    const disk = await (kind === "device"
      ? prepareDevice(file, request)
      : prepareFile(file, request, kind === "missing"));
    if (disk.sizeBytes > (request.sizeBytes ?? Infinity)) {
      log.info(
        {},
        `${path} holds ${disk.sizeBytes} bytes, more than its size, and is served whole`,
      );
    }
    return imageOf(path, disk, new FileStore(imageFile, disk.sizeBytes, log), claim, log);
  } catch (error) {
    await file?.close();
    await claim.release();
    throw explained(error, request);
  }
}

function explained(error: unknown, { path, sizeBytes, readOnly }: ImageRequest): Error {
  if (error instanceof NvmeofError) return error;
  if (errorCode(error) === "EBUSY") return inUse(path, "is mounted or in use; end that first");
  const canCreate = errorCode(error) === "ENOENT" && sizeBytes === undefined && !readOnly;
  const hint = canCreate ? "; give a size to create it" : "";
  const culprit = (error as NodeJS.ErrnoException).path ?? path;
  return new UsageError(`cannot use ${culprit}: ${plainCause(error)}${hint}`, "bad-file");
}

/** Looks before opening, because merely opening some devices sets them off. */
async function kindOf({ path, sizeBytes, readOnly }: ImageRequest): Promise<Kind> {
  const stats = await stat(path).catch((error: unknown) => {
    if (errorCode(error) !== "ENOENT" || sizeBytes === undefined || readOnly) throw error;
  });
  if (!stats) return "missing";
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) throw unfit(path, "is a directory; name a file in it");
  if (stats.isBlockDevice() && process.platform === "linux") return "device";
  throw unfit(path, "is not a regular file or a Linux block device");
}

function keeperOf(disk: Disk, store: Store, log: Log): ReservationKeeper | undefined {
  const { uuid, blockSize, identityPath } = disk;
  const saved = disk.reservation;
  if (identityPath === undefined) {
    return saved && { saved, save: (_, done) => done(Status.namespaceWriteProtected) };
  }
  return {
    saved,
    save(reservation, done) {
      const failed = (error: unknown): void => {
        log.warn({}, `cannot keep a reservation in ${identityPath}: ${plainCause(error)}`);
        done(Status.internalError);
      };
      // The flush fails if the image has been replaced, whose identity file is no longer ours.
      store.flush((status) => {
        if (status !== Status.success) done(status);
        else {
          const identity = { uuid, blockSize, reservation };
          writeIdentity(identityPath, identity).then(() => done(Status.success), failed);
        }
      });
    },
  };
}

function imageOf(path: string, disk: Disk, store: FileStore, claim: Claim, log: Log): Image {
  let { undo } = disk;
  return {
    uuid: disk.uuid,
    blockSize: disk.blockSize,
    store,
    reservationKeeper: keeperOf(disk, store, log),
    commit() {
      undo = undefined;
    },
    async resize(sizeBytes) {
      if (sizeBytes < store.sizeBytes) {
        throw new UsageError(`${path} holds ${store.sizeBytes} bytes, and is never cut short`);
      }
      if (sizeBytes === store.sizeBytes) return;
      if (disk.identityPath === undefined) {
        throw new UsageError(`${path} is read-only or a device, so it cannot grow`);
      }
      await store.grow(sizeBytes).catch((error: unknown) => {
        throw new NvmeofError("resize-failed", `cannot extend ${path}: ${plainCause(error)}`);
      });
    },
    async close() {
      try {
        await undo?.();
        await store.close();
      } catch (error) {
        throw new NvmeofError("flush-failed", `cannot flush ${path}: ${plainCause(error)}`);
      } finally {
        await claim.release();
      }
    },
  };
}
