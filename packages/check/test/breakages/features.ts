import { AdminOpcode, FeatureId, IoOpcode, Status } from "@nvmeof/nvme";
import { isAdmin, isIo, onFeature } from "../broken-target.js";

const { getFeatures, setFeatures } = AdminOpcode;
const acceptsAnyCount = onFeature(setFeatures, FeatureId.numberOfQueues, (x) => {
  x.completion.status = 0;
});
const ignoresSetting = (fid) => ({
  onCommand: (x) => isAdmin(x, setFeatures) && x.sent.cdw10 === fid && x.answer(),
});

export const breakages = {
  "features.mandatory": onFeature(getFeatures, FeatureId.arbitration, (x) => {
    x.completion.status = Status.invalidField;
  }),
  "features.unknown": onFeature(getFeatures, 0, (x) => (x.completion.status = 0)),
  "features.queue-count": onFeature(getFeatures, FeatureId.numberOfQueues, (x) => {
    x.completion.dw0 = 0;
  }),
  "features.queue-count-limit": acceptsAnyCount,
  "features.queue-count-late": acceptsAnyCount,
  "features.host-identifier": onFeature(getFeatures, FeatureId.hostIdentifier, (x) =>
    x.data.reverse(),
  ),
  "features.select": [
    { onCommand: (x) => isAdmin(x, getFeatures) && (x.command.cdw10 &= 0xff) },
    { onCommand: (x) => isAdmin(x, getFeatures) && x.sent.cdw10 >> 8 === 3 && x.answer() },
  ],
  "features.write-cache": ignoresSetting(FeatureId.volatileWriteCache),
  "features.write-protection": [
    ignoresSetting(FeatureId.writeProtection),
    { onReply: (x) => isIo(x, IoOpcode.write) && (x.completion.status = 0) },
  ],
};
