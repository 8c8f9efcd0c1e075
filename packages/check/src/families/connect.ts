import {
  ConnectData,
  DYNAMIC_CONTROLLER,
  FabricsStatus,
  MAX_CONTROLLER_ID,
  MAX_IO_QUEUES,
  propertyGetCommand,
  Register,
  Status,
} from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { NoAnswer } from "../evidence.js";
import type { Probe } from "../probe.js";
import type { ConnectChanges, ProbeController } from "../probe-controller.js";

const { connectInvalidParameters, connectInvalidHost, incompatibleFormat } = FabricsStatus;
const NOBODY = "nqn.2014-08.org.nvmexpress:uuid:00000000-0000-4000-8000-00000000dead";
/** No controller can have this ID, so the Connect cannot land on another host's. */
const RESERVED_CONTROLLER = MAX_CONTROLLER_ID + 1;
/** Invalid Attributes (IATTR), in a refusal's dword 0: the offset below it is into the Connect's data. */
const IN_DATA = 1 << 16;

export const connect: Family = {
  name: "connect",
  title: "Connect",
  checks: [
    {
      id: "connect.controller-id",
      title: "Connect names the controller that it made",
      rule: 'The response to an admin queue\'s Connect holds a valid CNTLID, which Identify Controller repeats (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const { cntlid, identity } = yield* probe.controller();
        probe.expect(cntlid <= MAX_CONTROLLER_ID && cntlid === identity.cntlid, {
          sent: "Connect, and Identify Controller",
          expected: `one CNTLID in both, of at most ${hex(MAX_CONTROLLER_ID)}`,
          received: `${hex(cntlid)} and ${hex(identity.cntlid)}`,
        });
      },
    },
    {
      id: "connect.distinct-controllers",
      title: "Each association has a controller of its own",
      rule: 'No two controllers of a subsystem have the same ID, and Linux drops a path that repeats one (Base, "Controller Model").',
      severity: "fail",
      *run(probe) {
        const first = yield* probe.controller();
        const second = yield* probe.controller();
        probe.expect(first.identity.cntlid !== second.identity.cntlid, {
          sent: "Connect for two admin queues, and Identify Controller on each",
          expected: "two CNTLIDs",
          received: `${hex(first.identity.cntlid)} and ${hex(second.identity.cntlid)}`,
        });
      },
    },
    {
      id: "connect.unknown-subsystem",
      title: "An unknown subsystem is refused",
      rule: 'A SUBNQN that the target lacks gets Connect Invalid Parameters, with that field\'s offset (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        const reply = yield* controller.sendConnect(controller.admin, { subnqn: NOBODY });
        probe.expectRefusal(reply, connectInvalidParameters);
        if (reply.code !== connectInvalidParameters) return;
        const place = IN_DATA | ConnectData.offsetOf("subnqn");
        probe.prefer(reply.dw0 === place, {
          sent: reply.sent,
          expected: `dword 0 ${hex(place)}, which points at SUBNQN`,
          received: `dword 0 ${hex(reply.dw0)}`,
        });
      },
    },
    {
      id: "connect.record-format",
      title: "An unknown format of Connect is refused",
      rule: 'A RECFMT that the target does not support gets Incompatible Format (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        const reply = yield* controller.sendConnect(controller.admin, { recfmt: 0xffff });
        probe.expectRefusal(reply, incompatibleFormat);
      },
    },
    {
      id: "connect.zero-queue-size",
      title: "A queue of one entry is refused",
      rule: 'An SQSIZE of 0 gets Connect Invalid Parameters (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        const reply = yield* controller.sendConnect(controller.admin, { sqsize: 0 });
        probe.expectRefusal(reply, connectInvalidParameters);
      },
    },
    {
      id: "connect.comes-first",
      title: "A new queue takes nothing but Connect",
      rule: 'A queue exists only once its Connect has succeeded, so any other first command is refused (Base, "Message-based Controller Initialization").',
      severity: "fail",
      *run(probe) {
        const { admin } = yield* probe.open();
        const reply = yield* probe.orLoss(admin.send(propertyGetCommand(Register.vs, 4)));
        if (reply instanceof NoAnswer) acceptLoss(probe, reply);
        else probe.expectRefusal({ ...reply, sent: `${reply.sent}, before any Connect` });
      },
    },
    {
      id: "connect.twice",
      title: "A queue takes only one Connect",
      rule: 'A Connect on a queue that is already connected is refused (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const again = controller.sendConnect(controller.admin, { cntlid: DYNAMIC_CONTROLLER });
        const reply = yield* probe.orLoss(again);
        if (reply instanceof NoAnswer) acceptLoss(probe, reply);
        else probe.expectRefusal({ ...reply, sent: "a second Connect on the admin queue" });
      },
    },
    {
      id: "connect.io-queue",
      title: "An I/O queue joins its controller",
      rule: 'Once the controller is enabled, a Connect for each allocated I/O queue succeeds (Base, "Message-based Controller Initialization").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        // A host asked for a few, and a target may allocate thousands.
        const count = Math.min(yield* controller.requestQueues(), 2);
        for (let qid = 1; qid <= count; qid++) {
          const reply = yield* controller.sendConnect(yield* controller.openQueue(qid));
          probe.expectStatus(reply, Status.success);
        }
      },
    },
    {
      id: "connect.unknown-controller",
      title: "An I/O queue for no controller is refused",
      rule: 'A CNTLID that names no controller gets Connect Invalid Parameters (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        yield* controller.requestQueues();
        const changes = { cntlid: RESERVED_CONTROLLER };
        yield* expectRefusedQueue(probe, controller, 1, changes, connectInvalidParameters);
      },
    },
    {
      id: "connect.other-host",
      title: "One host cannot join another's controller",
      rule: 'An I/O queue\'s Connect is refused unless its HOSTNQN is that of the admin queue (Base, "Connect Command and Response").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        yield* controller.requestQueues();
        const codes = [connectInvalidParameters, connectInvalidHost];
        yield* expectRefusedQueue(probe, controller, 1, { hostnqn: NOBODY }, ...codes);
      },
    },
    {
      id: "connect.duplicate-queue",
      title: "A queue ID is used once",
      rule: 'A Connect for a queue that already exists gets Command Sequence Error (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const { qid } = yield* controller.ioQueue();
        yield* expectRefusedQueue(probe, controller, qid, {}, Status.commandSequenceError);
      },
    },
    {
      id: "connect.queue-id-limit",
      title: "A queue that was not allocated is refused",
      rule: 'A QID beyond those that Number of Queues allocated is refused (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const allocated = yield* controller.requestQueues();
        if (allocated >= MAX_IO_QUEUES) probe.skip("the controller allocates every queue ID");
        // Linux gives the first of these, and SPDK the second.
        const codes = [connectInvalidParameters, Status.invalidQueueIdentifier];
        yield* expectRefusedQueue(probe, controller, allocated + 1, {}, ...codes);
      },
    },
    {
      id: "connect.queue-size-limit",
      title: "A queue that is larger than CAP.MQES is refused",
      rule: 'An SQSIZE larger than the controller supports gets Connect Invalid Parameters (Base, "Connect Command and Response").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const mqes = controller.cap.low & 0xffff;
        if (mqes === 0xffff) probe.skip("the controller takes queues of every size");
        yield* controller.requestQueues();
        const changes = { sqsize: mqes + 1 };
        yield* expectRefusedQueue(probe, controller, 1, changes, connectInvalidParameters);
      },
    },
    {
      id: "connect.before-enable",
      title: "A disabled controller takes no I/O queue",
      rule: 'A Connect for an I/O queue is refused until the controller is enabled (Base, "Connect Command and Response").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.open();
        yield* controller.connect();
        yield* expectRefusedQueue(probe, controller, 1);
      },
    },
  ],
};

/** RDMA and Fibre Channel are told of a queue before its Connect, and may refuse it then. */
export function* expectRefusedQueue(
  probe: Probe,
  controller: ProbeController,
  qid: number,
  changes: ConnectChanges = {},
  ...codes: number[]
): Task<void> {
  const opening = controller.openQueue(qid);
  const queue = yield* controller.endpoint.scheme === "tcp" ? opening : probe.orLoss(opening);
  if (queue instanceof NoAnswer) acceptLoss(probe, queue);
  else probe.expectRefusal(yield* controller.sendConnect(queue, changes), ...codes);
}

/** Where the standard names no status, to end the connection is a refusal too. */
function acceptLoss(probe: Probe, { evidence }: NoAnswer): void {
  probe.expect(true, { ...evidence, expected: "a refusal" });
}
