import { startTargetOn } from "@nvmeof/target-runtime";
import { CleanUp, type Log } from "@nvmeof/wire";
import { deviceEndOf } from "../shared-bus.js";
import { liveTargetPlatform } from "../target/target-platform.js";
import type { TargetThread, TargetThreadSettings } from "../target/target-threads.js";
import { ThrottledLog } from "../target/throttled-log.js";
import { serveThread } from "../thread.js";
import { startBusyPolling, wallClock } from "../wall-clock.js";

serveThread(({ spec, buses, poll }: TargetThreadSettings, log: Log): TargetThread => ({
  *start() {
    const settings = { spec, poll, log: new ThrottledLog(log) };
    const target = yield* startTargetOn(liveTargetPlatform(settings, new CleanUp(wallClock)), spec);
    for (const bus of buses) target.plugIn(target.subsystems[0]!, deviceEndOf(bus, poll));
    // A bus does its own polling.
    if (poll && spec.listeners.length > 0) startBusyPolling();
    return target.urls;
  },
}));
