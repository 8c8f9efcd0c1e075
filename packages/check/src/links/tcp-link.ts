/** One NVMe/TCP connection, on which a check sends and reads PDUs for itself. */

import { Command, type MessageTransport, SglType } from "@nvmeof/nvme";
import {
  COMMON_HEADER_BYTES,
  CommonField,
  decodeTransfer,
  framingOf,
  Initialize,
  PduFlag,
  PduType,
  PduWriter,
  SHORT_HEADER_BYTES,
  type TcpHostSettings,
  type TcpHostTransport,
  tcpHostTransport,
} from "@nvmeof/transport-tcp";
import {
  type ByteStream,
  type Decoded,
  payloadOf,
  type StreamReceiver,
  type Task,
  until,
} from "@nvmeof/wire";
import type { Question } from "../evidence.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";
import { Inbox } from "./inbox.js";
import { Pdu } from "./pdu.js";
import { tappedDial } from "./tapped-dial.js";

/** No check reads more than this on a link in one command. */
export const MAX_READ_BYTES = 128 * 1024;
/** With room for a block's metadata, and for any header, padding and digests. */
const MAX_PDU_BYTES = 2 * MAX_READ_BYTES;
/** Far more PDUs than a sound target needs for one command. */
export const MAX_PDUS = 1024;

export type InitializeFields = Decoded<typeof Initialize>;

/**
 * Our own host may use the connection first, to connect and to authenticate. The link hears what
 * the host hears, and once it is seized, the host hears no more.
 */
export class TcpLink {
  readonly writer: PduWriter;
  readonly inbox: Inbox<Pdu>;
  /** What the target's ICResp said, once it has come. */
  terms!: InitializeFields;
  readonly #probe: Probe;
  readonly #stream: ByteStream;
  #host: StreamReceiver | undefined;
  #partial: Buffer = Buffer.alloc(0);
  /** Only the first PDU may set the terms, so our own host has judged them before a check sends data. */
  #isFirstPdu = true;

  constructor(probe: Probe, stream: ByteStream) {
    this.writer = new PduWriter(stream);
    this.inbox = new Inbox(probe);
    this.#probe = probe;
    this.#stream = stream;
    probe.cleanUp.add(() => stream.close());
  }

  start(host?: StreamReceiver): void {
    this.#host = host;
    this.#stream.start({
      onData: (bytes) => {
        this.#cutIntoPdus(bytes);
        this.#host?.onData(bytes);
      },
      onDrain: () => undefined,
      onClose: (reason, isSilent) => {
        this.inbox.end(`the end of the connection (${reason})`);
        this.#host?.onClose(reason, isSilent);
      },
    });
  }

  /** To be called when the host has no command outstanding. */
  seize(): this {
    this.#host = undefined;
    this.inbox.takeAll();
    return this;
  }

  /** Asks for the digests that the user's host does, as a target may require them. */
  sendIcReq(changes: Partial<InitializeFields> = {}): Uint8Array {
    const { hdrDigest, dataDigest } = this.#probe.subject.profile;
    const dgst = (hdrDigest ? PduFlag.headerDigest : 0) | (dataDigest ? PduFlag.dataDigest : 0);
    const { size } = Initialize;
    const pdu = Initialize.encode({
      type: PduType.icReq,
      hlen: size,
      plen: size,
      dgst,
      ...changes,
    });
    this.#stream.write(pdu);
    return pdu;
  }

  /** A command whose `length` bytes of data travel outside its capsule. */
  sendCommand(
    qid: number,
    fields: Partial<Command>,
    length: number,
    sglType: number = SglType.transport,
  ): void {
    const command = Command.of(fields);
    this.#probe.permit(command, qid);
    command.setSgl(sglType, length);
    this.writer.command(command);
  }

  /** Sends the part of `data` that an R2T asks for, or as much of it as there is. */
  sendData(r2t: Pdu, data: Uint8Array, pieceBytes = this.terms.limit): void {
    const asked = decodeTransfer(r2t.view, 0);
    const end = Math.min(asked.offset + asked.length, data.length);
    for (let offset = asked.offset; offset < end; offset += pieceBytes) {
      const piece = data.subarray(offset, Math.min(offset + pieceBytes, end));
      const flags = offset + piece.length === end ? PduFlag.last : 0;
      const transfer = { ...asked, offset, length: piece.length };
      this.writer.transfer(PduType.h2cData, flags, transfer, payloadOf(piece));
    }
  }

  /** Answers the R2Ts that come next, and gives the PDU that follows them. */
  *answerR2ts(question: Question, data: Uint8Array): Task<Pdu> {
    for (let count = 0; ; count++) {
      const pdu = yield* this.inbox.take(question);
      if (pdu.type !== PduType.r2t || count === MAX_PDUS) return pdu;
      this.sendData(pdu, data);
    }
  }

  /** The C2HData PDUs that come next, and the PDU that ends their command. */
  *answer(question: Question): Task<Pdu[]> {
    const pdus = [yield* this.inbox.take(question)];
    while (!pdus.at(-1)!.endsCommand && pdus.length < MAX_PDUS) {
      pdus.push(yield* this.inbox.take(question));
    }
    return pdus;
  }

  #cutIntoPdus(bytes: Uint8Array): void {
    if (this.inbox.hasEnded) return;
    this.#partial = Buffer.concat([this.#partial, bytes]);
    while (this.#partial.length >= COMMON_HEADER_BYTES) {
      const plen = this.#partial.readUInt32LE(CommonField.plen);
      if (plen < SHORT_HEADER_BYTES || plen > MAX_PDU_BYTES) {
        this.inbox.end(`a PDU with PLEN ${plen}`);
        return;
      }
      if (this.#partial.length < plen) return;
      this.#onPdu(new Pdu(this.#partial.subarray(0, plen)));
      this.#partial = this.#partial.subarray(plen);
    }
  }

  #onPdu(pdu: Pdu): void {
    if (this.#isFirstPdu && pdu.type === PduType.icResp && pdu.bytes.length >= Initialize.size) {
      this.terms = Initialize.decode(pdu.bytes);
      this.writer.framing = framingOf(this.terms.dgst, this.terms.pda);
    }
    this.#isFirstPdu = false;
    this.inbox.put(pdu);
  }
}

/** Skips the check on any other fabric. */
export function tcpOf(probe: Probe, transport: MessageTransport): TcpHostSettings {
  return (transport as Partial<TcpHostTransport>).tcp ?? probe.skip("the fabric is not TCP");
}

/** A connection on which nothing has been sent. */
export function* openTcpLink(probe: Probe): Task<TcpLink> {
  const { name, dial } = tcpOf(probe, probe.dial());
  const question = { sent: `a request for a connection to ${name}`, expected: "a connection" };
  const dialling = until<TcpLink>((settle) => {
    const stop = dial((outcome) => {
      if ("error" in outcome) {
        settle(outcome);
        return;
      }
      const link = new TcpLink(probe, outcome.value);
      link.start();
      settle({ value: link });
    });
    probe.cleanUp.add(stop);
  });
  return yield* probe.within(question, dialling);
}

export interface TappedController {
  readonly controller: ProbeController;
  /** One for each queue that it has opened, in order. */
  readonly links: readonly TcpLink[];
}

/** The admin connection of a new controller, before its Connect. `changes` go into each ICReq. */
export function* openTapped(
  probe: Probe,
  changes: Partial<TcpHostSettings> = {},
): Task<TappedController> {
  const links: TcpLink[] = [];
  const tapped = (stream: ByteStream): ByteStream => {
    const link = new TcpLink(probe, stream);
    links.push(link);
    return {
      ...{ local: stream.local, remote: stream.remote, congested: false },
      start: (host) => link.start(host),
      write: (bytes) => stream.write(bytes),
      send: (payload) => stream.send(payload),
      pause: () => stream.pause(),
      resume: () => stream.resume(),
      close: () => stream.close(),
      abort: () => stream.abort(),
    };
  };
  const tap = (transport: MessageTransport): MessageTransport => {
    const settings = tcpOf(probe, transport);
    const dial = tappedDial(settings.dial, tapped);
    return tcpHostTransport({ ...settings, ...changes, dial });
  };
  return { controller: yield* probe.open({ tap }), links };
}

/** The admin queue of an enabled controller, from which no data has come yet. */
export function* seizeAdminLink(probe: Probe, changes?: Partial<TcpHostSettings>): Task<TcpLink> {
  const { controller, links } = yield* openTapped(probe, changes);
  yield* controller.connect();
  yield* controller.enable();
  return links[0]!.seize();
}
