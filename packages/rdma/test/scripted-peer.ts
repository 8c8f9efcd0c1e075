/** An adapter, and a peer played by the test. The peer's bytes are built and read by hand. */

import {
  CompletionQueue,
  InfinibandAdapter,
  KeyTable,
  ProtectionDomain,
  packetBytes,
  readPacket,
} from "@nvmeof/rdma";
import { VirtualClock } from "@nvmeof/wire";
import { bytesOf } from "../../../test/support/datagrams.js";

export const MS = 1e6;
export const MTU = 256;
export const PEER = { host: "10.0.0.2", port: 4791 };
export const PEER_QPN = 0x77;
export const PEER_ID = 0xaabbccdd;
export const [REQ, MRA, REJ, REP, RTU, DREQ, DREP] = [0x10, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16];

/** Big-endian fields, each as [bytes, value]. */
export function be(...fields) {
  const hex = fields.map(([size, value]) => value.toString(16).padStart(2 * size, "0"));
  return Buffer.from(hex.join(""), "hex");
}

/** A CM message's 232 bytes, from pieces by their offsets. */
export function body(pieces) {
  const bytes = Buffer.alloc(232);
  for (const [offset, piece] of Object.entries(pieces)) bytes.set(piece, Number(offset));
  return bytes;
}

export const aeth = (syndrome) => be([1, syndrome], [3, 0]);
export const reth = ({ address, key }, length) => be([8, address], [4, key], [4, length]);

export class Script {
  clock = new VirtualClock();
  domain = new ProtectionDomain(new KeyTable());
  /** Such as "send success", and then "ended failed". */
  events = [];
  #awake = [];

  /** Both sides' PSNs start at `psn`. */
  constructor({ psn = 100, ...settings } = {}) {
    this.psn = psn;
    let ids = 0;
    this.adapter = new InfinibandAdapter({
      clock: this.clock,
      random: { below: () => 0, uint32: () => (++ids << 24) | psn },
      link: { wake: (source) => this.#awake.push(source) },
      framing: "roce-v2",
      address: { host: "10.0.0.1", port: 4791 },
      settings: { pathMtu: MTU, ackTimeoutNs: MS, cmTimeoutNs: 10 * MS, ...settings },
    });
    this.setup = {
      domain: this.domain,
      completions: new CompletionQueue(({ work, status }) =>
        this.events.push(`${work.opcode} ${status}`),
      ),
      onEstablished: (parameters) => (this.theirs = parameters),
      onEnded: (ending) => this.events.push(`ended ${(this.ending = ending).kind}`),
    };
  }

  /** Takes what the adapter has to send. PSNs are given from the first one. */
  pull(most = Infinity) {
    const packets = [];
    while (packets.length < most && this.#awake.length > 0) {
      const packet = this.#awake[0].take();
      if (!packet) {
        this.#awake.shift();
        continue;
      }
      const bytes = bytesOf(packet).subarray(0, packetBytes(packet) - (-packet.payloadBytes & 3));
      packets.push({
        opcode: bytes[0],
        qpn: bytes.readUIntBE(5, 3),
        asks: bytes[8] === 0x80,
        psn: ((bytes.readUIntBE(9, 3) - this.psn) << 8) >> 8,
        rest: bytes.subarray(12),
        tag: packet.tag,
        ...(bytes[0] === 0x64 && { cm: bytes.readUInt16BE(36), body: bytes.subarray(44) }),
      });
    }
    return packets;
  }

  /** Such as "04@0!": the opcode, the PSN, and whether an ACK is asked for; or an ACK's syndrome. */
  brief(most) {
    const hex = (byte) => byte.toString(16).padStart(2, "0");
    return this.pull(most).map(({ opcode, psn, asks, rest, cm }) => {
      if (cm) return `cm ${hex(cm)}`;
      return opcode === 0x11
        ? `aeth ${hex(rest[0])}@${psn}`
        : `${hex(opcode)}@${psn}${asks ? "!" : ""}`;
    });
  }

  feed(
    opcode,
    psn,
    { extension = [], data = [], qpn = this.qpn, from = PEER, asks, ...rest } = {},
  ) {
    const pad = (-data.length & 3) << 4;
    const wrapped = (this.psn + psn) & 0xffffff;
    const bth = be(
      [1, opcode],
      [1, pad],
      [2, 0xffff],
      [4, qpn],
      [1, asks ? 0x80 : 0],
      [3, wrapped],
    );
    const bytes = Buffer.concat([
      bth,
      ...[extension, data, Array(pad >> 4)].map((each) => Buffer.from(each)),
    ]);
    this.adapter.receive(Object.assign(readPacket(bytes, 0, bytes.length), rest), from);
  }

  answer(syndrome, psn, qpn = this.qpn) {
    this.feed(0x11, psn, { extension: aeth(syndrome), qpn });
  }

  feedCm(attribute, pieces) {
    const mad = be([4, 0x01070203], [4, 0], [8, 0x2_0000_0001], [2, attribute], [6, 0]);
    const extension = be([4, 0x80010000], [4, 1]);
    this.feed(0x64, 0, { extension, data: Buffer.concat([mad, body(pieces)]), qpn: 1 });
  }

  /** The IDs with which the peer's messages start. */
  get ids() {
    return { 0: be([4, PEER_ID], [4, this.id]) };
  }

  feedReq(changes = {}) {
    this.feedCm(REQ, {
      0: be([4, PEER_ID]),
      8: be([8, 0x0106_1144]),
      32: be([3, PEER_QPN], [1, 9]),
      44: be([3, this.psn], [1, 7], [2, 0xffff], [1, 0x17]),
      140: be([1, 0], [1, 0x40], [2, 5000], [16, 0x0a000002], [16, 0x0a000001], [1, 42]),
      ...changes,
    });
  }

  feedRep({ reads = 2, rnrRetries = 7, psn = this.psn } = {}) {
    const limits = be([1, reads], [1, 0], [1, 0], [1, rnrRetries << 5]);
    this.feedCm(REP, { ...this.ids, 12: be([3, PEER_QPN]), 20: be([3, psn]), 24: limits });
  }

  /** Has the adapter send a REQ, and returns its body. */
  request() {
    const ours = { privateData: Uint8Array.of(7), responderResources: 2, initiatorDepth: 16 };
    this.pair = this.adapter.connector(PEER, 4420)(ours, this.setup);
    const [{ body }] = this.pull();
    this.id = body.readUInt32BE(0);
    this.qpn = body.readUIntBE(32, 3);
    return body;
  }

  connect(reply) {
    this.request();
    this.feedRep(reply);
    this.pull();
    return this;
  }

  /** Accepts every request on port 4420. */
  listen() {
    this.requests = [];
    const ours = { privateData: Uint8Array.of(8), responderResources: 2, initiatorDepth: 16 };
    return this.adapter.listen(4420, (request) => {
      this.requests.push(request);
      this.pair = request.accept(ours, this.setup);
    });
  }

  /** Has the adapter send a REP, and returns its body. */
  reply() {
    this.feedReq();
    const [{ body }] = this.pull();
    this.id = body.readUInt32BE(0);
    this.qpn = body.readUIntBE(12, 3);
    return body;
  }
}
