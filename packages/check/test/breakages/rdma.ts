import { identifiesAs } from "../broken-target.js";
import { onlyOn, onVerbs } from "../wire-faults.js";

const GOOD_REQUEST = Buffer.concat([Buffer.from("0000000020001f00", "hex")], 32);
const takesAnyRequest = onVerbs({ onRequest: (request) => (request.privateData = GOOD_REQUEST) });
const onSglType = (type, change) =>
  onVerbs({ onCapsule: (capsule) => capsule[39] === type && change(capsule) });

export const breakages = {
  "rdma.accept": [
    onVerbs({ onAnswer: (data) => (data[0] = 1) }),
    onVerbs({ onAnswer: (data) => (data[2] = 16) }),
    onVerbs({ onRequest: (request) => (request.responderResources = 0) }),
  ],
  "rdma.unknown-format": [
    takesAnyRequest,
    { ...onVerbs({ onAnswer: (data) => (data[2] = 6) }), result: "warn" },
  ],
  "rdma.no-private-data": takesAnyRequest,
  "rdma.keyed-sgl": [
    // It rounds the address down, or invalidates every key.
    onSglType(0x40, (capsule) => (capsule[24] = 0)),
    onSglType(0x40, (capsule) => (capsule[39] = 0x4f)),
  ],
  "rdma.invalidate": onVerbs({ onWork: (work) => (work.invalidateKey = undefined) }),
  "rdma.sgl-type": onSglType(0xe0, (capsule) => (capsule[39] = 0x40)),
  "rdma.in-capsule": { ...identifiesAs({ ioccsz: 516 }), fabric: "iWARP" },
  "rdma.in-capsule-offset": onSglType(0x01, (capsule) => capsule.fill(0, 24, 32)),
};

export const skips = {
  ...onlyOn(["roce", "ib", "iwarp"], breakages),
  "rdma.no-private-data": ["tcp", "roce", "ib", "fc"],
};
