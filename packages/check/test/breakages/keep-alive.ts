import { AdminOpcode, FabricsType, Status } from "@nvmeof/nvme";
import { identifiesAs, isAdmin, isFabrics } from "../broken-target.js";

const answers = (status) => ({
  onCommand: (x) => isAdmin(x, AdminOpcode.keepAlive) && x.answer({ status }),
});
/** The target's timer runs for this long, whatever the host asked for and is told. */
const runsFor = (ms) => ({
  onCommand: (x) => isFabrics(x, FabricsType.connect) && (x.command.cdw12 = ms),
  onReply: (x) => isAdmin(x, AdminOpcode.getFeatures) && (x.completion.dw0 = 1500),
});

export const breakages = {
  "keep-alive.supported": [identifiesAs({ kas: 0 }), answers(Status.invalidOpcode)],
  "keep-alive.reports-timeout": {
    onCommand: (x) => isFabrics(x, FabricsType.connect) && (x.command.cdw12 = 30_000),
  },
  "keep-alive.holds": answers(Status.success),
  "keep-alive.expires": [runsFor(0), runsFor(500)],
};
