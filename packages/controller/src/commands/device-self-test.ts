import {
  ALL_NAMESPACES,
  CommandField,
  SelfTestCode,
  SelfTestDiagnostic,
  SelfTestResult,
  Status,
  statusCode,
} from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import type { Request } from "../request.js";
import type { Diagnosis } from "../self-test.js";
import { refuseUnusedNsid } from "./access.js";
import { criticalWarningsOf } from "./health-log.js";

/** The parts of a test, by the numbers that the log gives them. */
const Segment = { health: 1, media: 2 } as const;

/**
 * Device Self-test starts a test, which then runs in the background, or aborts one. Its NSID names
 * one namespace to test as well as the controller, or all of them, or with 0 none.
 */
export function deviceSelfTest(request: Request): void {
  const { command, controller } = request;
  const { selfTest } = controller.subsystem;
  const { nsid } = command;
  const code = command.cdw10 & 0xf;
  const namesOne = nsid !== 0 && nsid !== ALL_NAMESPACES;
  if (namesOne && !controller.namespaces.has(nsid)) {
    refuseUnusedNsid(request);
  } else if (code === SelfTestCode.abort) {
    selfTest.end(SelfTestResult.abortedByCommand);
    request.succeed();
  } else if (code !== SelfTestCode.short && code !== SelfTestCode.extended) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (selfTest.isRunning) {
    request.refuse(Status.selfTestInProgress);
  } else {
    selfTest.start(controller, code, nsid, () => diagnose(controller, nsid));
    request.succeed();
  }
}

/** A test finds what a host would: a warning in the health log, or a block that cannot be read. */
function diagnose(controller: Controller, tested: number): Diagnosis | undefined {
  if (criticalWarningsOf(controller) !== 0) return { segment: Segment.health };
  for (const namespace of controller.namespaces.named(tested)) {
    const rule = controller.target.faults.mediaErrorIn(controller, namespace);
    if (!rule) continue;
    const status = statusCode(rule.status!);
    return {
      segment: Segment.media,
      valid: Object.values(SelfTestDiagnostic).reduce((bits: number, bit) => bits | bit, 0),
      nsid: namespace.nsid,
      lba: BigInt(rule.lba?.first ?? 0),
      statusCodeType: status >> 8,
      statusCode: status & 0xff,
    };
  }
  return undefined;
}
