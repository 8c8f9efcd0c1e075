import { afterParts } from "@nvmeof/initiator";
import type { Core, Machine } from "../hardware/cpu.js";
import { type Access, DriveArray } from "../hardware/drive-array.js";
import { Mirror } from "../hardware/mirror.js";
import { Leg } from "../measure/journey.js";
import type { Network } from "../network/network.js";
import type { StackProfile } from "../profiles.js";
import type { TargetPart } from "../topology/parts.js";
import type { Site } from "./testbed.js";
import { driveTiming, type StoreTiming } from "./timed-store.js";

/** For each target. `commandNsOf` gives the transport's own cost of a command. */
export function targetTimings(
  site: Site,
  network: Network,
  commandNsOf: (stack: StackProfile) => number,
): StoreTiming[] {
  return site.topology.targets.map((target) => timingOf(site, network, target, commandNsOf));
}

/** A target's work on a command, on the core that received it: its own, and then its drives'. */
function timingOf(
  { world, scenario, topology }: Site,
  network: Network,
  { name, controllers }: TargetPart,
  commandNsOf: (stack: StackProfile) => number,
): StoreTiming {
  const machines = controllers.map((part) => network.controllers.get(part)!);
  const [first, second = first] = machines as [Machine, Machine?];
  const { stack } = first;
  const commandNs = commandNsOf(stack);
  const drives = DriveArray.of(world, scenario.ssd, name);
  const access = drives && driveTiming(world, drives, Leg.target);
  const mirror = scenario.mirror && new Mirror(machines, scenario.mirror, name);
  const isMirrored = (kind: Access): boolean =>
    !!mirror && (kind === "write" || kind === "erase") && !network.hasFailed(topology.mirror!);

  const store = (
    core: Core,
    kind: Access,
    place: number,
    offset: number,
    length: number,
    done: () => void,
  ): void => {
    if (!access) done();
    else
      access(kind, place, offset, length, () =>
        core.driveInterrupt.run(stack.driveCompleteNs, done),
      );
  };
  return (kind, place, offset, length, done) => {
    const core = (second.lastRanAt > first.lastRanAt ? second : first).currentCore;
    const dataBytes = kind === "read" || kind === "write" ? length : 0;
    const driveNs = access ? stack.driveSubmitNs + dataBytes * stack.mapNsPerByte : 0;
    core.worker.run(commandNs + driveNs, () => {
      if (!isMirrored(kind)) {
        store(core, kind, place, offset, length, done);
        return;
      }
      // The partner's copy is made beside the drives'. What outlasts them is the target's time.
      const partDone = afterParts(2, done);
      mirror!.copy(core, dataBytes, partDone);
      store(core, kind, place, offset, length, partDone);
    });
  };
}
