import { Fifo } from "@nvmeof/wire";
import type { IoCallback, ZoneFacts } from "../block-device.js";

/** A write, a reset or a finish. `start` sends it to the device. */
export interface ZoneChange {
  readonly kind: "write" | "reset" | "finish";
  /** Where it leaves the write pointer, from the start of the zone. */
  readonly toBytes: number;
  readonly start: (done: IoCallback) => void;
  readonly done: IoCallback;
}

/**
 * A host's record of one zone. It also keeps the zone's commands in order, as Linux does beneath
 * fio: a controller may reorder what it has been sent, so it gets one change of a zone at a time.
 */
export class TrackedZone {
  readonly startBytes: number;
  readonly capacityBytes: number;
  /** Where the write pointer will be once the changes that have been submitted are done. */
  writtenBytes: number;
  isWritable: boolean;
  /** Whether it takes one of the disk's active resources. */
  isActive = false;
  /** A change has failed, so nobody knows where the write pointer is until the disk has said. */
  isInDoubt = false;
  /** How many clones have data here that they have yet to verify. */
  holders = 0;
  /** The zones of a plain disk are only imagined, and any number of writes may be on their way. */
  readonly #takesWritesTogether: boolean;
  #waiting: Fifo<ZoneChange> | undefined;
  /** For each change that the device has, oldest first, where the write pointer was before it. */
  #sentFrom: number[] = [];
  #lastSent: ZoneChange["kind"] = "write";
  #sentBytes: number;
  #resetsOwed = 0;
  #reads = 0;
  #isStarting = false;

  constructor(facts: ZoneFacts, takesWritesTogether: boolean) {
    this.startBytes = facts.startBytes;
    this.capacityBytes = facts.capacityBytes;
    this.writtenBytes = this.#sentBytes = facts.writtenBytes;
    this.isWritable = facts.isWritable;
    this.#takesWritesTogether = takesWritesTogether;
  }

  get roomBytes(): number {
    return this.capacityBytes - this.writtenBytes;
  }

  /** The data that is surely there, and that will stay for as long as a read takes. */
  get readableBytes(): number {
    return this.isResetting ? 0 : (this.#sentFrom[0] ?? this.#sentBytes);
  }

  get isResetting(): boolean {
    return this.#resetsOwed > 0;
  }

  get isChanging(): boolean {
    return this.#sentFrom.length + (this.#waiting?.length ?? 0) > 0;
  }

  /** For a zone that is not changing. */
  correct({ writtenBytes, isWritable }: Pick<ZoneFacts, "writtenBytes" | "isWritable">): void {
    this.#sentBytes = writtenBytes;
    this.isWritable &&= isWritable;
    this.isInDoubt = false;
  }

  read(start: (done: IoCallback) => void, done: IoCallback): void {
    this.#reads++;
    start((error) => {
      this.#reads--;
      this.#startWaiting();
      done(error);
    });
  }

  change(change: ZoneChange): void {
    if (change.kind === "reset") this.#resetsOwed++;
    (this.#waiting ??= new Fifo()).push(change);
    this.#startWaiting();
  }

  /** A device that ends each change at once would otherwise make this recurse. */
  #startWaiting(): void {
    if (this.#isStarting) return;
    this.#isStarting = true;
    const waiting = this.#waiting;
    while (waiting?.length && this.#mayStart(waiting.peek()!)) this.#start(waiting.shift()!);
    this.#isStarting = false;
  }

  #mayStart({ kind }: ZoneChange): boolean {
    if (this.#sentFrom.length === 0) return kind !== "reset" || this.#reads === 0;
    return this.#takesWritesTogether && kind === "write" && this.#lastSent === "write";
  }

  #start({ kind, toBytes, start, done }: ZoneChange): void {
    const fromBytes = this.#sentBytes;
    this.#sentFrom.push(fromBytes);
    this.#lastSent = kind;
    // The blocks that a finish passes over hold nothing to read.
    if (kind !== "finish") this.#sentBytes = toBytes;
    start((error) => {
      this.#sentFrom.splice(this.#sentFrom.indexOf(fromBytes), 1);
      if (kind === "reset") this.#resetsOwed--;
      if (error && !this.#takesWritesTogether) {
        this.#sentBytes = Math.min(fromBytes, toBytes);
        this.isInDoubt = true;
        // To try a reset or a finish again could go on for ever.
        if (kind !== "write") this.isWritable = false;
      }
      this.#startWaiting();
      done(error);
    });
  }
}
