import {
  defineLayout,
  get16be,
  InfinibandFrame,
  type SocketAddress,
  u16be,
  u8,
  viewOf,
} from "@nvmeof/wire";
import { crcAt, putCrc } from "../crc-field.js";
import { lidOf } from "./addresses.js";
import { ICRC_BYTES, icrcOf, VCRC_BYTES, vcrcOf } from "./crc.js";
import type { Envelope, Opened } from "./envelope.js";
import { BTH_BYTES, readPacket } from "./packet-bytes.js";

/** The Local Route Header. `words` is the frame's length, without its VCRC. */
const Lrh = defineLayout(8, {
  laneAndVersion: u8(0),
  levelAndNextHeader: u8(1),
  destination: u16be(2),
  words: u16be(4),
  source: u16be(6),
});
const WORDS_AT = Lrh.offsetOf("words");
/** The LRH's next header: a BTH, with no GRH. */
const NEXT_IS_BTH = 2;

export const NATIVE_OVERHEAD_BYTES = Lrh.size + ICRC_BYTES + VCRC_BYTES;

/** LRH, packet, ICRC and VCRC. */
export class NativeEnvelope implements Envelope {
  readonly extraBytes = NATIVE_OVERHEAD_BYTES;
  readonly packetAt = Lrh.size;
  readonly #lrh: Uint8Array;
  readonly #lrhView: DataView;
  readonly #lead = new Uint8Array(Lrh.size + BTH_BYTES);

  constructor(source: SocketAddress, destination: SocketAddress) {
    this.#lrh = Lrh.encode({
      levelAndNextHeader: NEXT_IS_BTH,
      destination: lidOf(destination),
      source: lidOf(source),
    });
    this.#lrhView = viewOf(this.#lrh);
  }

  seal(datagram: Uint8Array): void {
    const vcrcAt = datagram.length - VCRC_BYTES;
    const icrcAt = vcrcAt - ICRC_BYTES;
    this.#lrhView.setUint16(WORDS_AT, vcrcAt / 4);
    datagram.set(this.#lrh);
    putCrc(datagram, icrcAt, ICRC_BYTES, this.#icrcOf(datagram, icrcAt));
    putCrc(datagram, vcrcAt, VCRC_BYTES, vcrcOf(datagram));
  }

  open(datagram: Uint8Array): Opened | undefined {
    const vcrcAt = datagram.length - VCRC_BYTES;
    const icrcAt = vcrcAt - ICRC_BYTES;
    const packet = readPacket(datagram, Lrh.size, icrcAt);
    const isWhole =
      packet &&
      (datagram[1]! & 3) === NEXT_IS_BTH &&
      get16be(datagram, WORDS_AT) === vcrcAt / 4 &&
      crcAt(datagram, vcrcAt, VCRC_BYTES) === vcrcOf(datagram) &&
      crcAt(datagram, icrcAt, ICRC_BYTES) === this.#icrcOf(datagram, icrcAt);
    return isWhole ? { packet } : undefined;
  }

  firstLengthIn(train: Uint8Array): number {
    return 4 * get16be(train, WORDS_AT) + VCRC_BYTES;
  }

  frame(datagram: Uint8Array): Uint8Array {
    return new InfinibandFrame(datagram);
  }

  /** With no GRH the LRH is covered, but for its virtual lane. */
  #icrcOf(datagram: Uint8Array, icrcAt: number): number {
    for (let i = 0; i < Lrh.size; i++) this.#lead[i] = datagram[i]!;
    this.#lead[0]! |= 0xf0;
    return icrcOf(this.#lead, datagram, Lrh.size, icrcAt);
  }
}
