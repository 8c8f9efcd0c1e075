import { randomInt } from "node:crypto";
import { LOCAL_DRIVE } from "@nvmeof/config";
import {
  checkChoices,
  type FileSettings,
  namespacesFor,
  type PreparedRun,
  prepareRun,
  type RunPlatform,
  type RunSettings,
  withJobTarget,
} from "@nvmeof/host-runtime";
import { CleanUp, NS_PER_US, silentLog, type Task } from "@nvmeof/wire";
import type { CpuUsage, JobSet } from "@nvmeof/workload";
import { usableMemoryBytes } from "../machine.js";
import { wallClock } from "../wall-clock.js";
import { locate } from "./locate.js";
import { openLogs } from "./log-files.js";
import { hostCountFor, startHosts } from "./start-hosts.js";

/** Connects and plans, lets `use` have the run, and disconnects. */
export function* withRun<T>(
  jobSet: JobSet,
  given: RunSettings,
  use: (run: PreparedRun) => Task<T>,
): Task<T> {
  const { jobs } = jobSet;
  const settings = withJobTarget(jobs, given);
  const { target = LOCAL_DRIVE, log = silentLog } = settings;
  if (settings.target === undefined) {
    settings.onNote?.(`no \`target\`, so this runs on ${LOCAL_DRIVE}, the emulated local drive`);
  }
  checkChoices(jobs, settings);
  const wanted = {
    hosts: hostCountFor(jobs, settings),
    namespaces: () => namespacesFor(jobs, settings, usableMemoryBytes()),
  };
  const cleanUp = new CleanUp(wallClock);
  try {
    const located = yield* locate(target, settings, wanted, cleanUp);
    const hosts = startHosts(wanted.hosts, located, log, cleanUp);
    const result = yield* use(yield* prepareRun(jobSet, located.link, hosts, settings));
    yield* cleanUp.run();
    return result;
  } catch (error) {
    return yield* cleanUp.after(error);
  }
}

/** This process as the leader of a run. `logTag` goes into the names of the logs. */
export function liveRunPlatform(settings: FileSettings, logTag?: string): RunPlatform {
  return {
    clock: wallClock,
    runId: randomInt(2 ** 32),
    openLogs: (phases) => openLogs(phases, settings, logTag),
    startCpuReading,
  };
}

function startCpuReading(): () => CpuUsage {
  const before = process.resourceUsage();
  return () => {
    const now = process.resourceUsage();
    const rise = (key: keyof NodeJS.ResourceUsage): number => now[key] - before[key];
    return {
      userNs: rise("userCPUTime") * NS_PER_US,
      systemNs: rise("systemCPUTime") * NS_PER_US,
      contextSwitches: rise("voluntaryContextSwitches") + rise("involuntaryContextSwitches"),
      majorFaults: rise("majorPageFault"),
      minorFaults: rise("minorPageFault"),
    };
  };
}
