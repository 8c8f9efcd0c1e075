import {
  AdminOpcode,
  ALL_NAMESPACES,
  AsyncEvents,
  CriticalWarning,
  decodeNamespaceList,
  FeatureId,
  HealthLog,
  LogId,
  PAGE_BYTES,
  RETAIN_ASYNC_EVENT,
  Status,
} from "@nvmeof/nvme";
import { NS_PER_MS, type Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { describeStatus, hex } from "../describe.js";
import type { Disk } from "../disk.js";
import { expectEvent, requestEvent, resultFor } from "../event-requests.js";
import {
  getFeature,
  keepFeature,
  openProtectable,
  setFeature,
  setWriteProtection,
} from "../feature-commands.js";
import { listed, showField, withFields } from "../fields.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";
import { type Pending, type Reply, succeeded } from "../probe-queue.js";

/** How long a check watches for a completion that should not come. */
const QUIET_NS = 100 * NS_PER_MS;
/** The types of event that name no log: immediate and one-shot. */
const TYPES_WITHOUT_LOG = [3, 4];
const { namespacesChanged, anaChanged, temperature } = AsyncEvents;

function* enableEvents(controller: ProbeController, bits: number): Task<void> {
  succeeded(yield* setFeature(controller, FeatureId.asyncEventConfiguration, bits));
}

function* endsSoon(probe: Probe, request: Pending): Task<boolean> {
  return yield* probe.watch(() => request.hasEnded, QUIET_NS);
}

/**
 * Write protects a namespace, which is the one change of its attributes that a host can take back.
 * Gives a second controller, which has had the notice.
 */
function* causeNotice(probe: Probe): Task<{ disk: Disk; witness: ProbeController }> {
  const disk = yield* openProtectable(probe);
  if (!(disk.controller.identity.oaes & namespacesChanged.enableBit)) {
    probe.skip("the controller sends no notice of a namespace's change");
  }
  const witness = yield* probe.controller();
  if (!(yield* witness.activeNsids()).includes(disk.nsid)) {
    probe.skip(`namespace ${disk.nsid} is private to one controller`);
  }
  yield* enableEvents(witness, namespacesChanged.enableBit);
  const request = requestEvent(witness);
  yield* keepFeature(probe, disk.controller, FeatureId.writeProtection, disk.nsid);
  const change = yield* setWriteProtection(disk, true);
  yield* expectEvent(probe, witness, request, change, namespacesChanged);
  return { disk, witness };
}

export const events: Family = {
  name: "events",
  title: "Asynchronous events",
  checks: [
    {
      id: "events.waits",
      title: "A request waits for an event",
      rule: 'An Asynchronous Event Request stays outstanding until there is an event, and holds up no other command (Base, "Asynchronous Event Request command").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const request = requestEvent(controller);
        succeeded(yield* getFeature(controller, FeatureId.asyncEventConfiguration));
        const expected = "no completion, or one that names an event and its log";
        if (!(yield* endsSoon(probe, request))) {
          probe.expect(true, { sent: request.sent, expected, received: "no completion" });
          return;
        }
        const { dw0 } = succeeded(yield* request.reply());
        const isEvent = (dw0 & 0xff0000) !== 0 || TYPES_WITHOUT_LOG.includes(dw0 & 7);
        probe.expect(isEvent, withFields(request, expected, { dw0 }));
      },
    },
    {
      id: "events.limit",
      title: "The controller holds as many requests as it says",
      rule: 'It holds AERL + 1 requests, and answers one more with Asynchronous Event Request Limit Exceeded (Base, "Asynchronous Event Request command").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const limit = controller.identity.aerl + 1;
        if (limit + 2 > controller.admin.entries) probe.skip(`${limit} requests fill the queue`);
        const held = Array.from({ length: limit }, () => requestEvent(controller));
        yield* probe.watch(() => held.some(({ hasEnded }) => hasEnded), QUIET_NS);
        const extra = requestEvent(controller);
        const all = [...held, extra];
        const sent = `${limit + 1} Asynchronous Event Requests, where AERL allows ${limit}`;
        const expected = `${describeStatus(Status.asyncEventLimitExceeded, false)} for the last alone`;
        yield* probe.watch(() => all.some(({ hasEnded }) => hasEnded), probe.subject.patienceNs);
        const ended = all.find(({ hasEnded }) => hasEnded);
        const reply = ended && (yield* ended.reply());
        if (reply?.code === Status.success) probe.skip("an event ended one of the requests");
        probe.expect(ended === extra && reply?.code === Status.asyncEventLimitExceeded, {
          sent,
          expected,
          received: reply ? `${reply.received} for request ${all.indexOf(ended) + 1}` : "nothing",
        });
      },
    },
    {
      id: "events.configuration",
      title: "The notices that the controller offers can be enabled",
      rule: 'A host may enable each notice that OAES lists, and reads the same bits back (Base, "Asynchronous Event Configuration").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const offered =
          controller.identity.oaes & (namespacesChanged.enableBit | anaChanged.enableBit);
        if (offered === 0) probe.skip("the controller offers no notice of namespaces or of ANA");
        for (const bits of [offered, 0]) {
          yield* enableEvents(controller, bits);
          const got = succeeded(yield* getFeature(controller, FeatureId.asyncEventConfiguration));
          const expected = `${showField("dw0", bits)}, as it was set`;
          probe.expect(got.dw0 === bits, withFields(got, expected, { dw0: got.dw0 }));
        }
      },
    },
    {
      id: "events.abort",
      title: "Abort tells the truth about a request",
      rule: 'A controller need not abort a command, but one that it says it has aborted completes with Command Abort Requested (Base, "Abort command").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const request = requestEvent(controller);
        if (yield* endsSoon(probe, request)) probe.skip("the request ended before its Abort");
        const cdw10 = request.command.cid * 0x10000;
        const abort = yield* controller.admin.execute({ opcode: AdminOpcode.abort, cdw10 });
        if (abort.dw0 & 1) probe.skip("the controller chose not to abort the request");
        probe.expectStatus(yield* request.reply(), Status.abortRequested);
      },
    },
    {
      id: "events.temperature",
      title: "Crossing a temperature threshold is an event",
      rule: 'With the threshold set below the temperature, the controller reports the event, and its health log has the warning (Base, "Temperature Threshold").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const controller = yield* probe.controller();
        const readHealth = (): Task<Reply> =>
          controller.getLog(LogId.health, 512, { nsid: ALL_NAMESPACES });
        const before = HealthLog.decode(succeeded(yield* readHealth()).data);
        if (before.temperature === 0) probe.skip("the controller reports no temperature");
        if (before.criticalWarning & CriticalWarning.temperature)
          probe.skip("it is too hot already");
        yield* keepFeature(probe, controller, FeatureId.temperatureThreshold);
        yield* enableEvents(controller, temperature.enableBit);
        const request = requestEvent(controller);
        const kelvins = Math.max(before.temperature - 20, 1);
        const set = succeeded(
          yield* setFeature(controller, FeatureId.temperatureThreshold, kelvins),
        );
        yield* expectEvent(probe, controller, request, set, temperature);
        const after = succeeded(yield* readHealth());
        const warning = HealthLog.decode(after.data).criticalWarning;
        const isWarned = (warning & CriticalWarning.temperature) !== 0;
        probe.expect(isWarned, withFields(after, "the temperature warning", { warning }));
      },
    },
    {
      id: "events.namespace-changed",
      title: "Other controllers hear of a namespace's change",
      rule: 'When Identify Namespace changes, as it does with write protection, a controller sends a notice. Its log names the namespace, and is emptied by being read (Base, "Changed Namespace List").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const { disk, witness } = yield* causeNotice(probe);
        for (const isListed of [true, false]) {
          const { sent, data } = succeeded(
            yield* witness.getLog(LogId.changedNamespaces, PAGE_BYTES),
          );
          const nsids = decodeNamespaceList(data);
          probe.expect(nsids.includes(disk.nsid) === isListed, {
            sent: isListed ? sent : `${sent}, a second time`,
            expected: `a list ${isListed ? "with" : "without"} namespace ${disk.nsid}`,
            received: listed(nsids),
          });
        }
      },
    },
    {
      id: "events.masked",
      title: "An event is not repeated until its log is read",
      rule: 'Once reported, an event is masked until the host reads its log with Retain Asynchronous Event clear, and then it is reported again (Base, "Asynchronous Event Request command").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const { disk, witness } = yield* causeNotice(probe);
        const readLog = (flags: number): Task<Reply> =>
          witness.getLog(LogId.changedNamespaces, PAGE_BYTES, { flags });
        succeeded(yield* readLog(RETAIN_ASYNC_EVENT));
        const request = requestEvent(witness);
        const second = yield* setWriteProtection(disk, false);
        const early = (yield* endsSoon(probe, request)) ? yield* request.reply() : undefined;
        probe.expect(early?.dw0 !== resultFor(namespacesChanged), {
          sent: `a read of the log that retains the event, and then ${second.sent}`,
          expected: "no second notice",
          received: early ? `event ${hex(early.dw0)}` : "none",
        });
        succeeded(yield* readLog(0));
        const next = early ? requestEvent(witness) : request;
        const third = yield* setWriteProtection(disk, true);
        yield* expectEvent(probe, witness, next, third, namespacesChanged);
      },
    },
  ],
};
