import { AdminOpcode, Csts, FeatureId, Register, Status } from "@nvmeof/nvme";
import { NS_PER_MS, NS_PER_S, type Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { NoAnswer } from "../evidence.js";
import { type Probe, seconds } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";

const KEEP_ALIVE = { opcode: AdminOpcode.keepAlive };
const GET_TIMEOUT = { opcode: AdminOpcode.getFeatures, cdw10: FeatureId.keepAliveTimer };
/** Short, as two checks wait it out. A target may round it up. */
const SHORT_KATO_MS = 1500;
/** SPDK's least is 10 s. */
const LONGEST_TIMEOUT_NS = 15 * NS_PER_S;
const KAS_UNIT_MS = 100;
/** A timer that any traffic restarts may look only once in each timeout, and so run for two. */
const TIMEOUTS_TO_EXPIRY = 2;
/** For a coarse timer, which may also fire a little early. */
const SLACK = 0.1;

export const keepAlive: Family = {
  name: "keep-alive",
  title: "Keep Alive",
  checks: [
    {
      id: "keep-alive.supported",
      title: "The controller has a keep-alive timer",
      rule: 'On a fabric KAS is not 0, and Keep Alive succeeds. Linux refuses a controller without it (Base, "Keep Alive").',
      severity: "fail",
      *run(probe) {
        const { admin, identity } = yield* probe.controller();
        probe.expect(identity.kas > 0, {
          sent: "Identify Controller",
          expected: "KAS above 0",
          received: `KAS ${identity.kas}`,
        });
        probe.expectStatus(yield* admin.send(KEEP_ALIVE), Status.success);
      },
    },
    {
      id: "keep-alive.reports-timeout",
      title: "The timeout is that of the Connect",
      rule: 'The Keep Alive Timer feature gives Connect\'s KATO, rounded up and never down (Base, "Keep Alive Timer").',
      severity: "fail",
      *run(probe) {
        const kato = 30_050;
        const { admin } = yield* probe.controller({}, { kato });
        const { dw0 } = yield* admin.execute(GET_TIMEOUT);
        probe.expect(dw0 >= kato, {
          sent: `Connect with KATO ${kato}, and Get Features of Keep Alive Timer`,
          expected: `${kato} ms or more`,
          received: `${dw0} ms`,
        });
      },
    },
    {
      id: "keep-alive.holds",
      title: "Keep Alives keep the controller",
      rule: 'Each Keep Alive restarts the timer, so a host that sends them outlasts the timeout (Base, "Keep Alive").',
      severity: "fail",
      *run(probe) {
        const { clock } = probe;
        const { controller, timeoutNs } = yield* withShortTimeout(probe);
        const startNs = clock.nowNs();
        for (let lastNs = startNs, isOver = false; !isOver;) {
          yield* probe.sleep(timeoutNs / 4);
          const sentNs = clock.nowNs();
          const reply = yield* unlessTooSlow(
            probe,
            lastNs,
            timeoutNs,
            controller.admin.send(KEEP_ALIVE),
          );
          const sent = `Keep Alive, ${seconds(sentNs - startNs)} into a timeout of ${seconds(timeoutNs)}`;
          probe.expectStatus({ ...reply, sent }, Status.success);
          lastNs = sentNs;
          isOver = sentNs - startNs > timeoutNs * (TIMEOUTS_TO_EXPIRY + SLACK);
        }
      },
    },
    {
      id: "keep-alive.expires",
      title: "A silent host loses its controller",
      rule: 'When the timer expires, and no sooner, the controller sets CSTS.CFS and ends the association (Base, "Keep Alive").',
      severity: "fail",
      *run(probe) {
        const { clock, subject } = probe;
        const { controller, timeoutNs } = yield* withShortTimeout(probe);
        const { admin } = controller;
        const startNs = clock.nowNs();
        yield* unlessTooSlow(probe, startNs, timeoutNs, admin.execute(KEEP_ALIVE));
        const allowedNs = TIMEOUTS_TO_EXPIRY * timeoutNs + subject.patienceNs;
        yield* probe.watch(() => admin.lostBy !== undefined, allowedNs);
        const silentNs = clock.nowNs() - startNs;
        // On a transport with no connection to close, only a command shows what has happened.
        const csts = yield* probe.orLoss(controller.property(Register.csts));
        const isOver = csts instanceof NoAnswer || (csts & Csts.fatal) !== 0;
        probe.expect(isOver && silentNs >= timeoutNs * (1 - SLACK), {
          sent: `nothing, with a timeout of ${seconds(timeoutNs)}`,
          expected: `the association's end, after ${seconds(timeoutNs)} to ${seconds(allowedNs)}`,
          received: `${csts instanceof NoAnswer ? "its end" : `CSTS ${hex(csts)}`} after ${seconds(silentNs)}`,
        });
      },
    },
  ],
};

/** On a machine that stalls for a whole timeout, a target is right to end the association. */
function* unlessTooSlow<T>(
  probe: Probe,
  sinceNs: number,
  timeoutNs: number,
  step: Task<T>,
): Task<T> {
  const outcome = yield* probe.orLoss(step);
  if (!(outcome instanceof NoAnswer)) return outcome;
  if (probe.clock.nowNs() - sinceNs < timeoutNs * (1 - SLACK)) throw outcome;
  return probe.skip("this machine or the target was too slow for a Keep Alive to arrive in time");
}

/** A new controller, and the timeout that it really has. */
function* withShortTimeout(probe: Probe): Task<{ controller: ProbeController; timeoutNs: number }> {
  const controller = yield* probe.open();
  const startNs = probe.clock.nowNs();
  const inTime = <T>(step: Task<T>): Task<T> =>
    unlessTooSlow(probe, startNs, SHORT_KATO_MS * NS_PER_MS, step);
  yield* inTime(controller.bringUp({ kato: SHORT_KATO_MS }));
  const { code, dw0 } = yield* inTime(controller.admin.send(GET_TIMEOUT));
  const stepMs = Math.max(controller.identity.kas, 1) * KAS_UNIT_MS;
  const roundedMs = Math.ceil(SHORT_KATO_MS / stepMs) * stepMs;
  const timeoutNs =
    (code === Status.success ? Math.max(dw0, SHORT_KATO_MS) : roundedMs) * NS_PER_MS;
  if (timeoutNs > LONGEST_TIMEOUT_NS) {
    probe.skip(`the controller's shortest timeout, ${seconds(timeoutNs)}, is too long to wait for`);
  }
  return { controller, timeoutNs };
}
