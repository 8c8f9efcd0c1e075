import type { Core } from "../hardware/cpu.js";
import { Leg } from "../measure/trace.js";
import type { StackProfile } from "../profiles.js";
import type { World } from "../world.js";

type Cost =
  "socketCallNs" | "burstNs" | "receivedFrameNs" | "ackNs" | "copyNsPerByte" | "digestNsPerByte";

/** `work` is asked for its cost when it starts. */
interface Runner {
  run(work: () => number, done: () => void): void;
}

/** What runs one end of a TCP connection, and what that costs it. */
export interface Processor {
  readonly worker: Runner;
  readonly interrupt: Runner;
  readonly costs: Pick<StackProfile, Cost>;
  /** Work that the messages themselves do not wait for. */
  afterSending(messages: number): void;
  /** The leg of an I/O whose bytes have arrived here. */
  readonly leg: Leg;
}

export function onCore(core: Core, sumsData: boolean): Processor {
  const { stack, leg } = core.machine;
  const costs = sumsData ? stack : { ...stack, digestNsPerByte: 0 };
  return {
    worker: core.worker,
    interrupt: core.adapterInterrupt,
    costs,
    leg,
    afterSending: (messages) => core.spend(messages * stack.sentMessageNs),
  };
}

/** An adapter's own TCP keeps up with its link. What its messages cost is charged above it. */
export function onAdapter(world: World): Processor {
  const circuit: Runner = {
    run(work: () => number, done: () => void) {
      world.defer(work);
      world.defer(done);
    },
  };
  const free = { socketCallNs: 0, burstNs: 0, receivedFrameNs: 0, ackNs: 0 };
  const costs = { ...free, copyNsPerByte: 0, digestNsPerByte: 0 };
  return {
    worker: circuit,
    interrupt: circuit,
    costs,
    leg: Leg.network,
    afterSending: () => undefined,
  };
}
