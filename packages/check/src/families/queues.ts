import { ConnectAttribute, IoOpcode, propertyGetCommand, Register } from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { Disk } from "../disk.js";
import { examineNamespaces } from "../namespaces.js";
import type { Probe } from "../probe.js";
import type { Pending, ProbeQueue, Reply } from "../probe-queue.js";

/** As the SQHD of a Connect's response, this agrees to do without SQ flow control. */
const NO_HEAD = 0xffff;
const SMALL_QUEUE_ENTRIES = 16;

/** Sends one more command, whose status does not matter. */
type Sender = (queue: ProbeQueue) => Pending;

/** Its result is not zero, so on Fibre Channel too its completion comes whole. */
const getVersion: Sender = (queue) => queue.start(propertyGetCommand(Register.vs, 4));

export const queues: Family = {
  name: "queues",
  title: "Queue heads",
  checks: [
    {
      id: "queues.flow-control-on",
      title: "SQ flow control is on unless the host asks",
      rule: 'A Connect that does not ask to disable SQ flow control is answered with a head inside the queue (Base, "Submission Queue Flow Control Negotiation").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        const { sent, sqhd } = yield* controller.connect();
        const { entries } = controller.admin;
        const expected = `SQHD below ${entries}`;
        probe.expect(sqhd < entries, { sent, expected, received: `SQHD ${hex(sqhd)}` });
      },
    },
    {
      id: "queues.admin-head",
      title: "The admin queue's head advances and wraps",
      rule: 'SQHD advances by one for each command consumed, and returns to 0 at the queue\'s end (Base, "Submission Queue Flow Control").',
      severity: "fail",
      *run(probe) {
        yield* followHead(probe, (yield* probe.controller()).admin, getVersion);
      },
    },
    {
      id: "queues.io-head",
      title: "An I/O queue's head advances and wraps",
      rule: 'Each I/O queue has a head of its own, which wraps at the size that its Connect gave (Base, "Submission Queue Flow Control").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const nsid =
          (yield* controller.activeNsids())[0] ?? probe.skip("the subsystem has no namespace");
        // Not a Read, whose completion NVMe/TCP may leave out. That is for its own checks to judge.
        const flush = { opcode: IoOpcode.flush, nsid };
        const queue = yield* controller.ioQueue(SMALL_QUEUE_ENTRIES);
        yield* followHead(probe, queue, () => queue.start(flush));
      },
    },
    {
      id: "queues.full",
      title: "A full queue is served",
      rule: 'A host may have one command fewer outstanding than its queue has entries, and each gets one completion (Base, "Submission Queue Flow Control").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const [namespace] = yield* examineNamespaces(probe, controller);
        const queue = yield* controller.ioQueue();
        const disk = new Disk(controller, queue, namespace!);
        if (disk.flaw) probe.skip(`namespace ${disk.nsid} ${disk.flaw}`);
        const read = (): Pending =>
          queue.start(disk.command(IoOpcode.read, 0, 1), new Uint8Array(disk.extendedBytes));
        const alone = yield* read().reply();
        const count = Math.min(queue.entries - 1, controller.identity.maxcmd || Infinity);
        for (const pending of Array.from({ length: count }, read)) {
          const { code, sqhd, received } = yield* pending.reply();
          probe.expect(code === alone.code && sqhd < queue.entries, {
            sent: `${count} Reads at once, on a queue of ${queue.entries} entries`,
            expected: `${alone.received} for each, as for one alone, with SQHD below ${queue.entries}`,
            received: `${received}, with SQHD ${sqhd}`,
          });
        }
      },
    },
    {
      id: "queues.flow-control-off",
      title: "A host may ask to do without the head",
      rule: 'Asked to disable SQ flow control, a controller agrees with an SQHD of FFFFh, or else goes on reporting its head (Base, "Submission Queue Flow Control Negotiation").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        const { admin } = controller;
        const cattr = ConnectAttribute.disableSqFlowControl;
        const { sent, sqhd } = yield* controller.connect(admin, { cattr });
        probe.expect(sqhd === NO_HEAD || sqhd < admin.entries, {
          sent,
          expected: `SQHD ${hex(NO_HEAD)}, or one below ${admin.entries}`,
          received: `SQHD ${hex(sqhd)}`,
        });
        if (sqhd !== NO_HEAD) return yield* followHead(probe, admin, getVersion);
        for (let count = 0; count <= admin.entries; count++)
          yield* controller.property(Register.vs);
      },
    },
  ],
};

/** Sends two laps of commands, one at a time, so that the head is known after each. */
function* followHead(probe: Probe, queue: ProbeQueue, send: Sender): Task<void> {
  const { entries } = queue;
  // Fibre Channel leaves out most completions, and its host repeats the last head that it was told.
  const mayLag = queue.qid !== 0 && probe.endpoint().scheme === "fc";
  let last: Reply = yield* send(queue).reply();
  if (mayLag) {
    const { sqhd } = last;
    for (let tries = 0; tries < entries && last.sqhd === sqhd; tries++)
      last = yield* send(queue).reply();
  }
  for (let count = 0, unreported = 1; count < 2 * entries; count++, unreported++) {
    const reply = yield* send(queue).reply();
    if (mayLag && reply.sqhd === last.sqhd && unreported < entries - 1) continue;
    const head = (last.sqhd + unreported) % entries;
    probe.expect(reply.sqhd === head, {
      sent: `${reply.sent}, of ${entries} entries, whose SQHD was ${last.sqhd}`,
      expected: `SQHD ${head}`,
      received: `SQHD ${reply.sqhd}`,
    });
    [last, unreported] = [reply, 0];
  }
}
