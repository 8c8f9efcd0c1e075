import type { ByteStream, Payload, SocketAddress, StreamReceiver } from "@nvmeof/wire";
import { lengthAt, MAX_BYTES, PREFIX_BYTES } from "./header.js";

/**
 * A stream that delivers one whole FCIP frame at a time, or else a prefix that is none. A capture
 * of it has one frame in each segment, which is all that Wireshark can decode.
 */
export class FramedStream implements ByteStream {
  readonly local: SocketAddress;
  readonly remote: SocketAddress;
  readonly #inner: ByteStream;
  readonly #holdsBack: boolean;
  readonly #partial = new Uint8Array(MAX_BYTES);
  #partialBytes = 0;
  /** What had been read when the stream became congested. */
  #held: Uint8Array | undefined;
  #receiver: StreamReceiver | undefined;

  /** One end `holdsBack`: it reads nothing while the other does not read its answers. */
  constructor(inner: ByteStream, holdsBack: boolean) {
    this.local = inner.local;
    this.remote = inner.remote;
    this.#inner = inner;
    this.#holdsBack = holdsBack;
  }

  get congested(): boolean {
    return this.#inner.congested;
  }

  start(receiver: StreamReceiver): void {
    this.#receiver = receiver;
    this.#inner.start({
      onData: (bytes) => {
        if (this.#held) this.#held = Buffer.concat([this.#held, bytes]);
        else this.#cut(bytes);
      },
      onDrain: () => {
        receiver.onDrain();
        this.#readOn();
      },
      onClose: (reason, isSilent) => receiver.onClose(reason, isSilent),
    });
  }

  write(bytes: Uint8Array): void {
    this.#inner.write(bytes);
  }

  send(payload: Payload): void {
    this.#inner.send(payload);
  }

  pause(): void {
    this.#inner.pause();
  }

  resume(): void {
    this.#inner.resume();
  }

  close(): void {
    this.#receiver = undefined;
    this.#inner.close();
  }

  abort(): void {
    this.#receiver = undefined;
    this.#inner.abort();
  }

  #cut(bytes: Uint8Array): void {
    let at = 0;
    while (at < bytes.length && this.#receiver) {
      if (this.#holdsBack && this.congested) {
        this.#held = new Uint8Array(bytes.subarray(at));
        this.pause();
        return;
      }
      const length = this.#partialBytes === 0 ? lengthAt(bytes, at) : undefined;
      if (length !== undefined && at + length <= bytes.length) {
        this.#receiver.onData(bytes.subarray(at, (at += length)));
      } else {
        at += this.#gather(bytes.subarray(at), this.#receiver);
      }
    }
  }

  /** Adds to the frame that spans reads. Returns how many bytes it took. */
  #gather(bytes: Uint8Array, receiver: StreamReceiver): number {
    const piece = bytes.subarray(0, this.#wantedBytes() - this.#partialBytes);
    this.#partial.set(piece, this.#partialBytes);
    this.#partialBytes += piece.length;
    if (this.#partialBytes === this.#wantedBytes()) {
      const whole = this.#partial.subarray(0, this.#partialBytes);
      this.#partialBytes = 0;
      receiver.onData(whole);
    }
    return piece.length;
  }

  #wantedBytes(): number {
    if (this.#partialBytes < PREFIX_BYTES) return PREFIX_BYTES;
    return lengthAt(this.#partial, 0) ?? PREFIX_BYTES;
  }

  #readOn(): void {
    const held = this.#held;
    if (!held) return;
    this.#held = undefined;
    this.resume();
    this.#cut(held);
  }
}
