import {
  type Command,
  COMMAND_BYTES,
  CommandFlags,
  type Completion,
  type DataCallback,
  DataDirection,
  SglType,
  Status,
  type TargetRequest,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import type { CapsuleBuffer } from "./receive-pool.js";

/** What a request needs of its connection. */
export interface RequestOwner {
  fetch(request: RdmaRequest, done: DataCallback): void;
  releaseCapsule(capsule: CapsuleBuffer): void;
  respond(request: RdmaRequest, completion: Completion, payload: Payload | undefined): void;
  /** The command is over, with a response or without. */
  ended(request: RdmaRequest): void;
}

/** A command capsule, and the meaning of its SGL on RDMA. */
export class RdmaRequest implements TargetRequest {
  readonly command: Command;
  /** Bytes of the connection's budget that this request holds until it is answered. */
  fetchedBytes = 0;
  readonly #owner: RequestOwner;
  /** Kept only for its data, until the controller has taken that or answered. */
  #capsule: CapsuleBuffer | undefined;
  #inCapsuleBytes = 0;

  constructor(owner: RequestOwner, command: Command) {
    this.#owner = owner;
    this.command = command;
  }

  /** Where a keyed SGL points, exactly: a host's kernel addresses use all 64 bits. */
  get remoteAddress(): bigint {
    return (BigInt(this.command.cdw7) << 32n) | BigInt(this.command.cdw6);
  }

  /** Whether the command's data is in its capsule. */
  get isInCapsule(): boolean {
    const { sglType, direction } = this.command;
    return sglType === SglType.inCapsule && direction === DataDirection.toController;
  }

  keep(capsule: CapsuleBuffer, capsuleBytes: number): void {
    this.#capsule = capsule;
    this.#inCapsuleBytes = capsuleBytes - COMMAND_BYTES;
  }

  mapData(length: number): number {
    const { flags, sglType, sglAddress, sglLength } = this.command;
    if ((flags & CommandFlags.psdtMask) !== CommandFlags.psdtSgl) return Status.invalidField;
    if (this.isInCapsule) {
      if (sglAddress > this.#inCapsuleBytes) return Status.sglOffsetInvalid;
      if (sglAddress + sglLength > this.#inCapsuleBytes) return Status.dataSglLengthInvalid;
    } else if (sglType !== SglType.keyed && sglType !== SglType.keyedInvalidate) {
      return Status.sglDescriptorTypeInvalid;
    }
    return sglLength === length ? Status.success : Status.dataSglLengthInvalid;
  }

  receiveData(done: DataCallback): void {
    const capsule = this.#capsule;
    if (!capsule) {
      this.#owner.fetch(this, done);
      return;
    }
    this.#capsule = undefined;
    const start = COMMAND_BYTES + this.command.sglAddress;
    done(Status.success, capsule.into.subarray(start, start + this.command.sglLength));
    this.#owner.releaseCapsule(capsule);
  }

  respond(completion: Completion, payload?: Payload): void {
    this.#owner.respond(this, completion, payload);
    this.abandon();
  }

  abandon(): void {
    if (this.#capsule) this.#owner.releaseCapsule(this.#capsule);
    this.#capsule = undefined;
    this.#owner.ended(this);
  }
}
