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

type Entry<Name extends "groups" | "links" | "events"> = Readonly<
  NonNullable<Written[Name]>[string]
>;

export type LinkScenario = Entry<"links">;
export type ScenarioEvent = Entry<"events">;

/** The hardware that a simulation runs on, and what happens to it. */
export type Scenario = {
  readonly [Name in keyof Written as Exclude<Name, "events">]: Readonly<Written[Name]>;
} & Derived & { readonly events?: readonly ScenarioEvent[] };

export type MachineScenario = Omit<Scenario["target"], "ports" | "count" | "controllers">;

/** The defaults, changed by each setting in turn. */
export function scenarioOf(settings: readonly ScenarioSetting[]): Scenario {
  const { events, ...written } = readSettings(settings);
  const { profile, count } = written.ssd;
  const { gbps } = written.ethernet;
  // The `none` drive has no link, but a scenario that is printed must be one that can be read.
  const { pcieGen, pcieLanes } = DRIVES[profile === "none" ? "flash" : profile];
  // Each derived key is put in its place among the others, where a value that was given replaces it.
  return {
    ...written,
    ssd: Object.assign({ profile, count, pcieGen, pcieLanes }, written.ssd),
    ethernet: Object.assign({ gbps, targetGbps: gbps }, written.ethernet),
    ...(events && { events: listOf(events) }),
  };
}

/** Their numbers are their places in the list. One that is left out, as for a sweep to fill, is empty. */
function listOf(events: Readonly<Record<string, ScenarioEvent>>): ScenarioEvent[] {
  const length = Math.max(...Object.keys(events).map(Number));
  return Array.from({ length }, (_, index) => events[index + 1] ?? {});
}
