/** A Fibre Channel port on FCIP, made by hand and without the product's codecs. */

import { HOST_NQN, NQN } from "../../../test/support/lab.js";

export const hex = (text) => Buffer.from(text.replace(/\s/g, ""), "hex");
const be = (size, value) => hex(value.toString(16).padStart(2 * size, "0"));

/** `size` zeroes, with the parts that are given by their offsets. */
export function bytesOf(size, parts) {
  const bytes = Buffer.alloc(size);
  for (const [at, part] of Object.entries(parts)) {
    bytes.set(typeof part === "string" ? hex(part) : part, Number(at));
  }
  return bytes;
}

function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return be(4, ~crc >>> 0).reverse();
}

const withComplement = (high, low) => Buffer.from([high, low, ~high, ~low]);

export function encapsulate(fields, payload = Buffer.alloc(0)) {
  const { rCtl, dId, sId, type, oxId, rxId = 0xffff, fCtl = 0x290000 } = fields;
  const { seqId = 0, seqCnt = 0, offset = 0, sof = 0x2e } = fields;
  const frame = Buffer.concat([
    ...[be(1, rCtl), be(3, dId), be(4, sId), be(1, type), be(3, fCtl)],
    ...[be(1, seqId), be(3, seqCnt), be(2, oxId), be(2, rxId), be(4, offset), payload],
  ]);
  const words = (frame.length + 40) / 4;
  const eof = fCtl & 0x080000 ? 0x42 : 0x41;
  return Buffer.concat([
    ...[hex("0101fefe 0101fefe 0000ffff"), withComplement(words >> 8, words), Buffer.alloc(12)],
    ...[withComplement(sof, sof), frame, crc32(frame), withComplement(eof, eof)],
  ]);
}

export function parseHeader(bytes) {
  const field = (at, size) => bytes.readUIntBE(at, size);
  return {
    ...{ rCtl: bytes[0], dId: field(1, 3), sId: field(5, 3), type: bytes[8], fCtl: field(9, 3) },
    ...{ seqCnt: field(14, 2), oxId: field(16, 2), rxId: field(18, 2), offset: field(20, 4) },
    payload: bytes.subarray(24),
  };
}

export const login = (code, wwpn, receiveBytes = 2112) =>
  bytesOf(116, {
    0: [code],
    4: "2020 000a 8000",
    10: be(2, receiveBytes),
    20: be(8, wwpn),
    28: be(8, wwpn ^ (3n << 60n)),
    68: "8800",
    74: be(2, receiveBytes),
  });

export const PRLI = hex("20140018 28000000 00000000 00000000 00000020 00000000");
export const nameRequest = (code, body) => hex(`01000000 fc020000 ${code} 0000 00000000 ${body}`);

export const createAssociation = (erspRatio = 8, sqsize = 31, size = 1024) =>
  bytesOf(size, {
    0: [3],
    4: be(4, size - 8),
    8: "00000003",
    12: be(4, size - 16),
    16: be(2, erspRatio),
    56: "ffff",
    58: be(2, sqsize),
    80: Buffer.from(HOST_NQN),
    336: Buffer.from(NQN),
  });

export const createConnection = (association, qid, erspRatio, sqsize) =>
  bytesOf(80, {
    0: "04000000 00000048 00000007 00000008",
    16: association,
    24: "00000004 00000030",
    32: be(2, erspRatio),
    72: be(2, qid),
    74: be(2, sqsize),
  });

export const disconnect = (association) =>
  bytesOf(48, {
    0: "05000000 00000028 00000007 00000008",
    16: association,
    24: "00000005 00000010",
  });

/** A submission queue entry with a transport SGL, from its dwords by number. */
export function sqe(opcode, length, dwords = {}, flags = 0x40) {
  const entry = bytesOf(64, { 0: [opcode, flags, 0x34, 0x12], 39: [0x5a] });
  for (const [index, value] of Object.entries({ 8: length, ...dwords })) {
    entry.writeUInt32LE(value, 4 * index);
  }
  return entry;
}

export function commandUnit(connection, entry, length = entry.readUInt32LE(32)) {
  const flags = length === 0 ? 0 : entry[entry[0] === 0x7f ? 4 : 0] & 3;
  return bytesOf(96, { 0: "fd280018", 7: [flags], 8: connection, 20: be(4, length), 24: entry });
}

export class RawPort {
  id = 0;
  target;
  /** Why the far end closed the stream. */
  closed;
  #lab;
  #input = Buffer.alloc(0);
  #oxId = 0x100;

  constructor(lab, stream) {
    this.#lab = lab;
    this.stream = stream;
    stream.start({
      onData: (bytes) => (this.#input = Buffer.concat([this.#input, bytes])),
      onDrain() {},
      onClose: (reason) => (this.closed = reason),
    });
  }

  /** Sends a frame, which opens an exchange unless it names one. Returns its OX_ID. */
  post(fields, payload) {
    const all = { dId: this.target, sId: this.id, oxId: fields.oxId ?? this.#oxId++, ...fields };
    this.stream.write(encapsulate(all, payload));
    return all.oxId;
  }

  /** The frames that have come since the last call. It throws at a bad CRC or delimiter. */
  take() {
    this.#lab.settle();
    const frames = [];
    while (this.#input.length > 0) {
      const length = 4 * this.#input.readUInt16BE(12);
      const bytes = this.#input.subarray(0, length);
      const frame = parseHeader(bytes.subarray(32, -8));
      const fields = { ...frame, seqId: bytes[44], sof: bytes[28] };
      if (!encapsulate(fields, frame.payload).equals(bytes)) throw new Error("a malformed frame");
      frames.push({ ...frame, sof: bytes[28] });
      this.#input = this.#input.subarray(length);
    }
    return frames;
  }

  send(fields, payload) {
    this.post(fields, payload);
    return this.take();
  }

  els(payload, dId = this.target) {
    return this.send({ rCtl: 0x22, type: 0x01, dId }, payload)[0]?.payload;
  }

  askNames(code, body) {
    return this.send({ rCtl: 0x02, type: 0x20, dId: 0xfffffc }, nameRequest(code, body))[0]
      ?.payload;
  }

  linkService(payload) {
    return this.send({ rCtl: 0x32, type: 0x28 }, payload).at(-1)?.payload;
  }

  /** FLOGI, and a login to the name server. */
  join(wwpn = 0x2000000000000001n) {
    this.wwpn = wwpn;
    this.id = this.send({ rCtl: 0x22, type: 0x01, dId: 0xfffffe }, login(4, wwpn))[0].dId;
    this.els(login(3, wwpn), 0xfffffc);
    return this;
  }

  findTarget() {
    this.target = this.askNames("0171", "00000028").readUIntBE(17, 3);
    return this;
  }

  logIn(receiveBytes) {
    this.join()
      .findTarget()
      .els(login(3, this.wwpn, receiveBytes));
    this.els(PRLI);
    return this;
  }

  command(connection, entry, length) {
    return this.send({ rCtl: 0x06, type: 0x08 }, commandUnit(connection, entry, length));
  }

  /** Answers an XFER_RDY, in frames of 2 KiB, but for those that `keep` turns down. */
  data({ oxId, rxId }, bytes, keep = () => true) {
    for (let offset = 0; offset < bytes.length; offset += 2048) {
      const seqCnt = offset / 2048;
      const fCtl = offset + 2048 >= bytes.length ? 0x090008 : 0x000008;
      const fields = { rCtl: 0x01, type: 0x08, oxId, rxId, fCtl, seqCnt, offset };
      const part = bytes.subarray(offset, offset + 2048);
      if (keep(seqCnt)) this.post({ ...fields, sof: seqCnt === 0 ? 0x2e : 0x36 }, part);
    }
    return this.take();
  }

  /** An association with an enabled controller and one I/O connection, `io`. */
  associate({ erspRatio = 100, sqsize = 127 } = {}) {
    const connect = (connection, qid, size, cntlid) => {
      const [ready] = this.command(connection, sqe(0x7f, 1024, { 1: 1, 10: qid << 16, 11: size }));
      const names = { 16: cntlid, 256: Buffer.from(NQN), 512: Buffer.from(HOST_NQN) };
      return this.data(ready, bytesOf(1024, names))[0].payload.subarray(16, 18);
    };
    const created = this.linkService(createAssociation());
    this.association = created.subarray(32, 40);
    this.admin = created.subarray(48, 56);
    const cntlid = connect(this.admin, 0, 31, "ffff");
    this.command(this.admin, sqe(0x7f, 0, { 11: 0x14, 12: 0x460001 }));
    this.io = this.linkService(createConnection(this.association, 1, erspRatio, sqsize)).subarray(
      32,
    );
    connect(this.io, 1, sqsize, cntlid);
    return this;
  }
}
