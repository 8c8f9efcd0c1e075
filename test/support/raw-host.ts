import { completionOf, icReq, packed, pdu, splitPdus, sqe } from "./pdus.js";
import { HOST_NQN, NQN } from "./lab.js";

export const DISCOVERY = "nqn.2014-08.org.nvmexpress.discovery";

/** One end of a connection, that sends just the bytes that it is given. */
export class RawPeer {
  isClosed = false;
  #received = [];

  constructor(lab, stream = lab.network.connect()) {
    this.lab = lab;
    this.stream = stream;
    stream.start({
      onData: (bytes) => this.#received.push(Buffer.from(bytes)),
      onDrain() {},
      onClose: () => (this.isClosed = true),
    });
  }

  /** Sends, and returns the PDUs that have come since the last time. */
  exchange(...sent) {
    for (const bytes of sent) this.stream.write(bytes);
    this.lab.settle();
    const { pdus, rest } = splitPdus(Buffer.concat(this.#received));
    this.#received = [rest];
    return pdus;
  }

  close() {
    this.stream.close();
    this.lab.settle();
  }
}

/** A host's queue, driven by hand. */
export class RawQueue extends RawPeer {
  #lastCid = 0;

  constructor(lab, options = {}) {
    super(lab);
    this.digests = options.digests ?? 0;
    [this.icResp] = this.exchange(icReq(options));
  }

  /** `data` goes in the capsule; `length` describes data that the transport is to move. */
  capsule({ data, length = 0, cid = ++this.#lastCid & 0xffff, ...fields }) {
    const sgl = data ? [0x01, data.length] : [0x5a, length];
    return pdu(4, sqe({ cid, sgl, ...fields }), { data, digests: this.digests });
  }

  /** Sends commands, and returns the completions that have come. */
  post(...commands) {
    const pdus = this.exchange(...commands.map((command) => this.capsule(command)));
    return pdus.filter(({ type }) => type === 5).map(completionOf);
  }

  /** Sends a command, and returns its completion with any data. */
  command(command) {
    const pdus = this.exchange(this.capsule(command));
    const data = Buffer.concat(pdus.filter(({ type }) => type === 7).map((each) => each.data));
    return { ...completionOf(pdus.find(({ type }) => type === 5)), data };
  }

  connect({ qid = 0, sqsize = 31, cattr = 0, kato = 0, recfmt = 0, ...host } = {}) {
    const { cntlid = 0xffff, subnqn = NQN, hostnqn = HOST_NQN, hostid = 7 } = host;
    const data = packed(1024, [0, 1, hostid], [16, 2, cntlid]);
    data.write(subnqn, 256);
    data.write(hostnqn, 512);
    const dwords = { cdw10: recfmt | (qid << 16), cdw11: sqsize | (cattr << 16), cdw12: kato };
    return this.command({ opcode: 0x7f, nsid: 1, ...dwords, data });
  }

  getProperty(offset, size = 0) {
    return this.command({ opcode: 0x7f, nsid: 4, cdw10: size, cdw11: offset });
  }

  setProperty(offset, value) {
    return this.command({ opcode: 0x7f, nsid: 0, cdw11: offset, cdw12: value });
  }

  identify(cns, nsid = 0) {
    return this.command({ opcode: 0x06, nsid, cdw10: cns, length: 4096 });
  }

  getLog(lid, length, { offset = 0, retain = false, nsid = 0 } = {}) {
    const numd = length / 4 - 1;
    const cdw10 = lid | (retain ? 0x8000 : 0) | (numd << 16);
    return this.command({ opcode: 0x02, nsid, cdw10, cdw11: numd >>> 16, cdw12: offset, length });
  }

  getFeature(fid, fields = {}) {
    return this.command({ opcode: 0x0a, cdw10: fid, ...fields });
  }

  setFeature(fid, cdw11, fields = {}) {
    return this.command({ opcode: 0x09, cdw10: fid, cdw11, ...fields });
  }
}

/** An enabled controller's admin queue. */
export function adminQueue(lab, { cc = 0x460001, digests, ...connect } = {}) {
  const admin = new RawQueue(lab, { digests });
  admin.cntlid = admin.connect(connect).dw0;
  admin.setProperty(0x14, cc);
  return admin;
}

export function ioQueue(admin, { digests, hpda, ...connect } = {}) {
  const queue = new RawQueue(admin.lab, { digests, hpda });
  queue.connected = queue.connect({ qid: 1, cntlid: admin.cntlid, ...connect });
  return queue;
}

const blocks = (opcode, slba, count, rest) => ({
  opcode,
  nsid: 1,
  cdw10: slba,
  cdw12: count - 1,
  ...rest,
});

export const read = (slba, count = 1) => blocks(0x02, slba, count, { length: count * 512 });
export const write = (slba, data) => blocks(0x01, slba, data.length / 512, { data });
export const writeByR2t = (slba, count) => blocks(0x01, slba, count, { length: count * 512 });

/** A Copy. Each source is a line of text: its first block, its length, and perhaps its reference tag. */
export function copy(destination, sources, flags = 0, rest = {}) {
  const data = Buffer.alloc(32 * sources.length);
  sources.forEach((source, i) => {
    const [slba, blocks, tag = 0] = source.split(" ").map(Number);
    data.writeBigUInt64LE(BigInt(slba), 32 * i + 8);
    data.writeUInt16LE(blocks - 1, 32 * i + 16);
    data.writeUInt32LE(tag, 32 * i + 24);
  });
  const cdw12 = ((sources.length - 1) | flags) >>> 0;
  return { opcode: 0x19, nsid: 1, cdw10: destination, cdw12, data, ...rest };
}
