/** A PDU as it came, whatever is wrong with it. */

import { decodeCompletion } from "@nvmeof/nvme";
import {
  COMMON_HEADER_BYTES,
  CommonField,
  decodeTransfer,
  describeTermination,
  DIGEST_BYTES,
  PduFlag,
  PduType,
  SHORT_HEADER_BYTES,
} from "@nvmeof/transport-tcp";
import { viewOf } from "@nvmeof/wire";
import { describeStatus, hex } from "../describe.js";

const NAMES = new Map<number, string>([
  [PduType.icResp, "ICResp"],
  [PduType.c2hTermReq, "C2HTermReq"],
  [PduType.capsuleResp, "CapsuleResp"],
  [PduType.c2hData, "C2HData"],
  [PduType.r2t, "R2T"],
]);

export class Pdu {
  readonly type: number;
  readonly flags: number;
  readonly hlen: number;
  readonly pdo: number;
  /** All of it, which is at least a short header. */
  readonly bytes: Uint8Array;
  readonly view: DataView;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.type = bytes[CommonField.type]!;
    this.flags = bytes[CommonField.flags]!;
    this.hlen = bytes[CommonField.hlen]!;
    this.pdo = bytes[CommonField.pdo]!;
  }

  /** Of a C2HData, by its own flags and offset. */
  get data(): Uint8Array {
    return this.bytes.subarray(
      this.pdo,
      this.flags & PduFlag.dataDigest ? -DIGEST_BYTES : undefined,
    );
  }

  /** Of a CapsuleResp. */
  get status(): number {
    return decodeCompletion(this.view, COMMON_HEADER_BYTES).status;
  }

  /** Whether no more comes for its command. */
  get endsCommand(): boolean {
    return this.type !== PduType.c2hData || (this.flags & PduFlag.success) !== 0;
  }

  get isSuccess(): boolean {
    if (this.type === PduType.capsuleResp) return this.status === 0;
    return this.type === PduType.c2hData && this.endsCommand;
  }

  /** Such as `R2T for 4096 bytes at offset 0`. */
  describe(): string {
    const name = NAMES.get(this.type) ?? `a PDU of type ${hex(this.type)}`;
    const { offset, length } = decodeTransfer(this.view, 0);
    switch (this.type) {
      case PduType.c2hTermReq:
        return `${name}: ${describeTermination(this.bytes.subarray(0, SHORT_HEADER_BYTES))}`;
      case PduType.capsuleResp:
        return `${name}: ${describeStatus(this.status, false)}`;
      case PduType.r2t:
        return `${name} for ${length} bytes at offset ${offset}`;
      case PduType.c2hData:
        return `${name} with FLAGS ${hex(this.flags)}, PDO ${this.pdo}, PLEN ${this.bytes.length}, DATAO ${offset} and DATAL ${length}`;
      default:
        return name;
    }
  }
}
