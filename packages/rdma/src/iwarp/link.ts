import type { ByteStream, Clock, StreamReceiver } from "@nvmeof/wire";
import { type FrameHandler, FrameReader } from "./frame-reader.js";

type LinkEvents = Omit<StreamReceiver, "onData">;

/** A stream and its reader, which pass from the MPA exchange to a queue pair. */
export class Link {
  readonly stream: ByteStream;
  readonly #clock: Clock;
  readonly #reader = new FrameReader();
  #events: LinkEvents | undefined;
  #isPaused = false;
  #isReadingDue = false;

  constructor(stream: ByteStream, clock: Clock) {
    this.stream = stream;
    this.#clock = clock;
  }

  /** Gives all that comes from now on to `handler` and `events`. */
  serve(handler: FrameHandler, events: LinkEvents): void {
    const isNew = !this.#events;
    this.#reader.handler = handler;
    this.#events = events;
    if (!isNew) return;
    this.stream.start({
      onData: (bytes) => {
        this.#reader.push(bytes);
        this.#matchReader();
      },
      onDrain: () => this.#events!.onDrain(),
      onClose: (reason, isSilent) => this.#events!.onClose(reason, isSilent),
    });
  }

  /** Offers again, later, a frame that the handler could not take. */
  readOn(): void {
    if (this.#isReadingDue || !this.#reader.isHoldingBack) return;
    this.#isReadingDue = true;
    this.#clock.defer(() => {
      this.#isReadingDue = false;
      this.#reader.resume();
      this.#matchReader();
    });
  }

  close(): void {
    this.#reader.handler = undefined;
    this.stream.close();
  }

  abort(): void {
    this.#reader.handler = undefined;
    this.stream.abort();
  }

  #matchReader(): void {
    if (this.#isPaused === this.#reader.isHoldingBack) return;
    this.#isPaused = !this.#isPaused;
    if (this.#isPaused) this.stream.pause();
    else this.stream.resume();
  }
}
