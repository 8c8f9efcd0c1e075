import type { Machine } from "../hardware/cpu.js";
import { DriveArray } from "../hardware/drive-array.js";
import { Stage } from "../measure/trace.js";
import type { Scenario } from "../scenario.js";
import { driveTiming, type StoreTiming } from "./timed-store.js";

/** A target's work on a command, on the core that received it: its own, and then its drives'. */
export function targetTiming(
  target: Machine,
  ssd: Scenario["ssd"],
  commandNs: number,
): StoreTiming {
  const { world, stack } = target;
  const drives = DriveArray.of(world, ssd);
  if (!drives)
    return (_kind, _place, _offset, _length, done) =>
      target.currentCore.worker.run(commandNs, done);
  const access = driveTiming(world, drives, Stage.target);
  return (kind, place, offset, length, done) => {
    const core = target.currentCore;
    const mapNs = kind === "note" ? 0 : length * stack.mapNsPerByte;
    core.worker.run(commandNs + stack.driveSubmitNs + mapNs, () =>
      access(kind, place, offset, length, () =>
        core.driveInterrupt.run(stack.driveCompleteNs, done),
      ),
    );
  };
}
