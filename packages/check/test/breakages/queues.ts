import { FabricsType, IoOpcode, Status } from "@nvmeof/nvme";
import { isFabrics, isIo } from "../broken-target.js";

const heads = (change) => ({
  onReply: ({ completion, queue }) => (completion.sqhd = change(completion.sqhd, queue)),
});
const stuck = heads(() => 0);
const neverWraps = heads((_, queue) => (queue.count = (queue.count ?? 0) + 1));
/** A head that wraps at the zero-based size. */
const wrapsEarly = heads(
  (_, queue) => (queue.count = (queue.count ?? 0) + 1) % (queue.entries - 1),
);
const onEighthRead = (act) => ({
  onReply: (x) => isIo(x, IoOpcode.read) && x.sent.cid === 8 && act(x),
});

export const breakages = {
  "queues.flow-control-on": heads(() => 0xffff),
  "queues.admin-head": [stuck, neverWraps, wrapsEarly],
  "queues.io-head": [stuck, neverWraps, wrapsEarly, { ...stuck, fabric: "FC over FCIP" }],
  "queues.full": [
    onEighthRead((x) => x.drop()),
    onEighthRead((x) => (x.completion.cid = 7)),
    onEighthRead((x) => (x.completion.status = Status.internalError)),
  ],
  // It does not agree, and yet it reports no head.
  "queues.flow-control-off": {
    onReply: (x) => isFabrics(x, FabricsType.connect) && (x.completion.sqhd = 1),
  },
};
