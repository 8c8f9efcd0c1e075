import { Fifo, type Random } from "@nvmeof/wire";
import type { Shortcut, Lag } from "../emulation/lag.js";
import type { Gauge, Place } from "../measure/gauges.js";
import type { World } from "../world.js";

export const Priority = { storage: 0, background: 1 } as const;
export type Priority = (typeof Priority)[keyof typeof Priority];

export interface Frame {
  /** All that it takes of a link, framing and gap included. */
  readonly wireBytes: number;
  readonly priority: Priority;
  /** The adapter that it is for. */
  readonly address: number;
  /** A digest of the header fields by which a switch chooses among equal routes. */
  readonly flow: number;
  readonly isEcnCapable: boolean;
  isMarked: boolean;
  /** Told, and then forgotten, when the frame leaves the queue that it is in. */
  holder: Holder | undefined;
  /** In an emulation: the lags of the commands in it. Undefined if a command may pass it. */
  readonly lags?: readonly Lag[];
  /** It is in the memory of the machine that it was for. */
  deliver(): void;
}

export interface Holder {
  release(frame: Frame): void;
}

/** Room at the far end of a link. It holds each frame that it has let go, until that moves on. */
export interface Allowance extends Holder {
  /** If there is no room for the frame, calls `retry` when there may be. */
  take(frame: Frame, retry: () => void): boolean;
}

export interface LinkSettings {
  /** The data rate, after any encoding. */
  readonly gbps: number;
  readonly propagationNs: number;
  /** ETS: what storage is sure of when both priorities have frames waiting. */
  readonly storageShare: number;
  readonly allowance?: Allowance;
  /** Where the link has a buffer of its own at each end, in place of a share of the switch's. */
  readonly bufferBytes?: number;
  readonly place: Place;
}

/** Ends a frame's way before it has arrived. */
export function drop(world: World, frame: Frame): void {
  if (frame.priority === Priority.storage) world.counters.drops++;
  const { holder } = frame;
  frame.holder = undefined;
  holder?.release(frame);
}

/** Where a link ends. */
export interface Receiver {
  /** From a frame's last bit, or its first if this cuts through, until `receive`. */
  readonly delayNs: number;
  readonly cutsThrough?: boolean;
  receive(frame: Frame): void;
}

/** One direction of a link, with the queues in front of it. */
export class Port implements Gauge {
  readonly link: LinkSettings;
  /** By priority. */
  readonly queuedBytes = [0, 0];
  receiver!: Receiver;
  shortcut: Shortcut | undefined;
  busyNs = 0;
  readonly #world: World;
  readonly #storage = new Fifo<Frame>();
  readonly #background = new Fifo<Frame>();
  /** How far storage is ahead of its share, in bytes. */
  #lead = 0;
  #freeAtNs = 0;
  #turnIsDue = false;
  #isPaused = false;
  #isDown = false;
  #loss: { readonly chance: number; readonly random: Random } | undefined;

  constructor(world: World, link: LinkSettings) {
    this.#world = world;
    this.link = link;
    world.gauges.add("link", this, link.place);
  }

  get isDown(): boolean {
    return this.#isDown;
  }

  /** A link that fails loses what waits for it and what is on it. */
  setDown(isDown: boolean): void {
    this.#isDown = isDown;
    if (!isDown) return;
    this.queuedBytes.fill(0);
    this.#background.takeAll();
    for (const frame of this.#storage.takeAll()) drop(this.#world, frame);
  }

  /** From now on, each frame has this chance of being lost at the link's far end. */
  startLosing(chance: number): void {
    this.#loss = { chance, random: this.#world.newRandom() };
  }

  send(frame: Frame): void {
    if (this.#isDown) {
      drop(this.#world, frame);
      return;
    }
    (frame.priority === Priority.storage ? this.#storage : this.#background).push(frame);
    this.queuedBytes[frame.priority]! += frame.wireBytes;
    this.#proceed();
  }

  /** Flow control, which only storage is subject to. */
  setPaused(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#proceed();
  }

  /** When a control frame that goes ahead of the queues would reach the far end. */
  nextArrivalNs(): number {
    return Math.max(this.#freeAtNs, this.#world.nowNs()) + this.link.propagationNs;
  }

  #proceed(): void {
    if (this.#turnIsDue || !(this.#storageIsReady() || this.#background.length > 0)) return;
    if (this.#world.nowNs() < this.#freeAtNs) {
      this.#turnIsDue = true;
      this.#world.at(this.#freeAtNs, this.#takeTurn);
    } else if (this.link.allowance?.take(this.#storage.peek()!, this.#takeTurn) ?? true) {
      this.#transmit();
    } else {
      this.#turnIsDue = true;
    }
  }

  readonly #takeTurn = (): void => {
    this.#turnIsDue = false;
    this.#freeAtNs = this.#world.nowNs();
    this.#proceed();
  };

  #storageIsReady(): boolean {
    return !this.#isPaused && this.#storage.length > 0;
  }

  #transmit(): void {
    const frame = this.#pick();
    const { receiver, link } = this;
    const durationNs = (frame.wireBytes * 8) / link.gbps;
    this.queuedBytes[frame.priority]! -= frame.wireBytes;
    this.busyNs += durationNs;
    this.#freeAtNs = this.#world.nowNs() + durationNs;
    const arrivalNs = (receiver.cutsThrough ? 0 : durationNs) + link.propagationNs;
    const lags = this.shortcut && frame.lags;
    if (lags) {
      const usualNs = this.#world.nowNs() + arrivalNs + receiver.delayNs;
      this.#world.at(this.shortcut!.arrivalOf(lags, usualNs), this.#arrive, frame);
    } else {
      this.#world.schedule(arrivalNs + receiver.delayNs, this.#arrive, frame);
    }
    const { holder } = frame;
    frame.holder = link.allowance;
    holder?.release(frame);
    this.#proceed();
  }

  readonly #arrive = (frame: Frame): void => {
    const loss = this.#loss;
    if (this.#isDown || (loss && this.#world.losses.strikes(loss.chance, loss.random)))
      drop(this.#world, frame);
    else this.receiver.receive(frame);
  };

  #pick(): Frame {
    const storage = this.#storage;
    const background = this.#background;
    if (background.length === 0) return storage.shift()!;
    if (!this.#storageIsReady()) return background.shift()!;
    const { storageShare } = this.link;
    const frame = (this.#lead <= 0 ? storage : background).shift()!;
    this.#lead +=
      frame.wireBytes * (frame.priority === Priority.storage ? 1 - storageShare : -storageShare);
    return frame;
  }
}
