/** Which commands a check may send without leave to write. */

import {
  AdminOpcode,
  type Command,
  FabricsType,
  FeatureId,
  isHarmlessAdminOpcode,
  isHarmlessIoOpcode,
  Register,
  SAVE_FEATURE,
} from "@nvmeof/nvme";

/** The standard reserves this as an admin opcode, an I/O opcode and a Fabrics command type. It moves no data. */
export const RESERVED_OPCODE = 0x5c;

/** These belong to one controller, and so end with the check's own. */
const OWN_FEATURES: readonly number[] = [
  FeatureId.numberOfQueues,
  FeatureId.asyncEventConfiguration,
  FeatureId.keepAliveTimer,
  FeatureId.hostBehavior,
];
/** CC is the controller's own too, and the others cannot be written. NSSR would reset every host's. */
const OWN_PROPERTIES: readonly number[] = [Register.cap, Register.vs, Register.cc];

/** Whether it leaves the target, and every other host, as they were. */
export function leavesNoTrace(command: Command, qid: number): boolean {
  const { opcode, fctype, cdw10, cdw11 } = command;
  if (command.isFabrics) {
    if (fctype === FabricsType.propertySet) return OWN_PROPERTIES.includes(cdw11);
    return fctype === RESERVED_OPCODE || Object.values<number>(FabricsType).includes(fctype);
  }
  if (opcode === RESERVED_OPCODE) return true;
  if (qid !== 0) return isHarmlessIoOpcode(opcode);
  if (opcode === AdminOpcode.setFeatures) {
    return !(cdw10 & SAVE_FEATURE) && OWN_FEATURES.includes(cdw10 & 0xff);
  }
  // A self-test loses no data, but it slows every host, and stays in a log.
  return opcode !== AdminOpcode.deviceSelfTest && isHarmlessAdminOpcode(opcode);
}
