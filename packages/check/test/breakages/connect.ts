import { FabricsType, Status } from "@nvmeof/nvme";
import { acceptsIoQueue, identifiesAs, isFabrics } from "../broken-target.js";

const onConnect = (change) => ({ onReply: (x) => isFabrics(x, FabricsType.connect) && change(x) });
const onRefusal = (fields) => ({
  onReply: ({ completion }) => completion.status !== 0 && Object.assign(completion, fields),
});
/** A check fails if the command succeeds, and warns if it gets the wrong error. */
const unrefused = [
  onRefusal({ status: 0 }),
  { ...onRefusal({ status: Status.internalError }), result: "warn" },
];

export const breakages = {
  "connect.controller-id": onConnect((x) => x.completion.dw0++),
  "connect.distinct-controllers": identifiesAs({ cntlid: 1 }),
  "connect.unknown-subsystem": [...unrefused, { ...onRefusal({ dw0: 0 }), result: "warn" }],
  "connect.record-format": unrefused,
  "connect.zero-queue-size": unrefused,
  "connect.comes-first": onRefusal({ status: 0 }),
  "connect.twice": onRefusal({ status: 0 }),
  "connect.io-queue": onConnect((x) => x.queue.qid === 2 && (x.completion.status = 0x182)),
  "connect.unknown-controller": unrefused,
  "connect.other-host": acceptsIoQueue,
  "connect.duplicate-queue": unrefused,
  "connect.queue-id-limit": unrefused,
  "connect.queue-size-limit": unrefused,
  "connect.before-enable": acceptsIoQueue,
};
