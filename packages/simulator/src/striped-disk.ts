import { afterParts } from "@nvmeof/initiator";
import type { BlockDevice, IoCallback } from "@nvmeof/workload";

const STRIPE_BYTES = 2 ** 20;

/** A volume that a host stripes over a namespace on each of several targets, as RAID 0 does. */
export class StripedDisk implements BlockDevice {
  readonly sizeBytes: number;
  readonly blockBytes: number;
  readonly #members: readonly BlockDevice[];
  readonly #firstMember: number;

  /** Volumes start on different members, or sequential jobs would all visit each target together. */
  constructor(members: readonly BlockDevice[], firstMember: number) {
    this.sizeBytes = members[0]!.sizeBytes;
    this.blockBytes = members[0]!.blockBytes;
    this.#members = members;
    this.#firstMember = firstMember;
  }

  allocate(bytes: number): Uint8Array {
    return this.#members[0]!.allocate(bytes);
  }

  read(offset: number, into: Uint8Array, done: IoCallback, durable?: boolean): void {
    this.#split(offset, into.length, done, (member, at, from, to, partDone) =>
      member.read(at, into.subarray(from, to), partDone, durable),
    );
  }

  write(offset: number, data: Uint8Array, done: IoCallback, durable?: boolean): void {
    this.#split(offset, data.length, done, (member, at, from, to, partDone) =>
      member.write(at, data.subarray(from, to), partDone, durable),
    );
  }

  trim(offset: number, length: number, done: IoCallback): void {
    this.#split(offset, length, done, (member, at, from, to, partDone) =>
      member.trim(at, to - from, partDone),
    );
  }

  flush(done: IoCallback): void {
    const partDone = afterParts(this.#members.length, done);
    for (const member of this.#members) member.flush(partDone);
  }

  /** `start` is given a member, an offset there, and the part of the I/O's bytes that goes to it. */
  #split(
    offset: number,
    length: number,
    done: IoCallback,
    start: (
      member: BlockDevice,
      at: number,
      from: number,
      to: number,
      partDone: IoCallback,
    ) => void,
  ): void {
    const members = this.#members;
    const first = Math.floor(offset / STRIPE_BYTES);
    const end = Math.ceil((offset + length) / STRIPE_BYTES);
    const partDone = afterParts(end - first, done);
    for (let stripe = first; stripe < end; stripe++) {
      const from = Math.max(offset, stripe * STRIPE_BYTES);
      const to = Math.min(offset + length, (stripe + 1) * STRIPE_BYTES);
      const at = Math.floor(stripe / members.length) * STRIPE_BYTES + (from % STRIPE_BYTES);
      const member = members[(this.#firstMember + stripe) % members.length]!;
      start(member, at, from - offset, to - offset, partDone);
    }
  }
}
