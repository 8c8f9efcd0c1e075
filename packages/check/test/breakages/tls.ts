import { onlyOn } from "../wire-faults.js";

// TLS is the live platform's. Here the target has none, and so admits a host with any key or none.
const host = { tlsKey: { key: new Uint8Array(32), transform: undefined } };

export const breakages = {
  "tls.wrong-key": { host },
  "tls.required": {
    host,
    // Each entry's TREQ says that a secure channel is required.
    onReply({ sent, data }) {
      const isWholeLog =
        sent.opcode === 2 && (sent.cdw10 & 0xff) === 0x70 && data.length % 1024 === 0;
      for (let at = sent.cdw12 === 0 ? 1024 : 0; isWholeLog && at < data.length; at += 1024)
        data[at + 3] = 1;
    },
  },
};

export const skips = onlyOn([], breakages);
