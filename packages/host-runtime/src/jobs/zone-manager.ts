import type { NamespaceInfo, ReportedZone, ZoneChannel } from "@nvmeof/initiator";
import { ZoneAction, ZoneState } from "@nvmeof/nvme";
import { runTask } from "@nvmeof/wire";
import type { ZoneFacts, ZoneManager } from "@nvmeof/workload";

const USES: Readonly<Record<number, ZoneFacts["use"]>> = {
  [ZoneState.implicitlyOpen]: "open",
  [ZoneState.explicitlyOpen]: "pinned",
  [ZoneState.closed]: "closed",
};

/** A zoned namespace's own commands, for jobs, which count in bytes. */
export function zoneManagerOf(channel: ZoneChannel, { blockBytes }: NamespaceInfo): ZoneManager {
  return {
    report: (offset, count, done) =>
      runTask(channel.report(offset / blockBytes, count), (outcome) => {
        if ("error" in outcome) done(outcome.error);
        else
          done(
            undefined,
            outcome.value.map((zone) => factsOf(zone, blockBytes)),
          );
      }),
    reset: (offset, done) => channel.manage(ZoneAction.reset, offset / blockBytes, done),
    finish: (offset, done) => channel.manage(ZoneAction.finish, offset / blockBytes, done),
  };
}

function factsOf(
  { slba, capacity, state, writePointer }: ReportedZone,
  blockBytes: number,
): ZoneFacts {
  const written = state === ZoneState.offline ? 0 : (writePointer ?? slba + capacity) - slba;
  return {
    startBytes: slba * blockBytes,
    capacityBytes: capacity * blockBytes,
    writtenBytes: written * blockBytes,
    isWritable: state !== ZoneState.offline && state !== ZoneState.readOnly,
    use: USES[state] ?? "none",
  };
}
