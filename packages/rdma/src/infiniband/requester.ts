import { Alarm, type Timer } from "@nvmeof/wire";
import type { SendWork, WorkStatus } from "../verbs/index.js";
import type { Channel } from "./channel.js";
import { Message } from "./message.js";
import {
  copyPayload,
  countAt,
  type Packet,
  PacketOpcode,
  psnDistance,
  Syndrome,
} from "./packet.js";
import { WindowShare } from "./peer-window.js";
import { rnrDelayNsOf } from "./times.js";

const RETRY_FOR_EVER = 7;
/** A long message asks for this many ACKs in each window, so that the window keeps moving. */
const ACKS_PER_WINDOW = 4;
/** A timeout that may grow is at least this many of the peer's usual answer times. */
const PATIENCE = 4;

/** The send queue of a reliable connection, with go-back-N. Its PSNs are counted without wrapping. */
export class Requester {
  readonly #channel: Channel;
  readonly #ackAlarm: Alarm;
  readonly #share: WindowShare;
  #oldest: Message | undefined;
  #newest: Message | undefined;
  /** The message that has `#nextPsn`. */
  #current: Message | undefined;
  #unackedPsn: number;
  #nextPsn: number;
  /** The first PSN that has never been sent. */
  #freshPsn: number;
  /** An answer is owed for what lies below this. */
  #askedPsn: number;
  #postedPsn: number;
  /** Since when an answer has been owed, through any retries. */
  #waitingSinceNs = 0;
  #readsPosted = 0;
  #readsDone = 0;
  #retries = 0;
  #rnrRetries = 0;
  #rnrWait: Timer | undefined;
  /** One gap shows in every response that follows it, and must send us back only once. */
  #isMendingGap = false;

  constructor(channel: Channel) {
    this.#channel = channel;
    this.#share = new WindowShare(channel.peerWindow, channel.wake);
    this.#unackedPsn = this.#nextPsn = this.#freshPsn = channel.terms.sendPsn;
    this.#askedPsn = this.#postedPsn = channel.terms.sendPsn;
    this.#ackAlarm = new Alarm(channel.clock, () => {
      channel.counters.ackTimeouts++;
      this.#isMendingGap = false;
      this.#retry();
    });
  }

  post(work: SendWork): void {
    if (work.opcode === "read") {
      // Nothing holds back the responses to a Read, so none asks for more than a window.
      const most = this.#channel.settings.windowPackets * this.#channel.terms.pathMtu;
      let offset = 0;
      do {
        this.#append(work, offset, Math.min(most, work.into.length - offset));
        this.#readsPosted++;
      } while ((offset += most) < work.into.length);
    } else {
      const bytes = work.payload.chunks.reduce((sum, chunk) => sum + chunk.length, 0);
      this.#append(work, 0, bytes);
    }
    this.#channel.wake();
  }

  take(mostCount: number): Packet | undefined {
    const message = this.#current;
    const { settings, counters } = this.#channel;
    if (!message || !this.#maySend(message)) {
      this.#share.freeSpare();
      return undefined;
    }
    const psn = this.#nextPsn;
    const isRead = message.work.opcode === "read";
    const count = isRead ? 1 : countAt(psn, message.firstPsn, message.endPsn, mostCount);
    const next = (this.#nextPsn = isRead ? message.endPsn : psn + count);
    this.#share.use(next - psn);
    if (psn < this.#freshPsn)
      counters.retransmittedPackets += Math.min(count, this.#freshPsn - psn);
    this.#freshPsn = Math.max(this.#freshPsn, next);
    if (next === message.endPsn) this.#current = message.next;

    const ackRequest =
      next === message.endPsn ||
      !this.#share.hasRoom ||
      next - this.#unackedPsn >= settings.windowPackets ||
      (next - this.#askedPsn) * ACKS_PER_WINDOW >= settings.windowPackets;
    if (ackRequest) {
      this.#askedPsn = next;
      if (!this.#ackAlarm.isSet) this.#setAlarm();
    }
    return message.packetAt(psn, count, ackRequest, this.#channel);
  }

  onResponse(packet: Packet): void {
    const psn = this.#unackedPsn + psnDistance(packet.psn, this.#unackedPsn);
    if (psn < this.#unackedPsn || psn >= this.#freshPsn) return;
    const { opcode, syndrome } = packet;
    const isAcknowledge = opcode === PacketOpcode.acknowledge;
    // Every response acknowledges what came before it.
    const settledPsn = isAcknowledge && syndrome < Syndrome.receiverNotReady ? psn + 1 : psn;
    this.#acknowledgeBelow(settledPsn);
    if (this.#channel.loan.isOver) return;

    if (syndrome > Syndrome.sequenceError) this.#onRefused(psn, syndrome);
    else if (this.#unackedPsn < settledPsn || syndrome === Syndrome.sequenceError) this.#onGap();
    else if (!isAcknowledge) this.#onReadResponse(packet);
    else if ((syndrome & 0xe0) === Syndrome.receiverNotReady) this.#onNotReady(syndrome & 0x1f);
  }

  /** Gives back the work that has not completed, oldest first. */
  stop(): SendWork[] {
    this.#ackAlarm.stop();
    this.#rnrWait?.cancel();
    this.#share.keep(this.#nextPsn - this.#unackedPsn);
    this.#share.leave();
    const left: SendWork[] = [];
    for (let each = this.#oldest; each; each = each.next) if (each.endsWork) left.push(each.work);
    this.#oldest = this.#newest = this.#current = undefined;
    return left;
  }

  #append(work: SendWork, offset: number, bytes: number): void {
    const message = new Message(work, offset, bytes, {
      firstPsn: this.#postedPsn,
      readsBefore: this.#readsPosted,
      pathMtu: this.#channel.terms.pathMtu,
    });
    this.#postedPsn = message.endPsn;
    if (this.#oldest) this.#newest!.next = message;
    else this.#oldest = message;
    this.#newest = message;
    this.#current ??= message;
  }

  #maySend({ work, readsBefore, endPsn }: Message): boolean {
    const { settings, terms } = this.#channel;
    if (this.#rnrWait || this.#nextPsn - this.#unackedPsn >= settings.windowPackets) return false;
    // A peer that answers no Reads is still sent one, so that it fails and does not wait for ever.
    const depth = terms.initiatorDepth || 1;
    if (work.opcode === "read" && readsBefore - this.#readsDone >= depth) return false;
    if (!this.#share.hasRoom)
      this.#share.awaitRoom(work.opcode === "read" ? endPsn - this.#nextPsn : 1);
    return this.#share.hasRoom;
  }

  /** Stops at a Read, which only its own responses acknowledge. */
  #acknowledgeBelow(psn: number): void {
    const before = this.#unackedPsn;
    while (this.#unackedPsn < psn && this.#oldest && this.#oldest.work.opcode !== "read") {
      this.#advance(Math.min(psn, this.#oldest.endPsn));
    }
    if (this.#unackedPsn > before) this.#onProgress();
  }

  #onReadResponse(packet: Packet): void {
    const { work, offset, bytes, firstPsn } = this.#oldest!;
    const { pathMtu } = this.#channel.terms;
    const start = (this.#unackedPsn - firstPsn) * pathMtu;
    const expectedBytes = Math.min(packet.count * pathMtu, bytes - start);
    if (work.opcode !== "read" || packet.payloadBytes !== expectedBytes) {
      this.#fail("bad-response", "the peer sent a Read response that fits no Read");
      return;
    }
    copyPayload(packet, work.into, offset + start);
    this.#advance(this.#unackedPsn + packet.count);
    this.#onProgress();
  }

  /** `psn` lies within the oldest message, or at its end. */
  #advance(psn: number): void {
    const message = this.#oldest!;
    const isDone = psn === message.endPsn;
    const freed = Math.min(psn, this.#nextPsn) - this.#unackedPsn;
    this.#unackedPsn = psn;
    if (isDone) {
      this.#oldest = message.next;
      // A dead message in the old generation would keep all later ones from being collected young.
      message.next = undefined;
    }
    if (isDone && message.work.opcode === "read") this.#readsDone++;
    if (!this.#oldest) this.#newest = undefined;
    if (this.#nextPsn <= psn) {
      this.#nextPsn = psn;
      this.#current = this.#oldest;
    }
    this.#share.free(freed);
    if (this.#current) this.#channel.wake();
    if (isDone && message.endsWork) {
      this.#channel.complete({ work: message.work, status: "success", bytes: 0 });
    }
  }

  /** The peer has answered, so the wait for what is still owed starts afresh. */
  #onProgress(): void {
    const { peerWindow, clock, loan } = this.#channel;
    if (loan.isOver) return;
    if (this.#ackAlarm.isSet) peerWindow.onAnswer(clock.nowNs() - this.#waitingSinceNs);
    this.#retries = this.#rnrRetries = 0;
    this.#isMendingGap = false;
    if (this.#unackedPsn < this.#askedPsn) this.#setAlarm();
    else this.#ackAlarm.clear();
  }

  #onGap(): void {
    if (this.#isMendingGap || this.#rnrWait) return;
    this.#isMendingGap = true;
    this.#retry();
  }

  #onNotReady(delayCode: number): void {
    if (this.#rnrWait) return;
    const { clock, terms, wake } = this.#channel;
    if (terms.rnrRetryCount !== RETRY_FOR_EVER && this.#rnrRetries++ >= terms.rnrRetryCount) {
      this.#fail("rnr-retry-exceeded", "the peer had no Receive ready");
      return;
    }
    this.#retries = 0;
    this.#rnrWait = clock.after(rnrDelayNsOf(delayCode), () => {
      this.#rnrWait = undefined;
      wake();
    });
    this.#goBack();
  }

  #onRefused(psn: number, syndrome: number): void {
    let message = this.#oldest!;
    while (message.endPsn <= psn) message = message.next!;
    if (syndrome === Syndrome.accessError) {
      this.#fail("remote-access", "the peer refused access to its memory", message);
    } else if (syndrome === Syndrome.invalidRequest) {
      this.#fail("remote-invalid-request", "the peer found a request invalid", message);
    } else {
      this.#fail("remote-operation", "the peer could not carry out a request", message);
    }
  }

  #retry(): void {
    if (this.#retries++ < this.#channel.terms.retryCount) this.#goBack();
    else this.#fail("retry-exceeded", "the peer stopped acknowledging");
  }

  #goBack(): void {
    this.#share.keep(this.#nextPsn - this.#unackedPsn);
    this.#nextPsn = this.#askedPsn = this.#unackedPsn;
    this.#current = this.#oldest;
    this.#ackAlarm.clear();
    this.#channel.wake();
  }

  #setAlarm(): void {
    const { settings, peerWindow, clock } = this.#channel;
    const { ackTimeoutNs, maxAckTimeoutNs = ackTimeoutNs } = settings;
    const firstNs = Math.max(ackTimeoutNs, PATIENCE * peerWindow.answerNs);
    if (this.#retries === 0) this.#waitingSinceNs = clock.nowNs();
    this.#ackAlarm.set(Math.min(firstNs * (1 << this.#retries), maxAckTimeoutNs));
  }

  #fail(status: WorkStatus, reason: string, message = this.#oldest): void {
    this.#channel.fail({ status, reason, work: message?.work });
  }
}
