import type { ByteStream, Payload, SocketAddress, StreamReceiver } from "./byte-stream.js";
import type { Capture } from "./pcap.js";
import { encodeTcpFrame, TcpFlag } from "./tcp-frame.js";

const MAX_SEGMENT_BYTES = 32_768;
const NO_DATA = new Uint8Array(0);

interface Side {
  readonly address: SocketAddress;
  sequence: number;
}

/**
 * Records a stream as TCP frames. The bytes and addresses are the real ones; the segment
 * boundaries and sequence numbers are made up, because a socket does not show where they fall.
 */
export class CapturedStream implements ByteStream {
  readonly local: SocketAddress;
  readonly remote: SocketAddress;
  readonly #inner: ByteStream;
  readonly #capture: Capture;
  readonly #us: Side;
  readonly #peer: Side;
  #ended = false;

  constructor(inner: ByteStream, capture: Capture, role: "client" | "server") {
    this.local = inner.local;
    this.remote = inner.remote;
    this.#inner = inner;
    this.#capture = capture;
    this.#us = { address: inner.local, sequence: 0 };
    this.#peer = { address: inner.remote, sequence: 0 };
    const [client, server] = role === "client" ? [this.#us, this.#peer] : [this.#peer, this.#us];
    this.#segment(client, TcpFlag.syn);
    this.#segment(server, TcpFlag.syn | TcpFlag.ack);
    this.#segment(client, TcpFlag.ack);
  }

  get segmentBytes(): number | undefined {
    return this.#inner.segmentBytes;
  }

  get congested(): boolean {
    return this.#inner.congested;
  }

  start(receiver: StreamReceiver): void {
    this.#inner.start({
      onData: (bytes) => {
        this.#data(this.#peer, bytes);
        receiver.onData(bytes);
      },
      onDrain: () => receiver.onDrain(),
      onClose: (reason, isSilent) => {
        this.#end(this.#peer, TcpFlag.fin);
        receiver.onClose(reason, isSilent);
      },
    });
  }

  write(bytes: Uint8Array): void {
    this.#data(this.#us, bytes);
    this.#inner.write(bytes);
  }

  send(payload: Payload): void {
    this.#data(this.#us, Buffer.concat(payload.chunks));
    this.#inner.send(payload);
  }

  pause(): void {
    this.#inner.pause();
  }

  resume(): void {
    this.#inner.resume();
  }

  close(): void {
    this.#end(this.#us, TcpFlag.fin);
    this.#inner.close();
  }

  abort(): void {
    this.#end(this.#us, TcpFlag.rst);
    this.#inner.abort();
  }

  #data(from: Side, bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += MAX_SEGMENT_BYTES) {
      this.#segment(from, TcpFlag.psh | TcpFlag.ack, bytes.subarray(at, at + MAX_SEGMENT_BYTES));
    }
  }

  #end(from: Side, flag: number): void {
    this.#segment(from, flag | TcpFlag.ack);
    this.#ended = true;
  }

  #segment(from: Side, flags: number, data: Uint8Array = NO_DATA): void {
    if (this.#ended) return;
    const to = from === this.#us ? this.#peer : this.#us;
    this.#capture.record(
      encodeTcpFrame({
        source: from.address,
        destination: to.address,
        sequence: from.sequence,
        acknowledgment: to.sequence,
        flags,
        data,
      }),
    );
    const control = flags & (TcpFlag.syn | TcpFlag.fin) ? 1 : 0;
    from.sequence = (from.sequence + data.length + control) >>> 0;
  }
}
