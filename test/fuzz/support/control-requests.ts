import { HOST_SECRET } from "../../fixtures/secrets.js";
import { HOST_NQN, NQN } from "../../support/lab.js";
import { mutate, pick } from "./mutator.js";

const IN = { subsystem: NQN };
const UUID = "0f0e0d0c-0b0a-4908-8706-050403020100";
/** None has the target open a file or an address, so no damage can make it touch one. */
const CALLS = [
  ["status"],
  ["namespace.add", { size: "1m", blockSize: 4096, nsid: 2, anaGroup: 2, readOnly: false, ...IN }],
  ["namespace.add", { null: true, uuid: UUID, nguid: UUID, ...IN }],
  ["namespace.add", ["size=1m,block-size=512,read-only"]],
  ["namespace.resize", { nsid: 1, size: "2m", ...IN }],
  ["namespace.remove", { nsid: 1, ...IN }],
  ["subsystem.add", { nqn: "nqn.b", serial: "s", model: "m", namespaces: [{ size: "1m" }] }],
  ["subsystem.add", { nqn: "nqn.c", allowedHosts: [HOST_NQN], listeners: ["a"] }],
  ["subsystem.remove", { nqn: "nqn.b" }],
  ["listener.add", { url: "none", name: "b", tls: false, ana: { 1: "change" } }],
  ["listener.remove", { listener: "b" }],
  ["host.allow", { nqn: HOST_NQN, dhchapSecret: HOST_SECRET, dhchapHash: "sha256", ...IN }],
  ["host.deny", { nqn: HOST_NQN, ...IN }],
  ["ana.set", { listener: "a", group: 1, state: "inaccessible" }],
  ["fault.add", { status: 0x281, dnr: true, opcode: "read", lba: "1-9", nsid: 1, chance: 0.5 }],
  ["fault.add", { kind: "silence", duration: "1s", host: HOST_NQN, listener: "a", skip: 1, ...IN }],
  ["fault.add", ["kind=health,warning=spare,count=2"]],
  ["ana.set", { listener: "a", state: "change", ...IN }],
  ["listener.detach", { listener: "a", ...IN }],
  ["listener.attach", { listener: "a", ...IN }],
  ["subsystem.set", { nqn: NQN, maxIoQueues: 2 }],
  ["referral.add", { url: "tcp://127.0.0.1:1", tls: "optional" }],
  ["referral.remove", ["tcp://127.0.0.1:1"]],
  ["namespace.deny", { nqn: HOST_NQN, nsid: 1, ...IN }],
  ["namespace.allow", [`${HOST_NQN},nsid=1`]],
  ["namespace.add", { size: "1m", allowedHosts: [HOST_NQN], attachedHosts: [], private: true }],
  ["subsystem.get", { nqn: NQN }],
  ["namespace.get", { nsid: 1, ...IN }],
  ["controller.get", { cntlid: 1, ...IN }],
  ["listener.get", { listener: "a" }],
  ["host.get", { nqn: HOST_NQN }],
  ["fault.get", { id: 1 }],
  ["fault.list"],
  ["fault.clear", { id: 1 }],
];
const REQUESTS = CALLS.map(([method, params]) => ({ jsonrpc: "2.0", id: 1, method, params }));
const LINES = REQUESTS.map((request) => Buffer.from(JSON.stringify(request)));
const ODD_VALUES = [
  ...[null, true, 0, -1, 0.5, 2 ** 32, 1e308, "", "x", "__proto__", "\0", "é".repeat(300)],
  ...[[], [null], [[]], ["x", 1], {}, { toString: null }],
];

/** Puts an odd value somewhere in `value`, mostly at a leaf. */
function withOddValue(value, random) {
  const keys = value instanceof Object ? Object.keys(value) : [];
  if (keys.length === 0 || random.below(12) === 0) return pick(random, ODD_VALUES);
  const key = keys.includes("params") && random.below(4) ? "params" : pick(random, keys);
  return Object.assign(structuredClone(value), { [key]: withOddValue(value[key], random) });
}

/** A line for the control socket, damaged in its bytes or in one value, and perhaps in a batch. */
export function damagedRequest(random) {
  const request = withOddValue(pick(random, REQUESTS), random);
  const parts =
    random.below(3) === 0
      ? mutate(pick(random, LINES), random, LINES).messages
      : [
          Buffer.from(
            JSON.stringify(random.below(8) ? request : [request, pick(random, REQUESTS)]),
          ),
        ];
  return Buffer.concat([...parts, Buffer.from("\n")]);
}
