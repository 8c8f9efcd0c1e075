import {
  ANA_GROUPS_ONLY,
  type AnaLog,
  anaLogBytes,
  AnaState,
  AsyncEvents,
  Cmic,
  decodeAnaLog,
  isPathError,
  LogId,
  NSIDS_PER_LIST,
  Status,
} from "@nvmeof/nvme";
import { type Task, wordsFor } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { describeStatus } from "../describe.js";
import { Disk } from "../disk.js";
import { Breach } from "../evidence.js";
import { isRising, listed, OF_CONTROLLER, withFields } from "../fields.js";
import { examineNamespaces } from "../namespaces.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";
import { succeeded } from "../probe-queue.js";

const MAX_LOG_BYTES = 1024 * 1024;

/** Each state's bit in ANA Capabilities, and what a read gets in a state that allows none. */
const STATES = new Map<number, { readonly anacapBit: number; readonly refusal?: number }>([
  [AnaState.optimized, { anacapBit: 1 }],
  [AnaState.nonOptimized, { anacapBit: 2 }],
  [AnaState.inaccessible, { anacapBit: 4, refusal: Status.asymmetricAccessInaccessible }],
  [AnaState.persistentLoss, { anacapBit: 8, refusal: Status.asymmetricAccessPersistentLoss }],
  [AnaState.change, { anacapBit: 16, refusal: Status.asymmetricAccessTransition }],
]);

function* anaController(probe: Probe): Task<ProbeController> {
  const controller = yield* probe.controller();
  if (controller.identity.cmic & Cmic.reportsAna) return controller;
  return probe.skip("the controller does not report Asymmetric Namespace Access");
}

/** The size of the buffer that a host sets aside for the log. */
function largestLogBytes({ identity: { nanagrpid, mnan, nn } }: ProbeController): number {
  return anaLogBytes(nanagrpid, mnan || nn);
}

/** In one command, as Linux reads it. */
function* readLog(
  probe: Probe,
  controller: ProbeController,
  flags = 0,
): Task<AnaLog & { readonly sent: string }> {
  const largest = largestLogBytes(controller);
  const bytes = Math.min(largest, controller.maxTransferBytes, MAX_LOG_BYTES);
  const { sent, data } = succeeded(yield* controller.getLog(LogId.ana, bytes, { flags }));
  const log = decodeAnaLog(data);
  if (log) return { ...log, sent };
  if (bytes < largest) probe.skip("the log is longer than one command can read");
  const expected = `a log within the ${largest} bytes that NANAGRPID and MNAN allow`;
  throw new Breach({ sent, expected, received: "descriptors that run past them" });
}

const groupsOf = ({ groups }: AnaLog, nsid: number): AnaLog["groups"] =>
  groups.filter(({ nsids }) => nsids.includes(nsid));

export const ana: Family = {
  name: "ana",
  title: "Asymmetric Namespace Access",
  checks: [
    {
      id: "ana.limits",
      title: "A controller with ANA gives its limits",
      rule: 'MNAN is from 1 to NN, NANAGRPID is from 1 to ANAGRPMAX, and there is a transition time and a notice of changes. Linux refuses a controller with another MNAN (Base, "Asymmetric Namespace Access Reporting").',
      severity: "fail",
      *run(probe) {
        const { identity } = yield* anaController(probe);
        const { mnan, nn, nanagrpid, anagrpmax, anatt, oaes } = identity;
        probe.expect(
          mnan >= 1 && mnan <= nn,
          withFields(OF_CONTROLLER, "MNAN from 1 to NN", { mnan, nn }),
        );
        probe.expect(
          nanagrpid >= 1 && nanagrpid <= anagrpmax,
          withFields(OF_CONTROLLER, "NANAGRPID from 1 to ANAGRPMAX", { nanagrpid, anagrpmax }),
        );
        probe.expect(
          anatt > 0 && (oaes & AsyncEvents.anaChanged.enableBit) !== 0,
          withFields(OF_CONTROLLER, "a time, and the notice of a change", { anatt, oaes }),
        );
      },
    },
    {
      id: "ana.log-fits",
      title: "The largest ANA log fits in one command",
      rule: 'Linux sizes the log by NANAGRPID and MNAN, and turns ANA off if that is more than MDTS (Base, "Asymmetric Namespace Access").',
      severity: "warn",
      *run(probe) {
        const controller = yield* anaController(probe);
        const { nanagrpid, mnan, mdts } = controller.identity;
        const bytes = largestLogBytes(controller);
        const expected = `room for a log of ${bytes} bytes`;
        const evidence = withFields(OF_CONTROLLER, expected, { nanagrpid, mnan, mdts });
        probe.expect(bytes <= controller.maxTransferBytes, evidence);
      },
    },
    {
      id: "ana.descriptors",
      title: "The ANA log is well formed",
      rule: 'Each group comes once, with an ID from 1 to ANAGRPMAX, a state that ANACAP has, and NSIDs in rising order. Linux rejects a log with a bad ID or state, and misses NSIDs that are out of order (Base, "Asymmetric Namespace Access").',
      severity: "fail",
      *run(probe) {
        const controller = yield* anaController(probe);
        const { anagrpmax, anacap } = controller.identity;
        const { sent, groups } = yield* readLog(probe, controller);
        const ids = groups.map(({ grpid }) => grpid);
        const areValid = ids.every((id) => id >= 1 && id <= anagrpmax);
        probe.expect(areValid && new Set(ids).size === ids.length, {
          sent,
          expected: `different groups, from 1 to ${anagrpmax}`,
          received: `groups ${listed(ids)}`,
        });
        for (const { grpid, state, nsids } of groups) {
          probe.expect(
            (anacap & (STATES.get(state)?.anacapBit ?? 0)) !== 0,
            withFields({ sent }, "a state that ANACAP has", { grpid, state, anacap }),
          );
          const received = `group ${grpid} with ${listed(nsids)}`;
          probe.expect(isRising(nsids), { sent, expected: "rising NSIDs", received });
        }
      },
    },
    {
      id: "ana.membership",
      title: "Each namespace is in the group that it names",
      rule: 'The log lists each attached namespace once, in the group that its ANAGRPID gives, and lists no other (Base, "ANA Groups").',
      severity: "fail",
      *run(probe) {
        const controller = yield* anaController(probe);
        const namespaces = yield* examineNamespaces(probe, controller);
        const log = yield* readLog(probe, controller);
        for (const { nsid, fields } of namespaces) {
          const ids = groupsOf(log, nsid).map(({ grpid }) => grpid);
          probe.expect(ids.length === 1 && ids[0] === fields.anagrpid, {
            sent: log.sent,
            expected: `namespace ${nsid} in group ${fields.anagrpid} alone`,
            received: `it in these groups: ${listed(ids)}`,
          });
        }
        const active = new Set(yield* controller.activeNsids());
        if (active.size === NSIDS_PER_LIST) return;
        const others = log.groups.flatMap(({ nsids }) => nsids).filter((n) => !active.has(n));
        // SPDK lists the namespaces that it hides from this host too, and hosts pass over them.
        probe.prefer(others.length === 0, {
          sent: log.sent,
          expected: "only namespaces that are attached",
          received: `these others: ${listed(others)}`,
        });
      },
    },
    {
      id: "ana.groups-only",
      title: "The log can leave the namespaces out",
      rule: 'With Return Groups Only, the log has the same groups, and no NSIDs (Base, "Asymmetric Namespace Access").',
      severity: "fail",
      *run(probe) {
        const controller = yield* anaController(probe);
        const whole = yield* readLog(probe, controller);
        const { sent, groups } = yield* readLog(probe, controller, ANA_GROUPS_ONLY);
        const [wanted, found] = [whole.groups, groups].map((each) => each.map((one) => one.grpid));
        const nsids = groups.flatMap((each) => each.nsids);
        probe.expect(nsids.length === 0 && wanted!.every((id) => found!.includes(id)), {
          sent,
          expected: `groups ${listed(wanted!)}, with no NSIDs`,
          received: `groups ${listed(found!)}, with these NSIDs: ${listed(nsids)}`,
        });
      },
    },
    {
      id: "ana.states",
      title: "I/O goes as the log says",
      rule: 'A read gets no ANA status in an optimized or non-optimized group, and in any other gets the status of that state (Base, "Asymmetric Namespace Access States Command Processing Effects").',
      severity: "fail",
      *run(probe) {
        const controller = yield* anaController(probe);
        const namespaces = yield* examineNamespaces(probe, controller);
        const queue = yield* controller.ioQueue();
        const log = yield* readLog(probe, controller);
        const disks = namespaces.map((each) => new Disk(controller, queue, each));
        const stateIn = (each: AnaLog, { nsid }: Disk): number =>
          groupsOf(each, nsid)[0]?.state ?? 0;
        const judged = disks.filter((disk) => !disk.flaw && STATES.has(stateIn(log, disk)));
        if (judged.length === 0) probe.skip("the log has no namespace that can be read");
        for (const disk of judged) {
          const state = stateIn(log, disk);
          const { refusal } = STATES.get(state)!;
          const { sent, code, received } = yield* disk.read(0, 1);
          const isAnaStatus = isPathError(code) && code !== Status.internalPathError;
          const isMet = refusal === undefined ? !isAnaStatus : code === refusal;
          if (!isMet && stateIn(yield* readLog(probe, controller), disk) !== state) {
            probe.skip(`the state of namespace ${disk.nsid} changed during the check`);
          }
          const wanted = refusal === undefined ? "no ANA status" : describeStatus(refusal, false);
          const expected = `${wanted}, as the state is ${wordsFor(AnaState, state)}`;
          // A controller may finish a command for a group that is changing, if it can.
          if (state === AnaState.change) probe.prefer(isMet, { sent, expected, received });
          else probe.expect(isMet, { sent, expected, received });
        }
      },
    },
  ],
};
