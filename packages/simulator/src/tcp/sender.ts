import { Alarm, Fifo, NS_PER_MS } from "@nvmeof/wire";
import type { Holdups } from "../measure/gauges.js";
import { TCP } from "../profiles.js";
import type { Scenario } from "../scenario.js";
import type { World } from "../world.js";
import { type Congestion, Cubic, Dctcp } from "./congestion.js";
import {
  type Acknowledgment,
  type Destination,
  FIRST_DATA,
  HEADER_BYTES,
  type Range,
  Segment,
} from "./segment.js";
import type { SendBuffer } from "./send-buffer.js";

/** What all the connections of a simulation share. */
export interface TcpContext {
  readonly world: World;
  readonly scenario: Scenario;
  /** Time lost to a window that losses or marks have cut, and to waiting for a timer. */
  readonly byLoss: Holdups;
  /** Time lost to the receive window. */
  readonly byWindow: Holdups;
  /** The most that any connection has had to keep for sending again. */
  mostUnacknowledgedBytes: number;
  isCapturing(): boolean;
}

/** Decides what one direction of a connection sends, and what it must send again. */
export class Sender {
  /** The first sequence number that has never been sent. */
  next = 0;
  readonly #context: TcpContext;
  readonly #buffer: SendBuffer;
  readonly #onSendable: () => void;
  readonly #congestion: Congestion;
  readonly #segmentBytes: number;
  /** In the order of sending. */
  readonly #inFlight = new Fifo<Segment>();
  #newest: Segment | undefined;
  readonly #lost = new Fifo<Range>();
  /** Goes out whatever the windows say, to draw an ACK. */
  #probe: Range | undefined;
  #acknowledged = 0;
  #limit = FIRST_DATA;
  #serial = 0;
  #mostInFlight = 0;
  /** The window is cut once for all that was in flight together: up to this serial. */
  #cutForSerial = 0;
  #marks = 0;
  readonly #round = { endSerial: 0, delivered: 0, marksBefore: 0, mostInFlight: 0 };

  readonly #alarm: Alarm;
  #alarmSetNs = 0;
  #smoothedNs = 0;
  #variationNs = 0;
  #timeouts = 0;
  #mayProbe = false;
  #heldBy: Holdups | undefined;

  /** `onSendable` is called when a timer has made something due. */
  constructor(context: TcpContext, buffer: SendBuffer, onSendable: () => void) {
    const { world, scenario } = context;
    this.#context = context;
    this.#buffer = buffer;
    this.#onSendable = onSendable;
    this.#congestion = scenario.tcp.congestion === "dctcp" ? new Dctcp() : new Cubic();
    this.#segmentBytes = scenario.ethernet.mtu - HEADER_BYTES;
    this.#alarm = new Alarm(world, () => this.#onAlarm());
  }

  /** Whether `take` would give a segment. It also books the time for which it would not. */
  review(): boolean {
    while ((this.#lost.peek()?.end ?? Infinity) <= this.#acknowledged) this.#lost.shift();
    const hasNew = this.next < this.#buffer.end;
    const hasRoom = this.#inFlight.length + 1 <= this.#congestion.window;
    const isAllowed = this.#lost.length > 0 || (hasNew && this.#endOfNext() <= this.#limit);

    const { byLoss, byWindow } = this.#context;
    const isCut = !hasRoom && this.#cutForSerial > 0;
    this.#holdBy(isAllowed ? (isCut ? byLoss : undefined) : hasNew ? byWindow : undefined);
    // A window update may be lost, so a closed window is asked about.
    if (hasNew && !isAllowed && !this.#alarm.isSet) this.#setAlarm();
    return this.#probe !== undefined || (isAllowed && hasRoom);
  }

  /** The next segment to send, if the windows allow one. */
  take(to: Destination): Segment | undefined {
    if (!this.review()) return undefined;
    const again = this.#probe ?? this.#lost.shift();
    this.#probe = undefined;
    if (again && again.end > again.start) this.#context.world.counters.retransmits++;
    const start = again?.start ?? this.next;
    const segment = new Segment(
      to,
      start,
      again?.end ?? (this.next = this.#endOfNext()),
      ++this.#serial,
    );
    segment.sentNs = this.#context.world.nowNs();
    this.#inFlight.push((this.#newest = segment));
    this.#round.mostInFlight = Math.max(this.#round.mostInFlight, this.#inFlight.length);
    const unacknowledged = this.next - this.#acknowledged;
    if (unacknowledged > this.#context.mostUnacknowledgedBytes) {
      this.#context.mostUnacknowledgedBytes = unacknowledged;
    }
    if (!again || !this.#alarm.isSet) this.#setAlarm();
    return segment;
  }

  /**
   * The path keeps frames in order. So whatever was sent before the echoed segment, and is
   * neither acknowledged nor in a SACK block, is lost: RACK, with no allowance for reordering.
   */
  onAcknowledgment({ next, blocks, echo, marks, limit }: Acknowledgment): void {
    this.#acknowledged = Math.max(this.#acknowledged, next);
    this.#limit = Math.max(this.#limit, limit);
    if ((this.#inFlight.peek()?.serial ?? Infinity) > echo) return;
    const congestion = this.#congestion;
    let delivered = 0;
    while ((this.#inFlight.peek()?.serial ?? Infinity) <= echo) {
      const segment = this.#inFlight.shift()!;
      if (segment.serial === echo) this.#sample(this.#context.world.nowNs() - segment.sentNs);
      if (
        segment.end <= next ||
        blocks.some(({ start, end }) => start <= segment.start && segment.end <= end)
      ) {
        delivered++;
      } else {
        this.#lost.push(segment);
        if (this.#mayCutFor(segment.serial)) congestion.onLoss();
      }
    }
    this.#count(delivered, marks, echo);
    if (marks > this.#marks && this.#mayCutFor(echo)) congestion.onMark();
    this.#marks = marks;
    const isRecovering = echo <= this.#cutForSerial && !congestion.isInSlowStart;
    if (!isRecovering && this.#windowIsInUse()) {
      congestion.grow(delivered, this.#context.world.nowNs(), this.#smoothedNs);
    }
    this.#timeouts = 0;
    this.#mayProbe = true;
    if (this.#inFlight.length > 0) this.#setAlarm();
    else this.#alarm.clear();
  }

  stop(): void {
    this.#alarm.clear();
    this.#holdBy(undefined);
  }

  #endOfNext(): number {
    return this.next === 0
      ? FIRST_DATA
      : Math.min(this.next + this.#segmentBytes, this.#buffer.end);
  }

  #mayCutFor(serial: number): boolean {
    if (serial <= this.#cutForSerial) return false;
    this.#cutForSerial = this.#serial;
    return true;
  }

  /** A window that the sender does not fill has not been tested, and must not grow. */
  #windowIsInUse(): boolean {
    const { window, isInSlowStart } = this.#congestion;
    const most = Math.max(this.#mostInFlight, this.#round.mostInFlight);
    return window < (isInSlowStart ? 2 * most : most + 1);
  }

  #count(delivered: number, marks: number, echo: number): void {
    const round = this.#round;
    round.delivered += delivered;
    if (echo <= round.endSerial) return;
    this.#congestion.onRound?.(Math.min((marks - round.marksBefore) / (round.delivered || 1), 1));
    this.#mostInFlight = round.mostInFlight;
    round.endSerial = this.#serial;
    round.marksBefore = marks;
    round.delivered = round.mostInFlight = 0;
  }

  /** RFC 6298. */
  #sample(roundTripNs: number): void {
    const isFirst = this.#smoothedNs === 0;
    const errorNs = roundTripNs - this.#smoothedNs;
    this.#variationNs += isFirst ? roundTripNs / 2 : (Math.abs(errorNs) - this.#variationNs) / 4;
    this.#smoothedNs += isFirst ? errorNs : errorNs / 8;
  }

  #setAlarm(): void {
    const floorNs = this.#context.scenario.tcp.minTimeoutMs * NS_PER_MS;
    const smoothedNs = this.#smoothedNs;
    const timeoutNs =
      smoothedNs === 0 ? TCP.firstTimeoutNs : smoothedNs + Math.max(4 * this.#variationNs, floorNs);
    // The ACK of a lone segment may be delayed, so its probe waits as long as a timeout would.
    const probeNs = 2 * smoothedNs + (this.#inFlight.length === 1 ? floorNs : TCP.probeSlackNs);
    const backedOffNs = Math.min(timeoutNs * 2 ** this.#timeouts, TCP.maxTimeoutNs);
    this.#alarmSetNs = this.#context.world.nowNs();
    this.#alarm.set(this.#mayProbe ? Math.min(probeNs, backedOffNs) : backedOffNs);
  }

  #onAlarm(): void {
    const { world, scenario, byLoss } = this.#context;
    const waitedNs = world.nowNs() - this.#alarmSetNs;
    if (!this.#heldBy) byLoss.addPast(waitedNs);
    // A probe that comes sooner is no timeout.
    if (waitedNs >= scenario.tcp.minTimeoutMs * NS_PER_MS) world.losses.onTimeout(waitedNs);
    if (this.#inFlight.length === 0) {
      this.#probe = { start: this.next, end: this.next };
    } else if (this.#mayProbe) {
      this.#probe = this.#newest;
    } else {
      const missing = [...this.#lost.takeAll(), ...this.#inFlight.takeAll()].filter(
        ({ end }) => end > this.#acknowledged,
      );
      const byStart = new Map(missing.map((range) => [range.start, range]));
      for (const range of [...byStart.values()].sort((a, b) => a.start - b.start)) {
        if (range.end > range.start) this.#lost.push(range);
      }
      this.#cutForSerial = this.#serial;
      this.#congestion.onTimeout(this.#timeouts++ === 0);
    }
    this.#mayProbe = false;
    this.#onSendable();
  }

  #holdBy(cause: Holdups | undefined): void {
    if (cause === this.#heldBy) return;
    this.#heldBy?.change(-1);
    cause?.change(1);
    this.#heldBy = cause;
  }
}
