import { CompletionQueue, KeyTable, ProtectionDomain } from "@nvmeof/rdma";

export const parameters = (privateData = [], depth = 4) => ({
  privateData: Uint8Array.from(privateData),
  responderResources: depth,
  initiatorDepth: depth,
});

/** One end of a queue pair, which keeps all that it is told. */
export class End {
  completions = [];
  /** Payloads that have been posted and not released. */
  loans = 0;
  peer;
  ending;

  /** `open` connects or accepts with the setup that it is given. */
  constructor(open, { keys = new KeyTable(), takeReceive } = {}) {
    this.domain = new ProtectionDomain(keys);
    this.pair = open({
      domain: this.domain,
      completions: new CompletionQueue((completion) => this.completions.push({ ...completion })),
      takeReceive,
      onEstablished: (peer) => (this.peer = peer),
      onEnded: (ending) => (this.ending = ending),
    });
  }

  /** Such as "read success", in order. */
  get outcomes() {
    return this.completions.map(({ work, status }) => `${work.opcode} ${status}`);
  }

  /** The messages that have arrived. */
  get messages() {
    return this.completions
      .filter(({ work, status }) => work.opcode === "receive" && status === "success")
      .map(({ work, bytes }) => work.into.subarray(0, bytes));
  }

  receive(length) {
    const into = Buffer.alloc(length);
    this.pair.postReceive({ opcode: "receive", into });
    return into;
  }

  send(bytes, invalidateKey) {
    this.pair.postSend({ opcode: "send", payload: this.#lend(bytes), invalidateKey });
  }

  write({ key, address }, bytes) {
    this.pair.postSend({ opcode: "write", key, address, payload: this.#lend(bytes) });
  }

  read({ key, address }, length) {
    const into = Buffer.alloc(length);
    this.pair.postSend({ opcode: "read", key, address, into });
    return into;
  }

  /** A copy in uneven chunks, spoiled on release, so that whoever reads it later is found out. */
  #lend(bytes) {
    const copy = Buffer.from(bytes);
    const cuts = [0, copy.length >> 3, copy.length >> 3, (copy.length >> 1) + 1, Infinity];
    this.loans++;
    return {
      chunks: cuts.slice(1).map((end, i) => copy.subarray(cuts[i], end)),
      release: () => {
        copy.fill(0xee);
        this.loans--;
      },
    };
  }
}
