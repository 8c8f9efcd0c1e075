import { AdminOpcode, FeatureId, LogId, RETAIN_ASYNC_EVENT, Status } from "@nvmeof/nvme";
import { identifiesAs, isAdmin, losesEvents, onFeature, onLog } from "../broken-target.js";

const isRequest = (x) => isAdmin(x, AdminOpcode.asyncEventRequest);
const retains = (flag) => ({
  onCommand(x) {
    if (!isAdmin(x, AdminOpcode.getLogPage)) return;
    x.command.cdw10 = (x.sent.cdw10 & ~RETAIN_ASYNC_EVENT) | flag;
  },
});

export const breakages = {
  "events.waits": [0, Status.invalidOpcode].map((status) => ({
    onCommand: (x) => isRequest(x) && x.answer({ status }),
  })),
  "events.limit": [identifiesAs({ aerl: 1 }), identifiesAs({ aerl: 7 })],
  "events.configuration": onFeature(
    AdminOpcode.getFeatures,
    FeatureId.asyncEventConfiguration,
    (x) => {
      x.completion.dw0 = 0;
    },
  ),
  "events.abort": [
    { onCommand: (x) => isAdmin(x, AdminOpcode.abort) && x.answer() },
    { onReply: (x) => isRequest(x) && (x.completion.status = 0) },
  ],
  "events.temperature": [losesEvents, onLog(LogId.health, (x) => (x.data[0] = 0))],
  "events.namespace-changed": [
    losesEvents,
    onLog(LogId.changedNamespaces, (x) => (x.data[0] = 0)),
    onLog(LogId.changedNamespaces, (x) => (x.data[0] = 1)),
  ],
  "events.masked": [retains(0), retains(RETAIN_ASYNC_EVENT)],
};
