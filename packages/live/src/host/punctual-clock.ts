import { type Clock, NS_PER_MS } from "@nvmeof/wire";
import type { Clone } from "@nvmeof/workload";
import { wallClock } from "../wall-clock.js";

/** How late one of Node's timers can be, on a machine that is not busy. */
const TIMER_SLACK_NS = 2 * NS_PER_MS;

/** Polls through the end of each wait, which costs CPU time and is good to a few microseconds. */
const punctualClock: Clock = {
  ...wallClock,
  after(delayNs, callback) {
    const dueNs = wallClock.nowNs() + delayNs;
    let immediate: NodeJS.Immediate | undefined;
    const poll = (): void => {
      immediate = setImmediate(() => (wallClock.nowNs() < dueNs ? poll() : callback()));
    };
    const timer =
      delayNs > TIMER_SLACK_NS ? wallClock.after(delayNs - TIMER_SLACK_NS, poll) : undefined;
    if (!timer) poll();
    return {
      cancel() {
        timer?.cancel();
        clearImmediate(immediate);
      },
    };
  },
};

export function clockFor(clones: readonly Clone[]): Clock {
  // An even rate makes up for a late timer. A pause, or a random gap, is spoilt by one.
  const needsPunctuality = clones.some(({ job }) => job.thinkNs > 0 || job.poisson);
  return needsPunctuality ? punctualClock : wallClock;
}
