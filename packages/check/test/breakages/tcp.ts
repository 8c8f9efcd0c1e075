import { identifiesAs } from "../broken-target.js";
import { fromTarget, onlyOn, onPdus, toTarget } from "../wire-faults.js";

const [IC_REQ, IC_RESP, RESPONSE, H2C_DATA, C2H_DATA, R2T] = [0, 1, 5, 6, 7, 9];
const [LAST, SUCCESS] = [4, 8];
/** Longer than any Identify, so it is a Read's. */
const onReadData = (change) => fromTarget(C2H_DATA, (pdu) => pdu.length > 8192 && change(pdu));
/** Longer than those for the writes that save and restore blocks. */
const onLongR2t = (change) => fromTarget(R2T, (pdu) => pdu.readUInt32LE(16) > 65536 && change(pdu));

function halvesOf(r2t) {
  const half = r2t.readUInt32LE(16) / 2;
  return [0, half].map((offset) => {
    const pdu = Buffer.from(r2t);
    pdu.writeUInt32LE(offset, 12);
    pdu.writeUInt32LE(half, 16);
    return pdu;
  });
}

export const breakages = {
  "tcp.icresp": [
    fromTarget(IC_RESP, (pdu) => (pdu[8] = 1)),
    fromTarget(IC_RESP, (pdu) => (pdu[10] = 32)),
    fromTarget(IC_RESP, (pdu) => (pdu[11] = 1)),
    fromTarget(IC_RESP, (pdu) => pdu.writeUInt32LE(8191, 12)),
    fromTarget(IC_RESP, () => [Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n")]),
    { ...fromTarget(IC_RESP, (pdu) => pdu.writeUInt32LE(1024, 12)), result: "warn" },
  ],
  "tcp.digests": [
    fromTarget(C2H_DATA, (pdu) => (pdu[24] ^= 1)),
    fromTarget(C2H_DATA, (pdu) => (pdu[pdu.length - 1] ^= 1)),
  ],
  "tcp.alignment": [
    toTarget(IC_REQ, (pdu) => (pdu[10] = 0)),
    toTarget(IC_REQ, (pdu, { target }) => pdu[10] > 0 && (target.close(), [])),
  ],
  "tcp.c2h-data": [
    onReadData((pdu) => (pdu[1] &= ~LAST)),
    onReadData((pdu) => (pdu[12] = 4)),
    onReadData((pdu) => (pdu[16] = 4)),
    onReadData(() => []),
  ],
  "tcp.success-flag": onPdus({
    target(pdu, connection) {
      const followsData = connection.last === C2H_DATA;
      connection.last = pdu[0];
      if (pdu[0] === C2H_DATA) pdu[1] |= SUCCESS;
      return pdu[0] === RESPONSE && followsData ? [] : [pdu];
    },
  }),
  "tcp.r2t": [
    onLongR2t((pdu) => halvesOf(pdu).reverse()),
    onLongR2t(halvesOf),
    // It promises more in a PDU than it takes.
    toTarget(H2C_DATA, (pdu, { target }) => pdu.length > 100_000 && (target.close(), [])),
  ],
  // The second piece is stored wrongly.
  "tcp.h2c-pieces": toTarget(H2C_DATA, (pdu) => pdu.readUInt32LE(12) > 0 && pdu.fill(0, 24)),
  "tcp.in-capsule": identifiesAs({ ioccsz: 2052 }),
};

export const skips = onlyOn(["tcp"], breakages);
