/** Writes logs in version 3 of fio's format. */

import { NS_PER_US } from "@nvmeof/wire";
import type { BlockDevice } from "../block-device.js";

/** fio reads no more of a name. */
const MAX_NAME_LENGTH = 255;

/** One I/O, in a log's words. A flush has an offset and a length of 0. */
export interface IologLine {
  readonly timeNs: number;
  readonly deviceName: string;
  readonly action: "read" | "write" | "trim" | "sync";
  readonly offset: number;
  readonly length: number;
}

export const IOLOG_HEADER = "fio version 3 iolog\n";

/** Makes the lines that follow one log's header. I/Os must come in the order of their times. */
export class IologWriter {
  readonly #names = new Map<string, string>();
  #firstNs: number | undefined;

  textOf({ timeNs, deviceName, action, offset, length }: IologLine): string {
    // The times start at 1, because fio does not wait after a line whose time is 0.
    const timeUs = 1 + Math.round((timeNs - (this.#firstNs ??= timeNs)) / NS_PER_US);
    let name = this.#names.get(deviceName);
    let opening = "";
    if (name === undefined) {
      name = deviceName.replace(/[\s\p{Cc}]/gu, "_").slice(-MAX_NAME_LENGTH);
      this.#names.set(deviceName, name);
      opening = `${timeUs} ${name} add\n${timeUs} ${name} open\n`;
    }
    return `${opening}${timeUs} ${name} ${action} ${offset} ${length}\n`;
  }
}

/** The same disk, which tells `note` of each I/O as it is submitted. */
export function loggingDisk(
  disk: BlockDevice,
  note: (action: IologLine["action"], offset: number, length: number) => void,
): BlockDevice {
  const { sizeBytes, blockBytes, zoning, zones } = disk;
  return {
    ...{ sizeBytes, blockBytes, zoning, zones },
    allocate: (bytes) => disk.allocate(bytes),
    read(offset, into, done, durable) {
      note("read", offset, into.length);
      disk.read(offset, into, done, durable);
    },
    write(offset, from, done, durable) {
      note("write", offset, from.length);
      disk.write(offset, from, done, durable);
    },
    trim(offset, length, done) {
      note("trim", offset, length);
      disk.trim(offset, length, done);
    },
    flush(done) {
      note("sync", 0, 0);
      disk.flush(done);
    },
  };
}
