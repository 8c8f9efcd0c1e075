import { adminQueue, ioQueue } from "../../../test/support/raw-host.js";
import { Lab } from "../../../test/support/lab.js";

export const READ = { isAdmin: false, code: 0x02 };
export const WRITE = { isAdmin: false, code: 0x01 };
export const KEEP_ALIVE = { opcode: 0x18 };
export const EVENT_REQUEST = { opcode: 0x0c };
export const MEDIA_ERROR = { kind: "status", status: 0x4281 };
export const ZEROES = Buffer.alloc(512);

export function start({ store, digests, ...connect } = {}) {
  const lab = new Lab({ store });
  const admin = adminQueue(lab, { digests, ...connect });
  return { lab, admin, queue: ioQueue(admin, { digests }), faults: lab.target.faults };
}

export const statusesOf = (completions) => completions.map(({ status }) => status);
export const abort = (sqid, cid) => ({ opcode: 0x08, cdw10: sqid | (cid << 16) });
