import { crc32c } from "@nvmeof/wire";
import { fromTarget, onlyOn, toTarget } from "../wire-faults.js";

const [IC_REQ, H2C_TERM_REQ, C2H_TERM_REQ, COMMAND, H2C_DATA] = [0, 2, 3, 4, 6];
const hangsUp = (_, { target }) => (target.close(), []);

export const breakages = {
  "tcp-errors.unknown-format": [
    toTarget(IC_REQ, (pdu) => (pdu[8] = 0)),
    toTarget(IC_REQ, () => []),
    { ...fromTarget(C2H_TERM_REQ, (pdu) => (pdu[8] = 3)), result: "warn" },
  ],
  "tcp-errors.termination-request": [
    fromTarget(C2H_TERM_REQ, hangsUp),
    fromTarget(C2H_TERM_REQ, (pdu) => (pdu[10] = 0)),
    fromTarget(C2H_TERM_REQ, (pdu) => pdu.fill(0, 24)),
  ],
  // It answers with Command Sequence Error, as if the connection were open.
  "tcp-errors.before-icreq": fromTarget(C2H_TERM_REQ, () => [
    Buffer.from("0500180018000000" + "00".repeat(14) + "1800", "hex"),
  ]),
  "tcp-errors.header-digest": toTarget(
    COMMAND,
    (pdu) => pdu[1] & 1 && pdu.writeUInt32LE(crc32c(pdu.subarray(0, 72)), 72),
  ),
  "tcp-errors.data-digest": [
    toTarget(
      H2C_DATA,
      (pdu) => pdu[1] & 2 && pdu.writeUInt32LE(crc32c(pdu.subarray(28, -4)), pdu.length - 4),
    ),
    { ...toTarget(H2C_DATA, (pdu, ends) => pdu[1] & 2 && hangsUp(pdu, ends)), result: "warn" },
  ],
  // It passes over the PDU, and waits on.
  "tcp-errors.data-out-of-range": toTarget(H2C_DATA, (pdu) => pdu.length === 28 && []),
  "tcp-errors.sgl-type": toTarget(COMMAND, (pdu) => pdu[47] === 0x40 && (pdu[47] = 0x5a)),
  "tcp-errors.host-termination": [
    toTarget(H2C_TERM_REQ, () => []),
    toTarget(H2C_TERM_REQ, (pdu) => (pdu[0] = 0x0a)),
  ],
};

export const skips = onlyOn(["tcp"], breakages);
