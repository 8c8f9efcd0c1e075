import {
  type Command,
  CommandFlags,
  type Completion,
  type DataCallback,
  DataDirection,
  SglType,
  Status,
  type TargetRequest,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import { PduFlag } from "./pdu.js";

/** What a request needs of its connection. */
export interface RequestOwner {
  /** The flags of those in use. */
  readonly digests: number;
  solicit(request: TcpRequest, done: DataCallback): void;
  respond(request: TcpRequest, completion: Completion, payload: Payload | undefined): void;
  /** Gives back what the request holds of the connection's budgets. */
  forget(request: TcpRequest): void;
}

/** A command capsule, and the meaning of its SGL on TCP. */
export class TcpRequest implements TargetRequest {
  readonly command: Command;
  /** The data that came in the capsule, until the controller has taken it or answered. */
  capsuleData: Uint8Array | undefined;
  capsuleIsGood = true;
  /** Bytes of the connection's budgets that this request holds until it is answered. */
  keptBytes = 0;
  solicitedBytes = 0;
  spoiledDigest = 0;
  readonly #owner: RequestOwner;

  constructor(owner: RequestOwner, command: Command) {
    this.#owner = owner;
    this.command = command;
  }

  mapData(length: number): number {
    const { flags, sglType, sglAddress, sglLength, direction } = this.command;
    if ((flags & CommandFlags.psdtMask) !== CommandFlags.psdtSgl) return Status.invalidField;
    if (sglType === SglType.inCapsule && direction === DataDirection.toController) {
      const capsuleBytes = this.capsuleData?.length ?? 0;
      if (sglAddress > capsuleBytes) return Status.sglOffsetInvalid;
      if (sglAddress + sglLength > capsuleBytes) return Status.dataSglLengthInvalid;
    } else if (sglType !== SglType.transport) {
      return Status.sglDescriptorTypeInvalid;
    }
    return sglLength === length ? Status.success : Status.dataSglLengthInvalid;
  }

  receiveData(done: DataCallback): void {
    const { sglType, sglAddress, sglLength } = this.command;
    const data = this.capsuleData;
    this.capsuleData = undefined;
    if (sglType === SglType.transport || !data) {
      this.#owner.solicit(this, done);
      return;
    }
    done(
      this.capsuleIsGood ? Status.success : Status.transientTransportError,
      sglLength === data.length ? data : data.subarray(sglAddress, sglAddress + sglLength),
    );
  }

  respond(completion: Completion, payload?: Payload): void {
    this.capsuleData = undefined;
    this.#owner.respond(this, completion, payload);
  }

  abandon(): void {
    this.capsuleData = undefined;
    this.#owner.forget(this);
  }

  /** The data digest if the connection has one, which only data for the host can show. */
  spoilDigest(): boolean {
    const { digests } = this.#owner;
    const isRead = this.command.direction === DataDirection.toHost;
    if (digests & PduFlag.dataDigest) this.spoiledDigest = isRead ? PduFlag.dataDigest : 0;
    else this.spoiledDigest = digests & PduFlag.headerDigest;
    return this.spoiledDigest !== 0;
  }
}
