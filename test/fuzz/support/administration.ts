/** The damaged host's steps that manage a drive. Each returns tasks to run side by side. */

import {
  AdminOpcode,
  ALL_NAMESPACES,
  FeatureId,
  LogId,
  propertySetCommand,
  Register,
  SelfTestCode,
  SUBSYSTEM_RESET,
} from "@nvmeof/nvme";
import { pick } from "./mutator.js";

export function administrationSteps(host, random, nsid, buffer, transfer) {
  const admin = (opcode, fields, data) => host.execute(0, { opcode, ...fields }, data);
  function* selfTest() {
    const tested = pick(random, [0, nsid, ALL_NAMESPACES]);
    for (let left = 2; left > 0; left--) {
      const cdw10 = pick(random, Object.values(SelfTestCode));
      yield* admin(AdminOpcode.deviceSelfTest, { nsid: tested, cdw10 });
      yield* admin(AdminOpcode.getLogPage, { cdw10: LogId.selfTest + 140 * 0x10000 }, buffer(564));
    }
  }
  const protect = (cdw11) =>
    admin(AdminOpcode.setFeatures, { nsid, cdw10: FeatureId.writeProtection, cdw11 });
  function* protectForAWhile() {
    yield* protect(1);
    try {
      yield* transfer();
    } finally {
      yield* protect(0);
    }
  }
  const reset = () => host.execute(0, propertySetCommand(Register.nssr, SUBSYSTEM_RESET));
  return [
    () => [selfTest()],
    () => [protectForAWhile(), transfer()],
    ...(host.mayReset ? Array(3).fill(() => [transfer(), reset()]) : []),
  ];
}
