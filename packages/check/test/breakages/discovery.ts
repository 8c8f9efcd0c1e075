import { AdminOpcode, DiscoveryEntry, DiscoveryHeader, Status } from "@nvmeof/nvme";
import { NQN } from "../../../../test/support/lab.js";
import { acceptsIoQueue, edit, identifiesAs, isAdmin } from "../broken-target.js";

const readsLog = (x) => isAdmin(x, AdminOpcode.getLogPage);
const onLog = (change) => ({ onReply: (x) => readsLog(x) && change(x, x.sent.cdw12) });
/** Changes each entry that a reading holds. */
const onEntries = (change) =>
  onLog(({ data }, offset) => {
    for (let at = offset === 0 ? 1024 : 0; at + 1024 <= data.length; at += 1024) {
      edit(DiscoveryEntry, data, change, at);
    }
  });

export const PAST_FIRST_PAGE = [
  onLog(({ data }, offset) => data.fill(0, Math.max(4096 - offset, 0))),
  onLog(({ data }) => data.fill(0x41, 4096)),
  { onCommand: (x) => readsLog(x) && (x.command.cdw12 %= 4096) },
  {
    onCommand: (x) =>
      readsLog(x) && x.sent.cdw12 >= 4096 && x.answer({ status: Status.invalidField }),
  },
  { onCommand: (x) => readsLog(x) && x.data.length > 4096 && x.disconnect() },
];

export const breakages = {
  "discovery.controller-type": identifiesAs({ cntrltype: 1 }),
  "discovery.header": onLog(({ data }) => edit(DiscoveryHeader, data, () => ({ recfmt: 1 }))),
  "discovery.short-read": [
    onLog(({ data }) => data.length < 1024 && data.fill(0)),
    onLog((x) => x.data.length < 1024 && (x.completion.status = Status.invalidField)),
  ],
  "discovery.generation": onLog(({ data, world }) => (data[1028] = world.exchanges.length)),
  "discovery.offset": [
    { onCommand: (x) => readsLog(x) && (x.command.cdw12 = 0) },
    identifiesAs({ lpa: 0 }),
  ],
  "discovery.past-first-page": PAST_FIRST_PAGE,
  "discovery.entries": [{ trtype: 9 }, { subtype: 0 }, { cntlid: 0xfff0 }, { asqsz: 31 }].map(
    (fields) => onEntries(() => fields),
  ),
  "discovery.addresses": [
    onEntries(() => ({ traddr: "0.0.0.0" })),
    onEntries(() => ({ traddr: "::1" })),
    onEntries(() => ({ trsvcid: "" })),
    onEntries(() => ({ adrfam: 2 })),
    { fabric: "FC over FCIP", ...onEntries(() => ({ traddr: "nn-0x1:pn-0x2" })) },
  ],
  "discovery.lists-subsystem": onEntries(({ subnqn }) => subnqn === NQN && { subnqn: "another" }),
  "discovery.no-io-queues": acceptsIoQueue,
};
