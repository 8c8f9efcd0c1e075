import { scenarioSchemaOf, type ScenarioSetting, settingsReader } from "@nvmeof/config";
import { DRIVES, ETHERNET, INFINIBAND, RDMA_ENGINE, STACK_NAMES, TCP } from "./profiles.js";

export type { ScenarioSetting };

const readSettings = settingsReader(
  scenarioSchemaOf({
    stacks: STACK_NAMES,
    drives: Object.keys(DRIVES) as (keyof typeof DRIVES)[],
    switchBufferMiB: ETHERNET.switchBufferMiB,
    infinibandBufferKiB: INFINIBAND.bufferKiB,
    cachedQueuePairs: RDMA_ENGINE.cachedContexts,
    ackTimeoutMs: RDMA_ENGINE.ackTimeoutMs,
    windowMiB: TCP.windowMiB,
    minTimeoutMs: TCP.minTimeoutMs,
  }),
);

/** A scenario without the defaults that follow from its other keys. */
type Written = ReturnType<typeof readSettings>;

interface Derived {
  readonly ssd: { readonly pcieGen: number; readonly pcieLanes: number };
  readonly ethernet: { readonly targetGbps: number };
}

/** The hardware that a simulation runs on. */
export type Scenario = { readonly [Name in keyof Written]: Readonly<Written[Name]> } & Derived;

export type MachineScenario = Omit<Scenario["target"], "ports">;

/** The defaults, changed by each setting in turn. */
export function scenarioOf(settings: readonly ScenarioSetting[]): Scenario {
  const written = readSettings(settings);
  const { profile, count } = written.ssd;
  const { gbps } = written.ethernet;
  // The `none` drive has no link, but a scenario that is printed must be one that can be read.
  const { pcieGen, pcieLanes } = DRIVES[profile === "none" ? "flash" : profile];
  // Each derived key is put in its place among the others, where a value that was given replaces it.
  return {
    ...written,
    ssd: Object.assign({ profile, count, pcieGen, pcieLanes }, written.ssd),
    ethernet: Object.assign({ gbps, targetGbps: gbps }, written.ethernet),
  };
}
