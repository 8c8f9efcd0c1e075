import { AdminOpcode, Cns, IdentifyNamespace, Status } from "@nvmeof/nvme";
import { edit, identifiesAs, isAdmin } from "../broken-target.js";

const asks = (x, cns) => isAdmin(x, AdminOpcode.identify) && x.sent.cdw10 === cns;
const onStructure = (cns, change) => ({ onReply: (x) => asks(x, cns) && change(x) });
const namespacesHave = (fields) =>
  onStructure(Cns.namespace, (x) => edit(IdentifyNamespace, x.data, () => fields));
const accepts = (cns) => onStructure(cns, (x) => (x.completion.status = 0));
/** Our list is an NGUID at byte 0, a UUID at byte 20, and the command set at byte 40. */
const descriptors = (change) => onStructure(Cns.namespaceDescriptors, (x) => change(x.data, x));
const isOnSecond = (x) => x.queue !== x.world.exchanges[0].queue;

export const breakages = {
  "identify.subsystem": [identifiesAs({ subnqn: "nqn.other" }), identifiesAs({ cntrltype: 0 })],
  "identify.text": [
    identifiesAs({ sn: "" }),
    identifiesAs({ mn: "Model\0" }),
    identifiesAs({ fr: "\x1b[2J" }),
  ],
  "identify.capsules": [
    { ioccsz: 3 },
    { iorcsz: 0 },
    { maxcmd: 0 },
    { sgls: 0 },
    { sqes: 0x77 },
  ].map(identifiesAs),
  "identify.unknown-structure": {
    onCommand: (x) => isAdmin(x, AdminOpcode.identify) && (x.command.cdw10 &= 1),
  },
  "identify.namespace-list": [
    onStructure(Cns.activeNamespaces, (x) => (x.data[0] = 9)),
    onStructure(Cns.activeNamespaces, (x) => (x.data[4] = 0)),
    { onCommand: (x) => asks(x, Cns.activeNamespaces) && (x.command.nsid = 0) },
  ],
  "identify.list-limit": accepts(Cns.activeNamespaces),
  "identify.inactive-namespace": [
    namespacesHave({ nlbaf: 1 }),
    onStructure(Cns.namespace, (x) => (x.completion.status = Status.invalidNamespace)),
  ],
  "identify.invalid-namespace": accepts(Cns.namespace),
  "identify.namespace-size": [
    namespacesHave({ nsze: 1n }),
    namespacesHave({ nuse: 1n << 40n }),
    { ...namespacesHave({ ncap: 0n, nuse: 0n }), result: "warn" },
  ],
  "identify.block-format": [
    namespacesHave({ flbas: 9 }),
    namespacesHave({ dps: 1 }),
    namespacesHave({ dpc: 0 }),
    { ...namespacesHave({ flbas: 0 }), result: "warn" },
  ],
  "identify.atomic-writes": [identifiesAs({ awupf: 7 }), namespacesHave({ nsfeat: 2, nawupf: 7 })],
  "identify.descriptors": [
    descriptors((list) => (list[20] = 2)),
    descriptors((list) => (list[41] = 4)),
    descriptors((list) => list.fill(0, 4, 20)),
    descriptors((list) => list.fill(0, 40)),
    descriptors((_, x) => (x.completion.status = Status.invalidField)),
  ],
  "identify.nguid": namespacesHave({ nguid: new Uint8Array(16) }),
  "identify.unique-identifiers": namespacesHave({ eui64: new Uint8Array(8).fill(1) }),
  "identify.second-path": [
    identifiesAs({ cmic: 0 }),
    namespacesHave({ nmic: 0 }),
    onStructure(Cns.controller, (x) => isOnSecond(x) && (x.data[4] ^= 1)),
    descriptors((list, x) => isOnSecond(x) && (list[24] ^= 1)),
  ],
  "identify.independent-namespace": onStructure(Cns.independentNamespace, (x) => (x.data[1] = 0)),
};
