import { AdminOpcode, AnaState, IoOpcode, LogId, Status } from "@nvmeof/nvme";
import { identifiesAs, isAdmin, isIo, onLog } from "../broken-target.js";

/** The one group has its ID at byte 16, its count at 20, its state at 32, and its NSIDs from 48. */
const logHas = (at, ...bytes) => onLog(LogId.ana, (x) => x.data.set(bytes, at));

export const breakages = {
  "ana.limits": [{ mnan: 0 }, { mnan: 70_000 }, { nanagrpid: 0 }, { anatt: 0 }, { oaes: 0 }].map(
    identifiesAs,
  ),
  "ana.log-fits": identifiesAs({ mdts: 1, nanagrpid: 1024 }),
  "ana.descriptors": [
    logHas(16, 0),
    logHas(32, 0),
    logHas(48, 9),
    logHas(22, 0xff),
    identifiesAs({ anacap: 2 }),
  ],
  "ana.membership": [logHas(16, 2), logHas(20, 1)],
  "ana.groups-only": {
    onCommand: (x) => isAdmin(x, AdminOpcode.getLogPage) && (x.command.cdw10 &= ~0x100),
  },
  "ana.states": [
    logHas(32, AnaState.inaccessible),
    { ...logHas(32, AnaState.change), result: "warn" },
    {
      onCommand: (x) =>
        isIo(x, IoOpcode.read) && x.answer({ status: Status.asymmetricAccessInaccessible }),
    },
  ],
};
