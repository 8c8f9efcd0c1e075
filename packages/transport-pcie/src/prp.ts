import { type Command, highDword, joinDwords, lowDword, PAGE_BYTES, Status } from "@nvmeof/nvme";
import type { BusMemory } from "./host-memory.js";

const ENTRY_BYTES = 8;

/** `&` is right even beyond 2^32: it keeps the low bits. */
const bytesToPageEnd = (address: number): number => PAGE_BYTES - (address & (PAGE_BYTES - 1));
const isLastInPage = (entryAddress: number): boolean =>
  bytesToPageEnd(entryAddress) === ENTRY_BYTES;

/** The room that a transfer's PRP list takes: 0 if the command's two entries are enough. */
export function prpListBytes(address: number, length: number): number {
  const entries = Math.ceil((length - bytesToPageEnd(address)) / PAGE_BYTES);
  if (entries <= 1) return 0;
  const links = Math.floor((entries - 2) / (PAGE_BYTES / ENTRY_BYTES - 1));
  return (entries + links) * ENTRY_BYTES;
}

/** Points `command` at `length` bytes at `address`, with any list that this takes at `list`. */
export function writePrps(
  memory: BusMemory,
  command: Command,
  address: number,
  length: number,
  list: number,
): void {
  const secondPage = address + bytesToPageEnd(address);
  const end = address + length;
  if (end <= secondPage + PAGE_BYTES) {
    command.setPrps(address, end > secondPage ? secondPage : 0);
    return;
  }
  command.setPrps(address, list);
  for (let page = secondPage, at = list; page < end; at += ENTRY_BYTES) {
    const isLink = isLastInPage(at) && end - page > PAGE_BYTES;
    const entry = isLink ? at + ENTRY_BYTES : page;
    memory.view.setUint32(at, lowDword(entry), true);
    memory.view.setUint32(at + 4, highDword(entry), true);
    if (!isLink) page += PAGE_BYTES;
  }
}

export interface Extent {
  readonly address: number;
  length: number;
}

/** The memory that a command's PRPs name, with adjoining pages joined; or the status to fail with. */
export function readPrps(memory: BusMemory, command: Command, length: number): Extent[] | number {
  const { prp1, prp2 } = command;
  if (command.cdw6 & 3) return Status.prpOffsetInvalid;
  let extent: Extent = { address: prp1, length: Math.min(length, bytesToPageEnd(prp1)) };
  const extents = [extent];
  let left = length - extent.length;
  const hasList = left > PAGE_BYTES;
  if (hasList && prp2 % ENTRY_BYTES !== 0) return Status.prpOffsetInvalid;

  for (let at = prp2; left > 0;) {
    if (hasList && !memory.contains(at, ENTRY_BYTES)) return Status.dataTransferError;
    const entry = hasList
      ? joinDwords(memory.view.getUint32(at, true), memory.view.getUint32(at + 4, true))
      : prp2;
    if (entry % PAGE_BYTES !== 0) return Status.prpOffsetInvalid;
    if (isLastInPage(at) && left > PAGE_BYTES) {
      at = entry;
      continue;
    }
    const bytes = Math.min(left, PAGE_BYTES);
    if (entry === extent.address + extent.length) extent.length += bytes;
    else extents.push((extent = { address: entry, length: bytes }));
    left -= bytes;
    at += ENTRY_BYTES;
  }
  for (const each of extents) {
    if (!memory.contains(each.address, each.length)) return Status.dataTransferError;
  }
  return extents;
}
