import { Fifo, type Payload } from "@nvmeof/wire";
import type { Lag } from "../emulation/lag.js";
import { Leg, type Journey } from "../measure/journey.js";
import { FIRST_DATA, type Range } from "./segment.js";

const NO_LAGS: readonly Lag[] = [];

/** Writes that follow one another for the same I/O, such as a read's data and its response. */
export interface Message {
  readonly start: number;
  end: number;
  readonly payloads: Payload[];
  readonly journey: Journey | undefined;
}

/** One direction's bytes. Segments only name them, and the far end reads them from here. */
export class SendBuffer {
  /** The sequence number after the last byte written. */
  end = FIRST_DATA;
  /** How many messages have been written. */
  messages = 0;
  /** Each message passes through these in turn. */
  readonly #withCpu = new Fifo<Message>();
  readonly #withNetwork = new Fifo<Message>();
  readonly #withReader = new Fifo<Message>();
  /** Only a capture needs bytes again after they have been read. */
  readonly #copies: { start: number; bytes: Uint8Array }[] = [];
  #last: Message | undefined;

  append(payload: Payload, journey: Journey | undefined, keepCopy: boolean): void {
    if (!this.#last || this.#last.journey !== journey || this.#withCpu.length === 0) {
      this.messages++;
      this.#withCpu.push((this.#last = { start: this.end, end: this.end, payloads: [], journey }));
    }
    if (keepCopy) this.#copies.push({ start: this.end, bytes: Buffer.concat(payload.chunks) });
    for (const chunk of payload.chunks) this.end += chunk.length;
    this.#last.end = this.end;
    this.#last.payloads.push(payload);
  }

  /**
   * The messages that start before `sequence` now wait for the network, not for the CPU. In an
   * emulation it gives their lags.
   */
  handOver(sequence: number, nowNs: number): readonly Lag[] {
    let lags = NO_LAGS;
    while ((this.#withCpu.peek()?.start ?? Infinity) < sequence) {
      const message = this.#withCpu.shift()!;
      message.journey?.enter(Leg.network, nowNs);
      if (message.journey?.lag) lags = [...lags, message.journey.lag];
      this.#withNetwork.push(message);
    }
    return lags;
  }

  /** All before `sequence` reached the far machine, whose leg that is, at `atNs`. */
  arrived(sequence: number, leg: Leg, atNs: number): void {
    while ((this.#withNetwork.peek()?.end ?? Infinity) <= sequence) {
      const message = this.#withNetwork.shift()!;
      message.journey?.enter(leg, atNs);
      this.#withReader.push(message);
    }
  }

  /** The next message that lies wholly before `sequence`. Its reader releases its payloads. */
  take(sequence: number): Message | undefined {
    return (this.#withReader.peek()?.end ?? Infinity) <= sequence
      ? this.#withReader.shift()
      : undefined;
  }

  /** For a capture, which mostly asks for recent bytes. */
  bytesOf({ start, end }: Range): Uint8Array {
    const bytes = new Uint8Array(end - start);
    const first = this.#copies.findLastIndex((copy) => copy.start <= start);
    for (const copy of this.#copies.slice(Math.max(first, 0))) {
      if (copy.start >= end) break;
      const part = copy.bytes.subarray(Math.max(start - copy.start, 0), end - copy.start);
      bytes.set(part, Math.max(copy.start - start, 0));
    }
    return bytes;
  }
}
