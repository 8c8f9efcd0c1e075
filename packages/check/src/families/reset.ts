import { AdminOpcode, Cc, Csts, FeatureId, Register, Status } from "@nvmeof/nvme";
import { NS_PER_MS, type Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";

const EVENT_CONFIGURATION = FeatureId.asyncEventConfiguration;
const GET_EVENT_CONFIGURATION = { opcode: AdminOpcode.getFeatures, cdw10: EVENT_CONFIGURATION };
/** The bits of that feature for health warnings, which every controller has. */
const HEALTH_EVENTS = 0x1f;
/** The end of a queue's connection may come a little after the reset that caused it. */
const CLOSING_NS = 200 * NS_PER_MS;

export const reset: Family = {
  name: "reset",
  title: "Reset and shutdown",
  checks: [
    {
      id: "reset.clears-ready",
      title: "Clearing CC.EN resets the controller",
      rule: 'Within CAP.TO of CC.EN being cleared, CSTS.RDY is clear, and the admin queue still takes Fabrics commands (Base, "Controller Level Reset").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        yield* controller.ioQueue();
        yield* disable(probe, controller);
      },
    },
    {
      id: "reset.refuses-commands",
      title: "A controller that was reset takes no admin command",
      rule: 'After a reset, a controller takes only Fabrics commands until it is enabled again (Base, "Controller Configuration").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        yield* disable(probe, controller);
        const reply = yield* controller.admin.send(GET_EVENT_CONFIGURATION);
        const sent = `${reply.sent}, after a reset`;
        probe.expectRefusal({ ...reply, sent }, Status.commandSequenceError);
      },
    },
    {
      id: "reset.enable-again",
      title: "A controller that was reset can be enabled again",
      rule: 'The association outlives a reset, so the host may set CC.EN again on the same admin queue (Base, "Controller Level Reset").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        yield* disable(probe, controller);
        yield* controller.enable();
        const reply = yield* controller.admin.send(GET_EVENT_CONFIGURATION);
        const sent = `${reply.sent}, after a reset and a new CC.EN`;
        probe.expectStatus({ ...reply, sent }, Status.success);
      },
    },
    {
      id: "reset.deletes-io-queues",
      title: "A reset deletes the I/O queues",
      rule: 'A reset deletes every I/O queue, so its ID is free once the controller is enabled again (Base, "Controller Level Reset").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        const old = yield* controller.ioQueue();
        yield* disable(probe, controller);
        yield* probe.watch(() => old.lostBy !== undefined, CLOSING_NS);
        yield* controller.enable();
        yield* controller.requestQueues();
        const reply = yield* controller.sendConnect(yield* controller.openQueue(old.qid));
        const sent = `${reply.sent}, which was connected before a reset`;
        probe.expectStatus({ ...reply, sent }, Status.success);
      },
    },
    {
      id: "reset.restores-features",
      title: "A reset forgets the features that were not saved",
      rule: 'After a reset, a controller\'s own feature has its saved or default value again (Base, "Feature Values").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        const { admin, identity } = controller;
        const before = (yield* admin.execute(GET_EVENT_CONFIGURATION)).dw0;
        const cdw11 = before === 0 ? identity.oaes || HEALTH_EVENTS : 0;
        yield* admin.send({ opcode: AdminOpcode.setFeatures, cdw10: EVENT_CONFIGURATION, cdw11 });
        if ((yield* admin.execute(GET_EVENT_CONFIGURATION)).dw0 === before) {
          probe.skip("the controller does not let Asynchronous Event Configuration be changed");
        }
        yield* disable(probe, controller);
        yield* controller.enable();
        const after = (yield* admin.execute(GET_EVENT_CONFIGURATION)).dw0;
        probe.expect(after === before, {
          sent: `Set Features of Asynchronous Event Configuration to ${hex(cdw11)}, a reset, and Get Features`,
          expected: hex(before),
          received: hex(after),
        });
      },
    },
    {
      id: "reset.spares-others",
      title: "A reset reaches only its own controller",
      rule: 'A Controller Reset leaves the subsystem\'s other controllers ready (Base, "Controller Level Reset").',
      severity: "fail",
      *run(probe) {
        const bystander = yield* probe.controller();
        yield* disable(probe, yield* probe.controller());
        const csts = yield* bystander.property(Register.csts);
        probe.expect((csts & (Csts.ready | Csts.fatal)) === Csts.ready, {
          sent: "Property Get of CSTS, after another controller was reset",
          expected: "RDY set and CFS clear",
          received: `CSTS ${hex(csts)}`,
        });
      },
    },
    {
      id: "reset.shutdown",
      title: "A shutdown completes",
      rule: 'After a normal shutdown is asked for in CC.SHN, CSTS.SHST comes to show that it is complete (Base, "Message-based Controller Shutdown").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const { shutdownMask, shutdownComplete, shutdownOccurring } = Csts;
        const bits = Cc.enable | Cc.normalShutdown;
        const csts = yield* controller.configure(bits, shutdownMask, shutdownComplete);
        const evidence = {
          sent: "CC with a normal Shutdown Notification",
          expected: "CSTS.SHST 2, within as long as CAP.TO",
          received: `CSTS ${hex(csts)}`,
        };
        // The standard sets no time for it, but hosts do.
        if ((csts & shutdownMask) === shutdownOccurring) probe.prefer(false, evidence);
        else probe.expect((csts & shutdownMask) === shutdownComplete, evidence);
      },
    },
  ],
};

function* disable(probe: Probe, controller: ProbeController): Task<void> {
  const csts = yield* controller.configure(0, Csts.ready, 0);
  probe.expect(!(csts & Csts.ready), {
    sent: "CC with Enable cleared",
    expected: "CSTS.RDY clear within CAP.TO",
    received: `CSTS ${hex(csts)}`,
  });
}
