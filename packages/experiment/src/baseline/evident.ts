/** The settings that the runs show without any search. */

import { TRANSPORTS } from "@nvmeof/config";
import { scenarioOf, type ScenarioSetting } from "@nvmeof/simulator";
import { NS_PER_S } from "@nvmeof/wire";
import { scenarioPart } from "../compare/settings.js";
import { isStated } from "./rig.js";
import { type BaselineRun, clonesOf, DIRECTIONS, iopsOf, isLocal, sumOf } from "./run.js";

/** What a PCIe lane of each generation carries, with room to spare. */
const LANE_MBPS = [180, 360, 720, 1450, 2900, 5600];
const ETHERNET_GBPS = [1, 10, 25, 40, 50, 100, 200, 400, 800];
/** Data fills this much of a link that is full, once its headers are taken off. */
const FULL_LINK = 0.86;
/** Cores that are busy for less than this share of the time hold nothing up. */
const EASY_CORE = 0.5;

/** In the busier direction. */
export const megabytesOf = ({ streams }: BaselineRun): number =>
  Math.max(
    ...DIRECTIONS.map((direction) =>
      sumOf(streams, ({ [direction]: each }) => (each ? (each.iops * each.ioBytes) / 1e6 : 0)),
    ),
  );

export const isOnEthernet = ({ transport }: BaselineRun): boolean =>
  TRANSPORTS[transport].medium === "ethernet";

/** The data that the run moved, in Gb/s. */
export const gbpsOf = (run: BaselineRun): number => (megabytesOf(run) * 8) / 1000;

/** The rate of the slower end, if the scenario states that of either. */
export function statedGbpsOf(
  base: readonly ScenarioSetting[],
  fitted: readonly ScenarioSetting[],
): number | undefined {
  if (!["ethernet.gbps", "ethernet.targetGbps"].some((key) => isStated(base, key)))
    return undefined;
  const { gbps, targetGbps } = scenarioOf([...base, ...fitted]).ethernet;
  return Math.min(gbps, targetGbps);
}

/** A slot that is wide enough for the fastest run. */
function slotFor(runs: readonly BaselineRun[], base: readonly ScenarioSetting[]): object {
  const most = Math.max(...runs.map((run) => megabytesOf(run) / run.drives));
  let { pcieGen, pcieLanes } = scenarioOf(base).ssd;
  const isNarrow = (): boolean => LANE_MBPS[pcieGen - 1]! * pcieLanes < most;
  while (isNarrow() && pcieGen < LANE_MBPS.length) pcieGen++;
  while (isNarrow() && pcieLanes < 16) pcieLanes++;
  return { "ssd.pcieGen": pcieGen, "ssd.pcieLanes": pcieLanes };
}

/** Enough that no clone waits for another's core, unless the run shows that it must have. */
function coresFor(run: BaselineRun): number {
  const busy = ((run.cpuNs ?? Infinity) * sumOf(run.streams, iopsOf)) / NS_PER_S / run.hosts;
  return Math.min(clonesOf(run), Math.ceil(busy / EASY_CORE), run.allowedCores ?? 1024);
}

const mostCarriedBy = (runs: readonly BaselineRun[]): number =>
  Math.max(0, ...runs.filter(isOnEthernet).map(gbpsOf));

/** A usual rate that the runs just fill, unless the drive goes no faster locally. */
export function rateFilledBy(runs: readonly BaselineRun[]): number | undefined {
  const carried = mostCarriedBy(runs);
  if (runs.some((run) => isLocal(run) && Math.abs(gbpsOf(run) / carried - 1) < 0.03))
    return undefined;
  return ETHERNET_GBPS.find((rate) => rate > carried && carried >= FULL_LINK * rate);
}

/** A usual rate that the runs fill, or that they need because the default is too slow for them. */
function ethernetGbpsFor(runs: readonly BaselineRun[], usual: number): number | undefined {
  const carried = mostCarriedBy(runs);
  const gbps = ETHERNET_GBPS.find((rate) => rate > carried) ?? Math.ceil(carried / FULL_LINK);
  return gbps > usual ? gbps : rateFilledBy(runs);
}

export function evidentSettings(
  runs: readonly BaselineRun[],
  base: readonly ScenarioSetting[],
): ScenarioSetting[] {
  const { host, ethernet } = scenarioOf(base);
  const usesOf = (stack: string): number => runs.filter((run) => run.stack === stack).length;
  const [stack] = runs.map((run) => run.stack).sort((a, b) => usesOf(b) - usesOf(a));
  const cores = Math.max(...runs.map(coresFor));
  const drives = Math.min(...runs.map((run) => run.drives));
  const unlessStated = scenarioPart({
    "host.cores": cores > host.cores ? cores : undefined,
    "ssd.count": drives > 1 ? drives : undefined,
    "ethernet.gbps": ethernetGbpsFor(runs, ethernet.gbps),
  }).filter(({ key }) => !isStated(base, key));
  return [...scenarioPart({ "host.stack": stack, ...slotFor(runs, base) }), ...unlessStated];
}

/** Unless the scenario states its rate, 7% of 100G is better told as 70% of 10G. */
export function withUsualRate(
  fitted: readonly ScenarioSetting[],
  base: readonly ScenarioSetting[],
): ScenarioSetting[] {
  const keys = ["ethernet.gbps", "ethernet.usableShare"];
  const { gbps, usableShare = 1 } = scenarioOf([...base, ...fitted]).ethernet;
  const usual = ETHERNET_GBPS.find((rate) => rate >= gbps * usableShare) ?? gbps;
  if (usual >= gbps || statedGbpsOf(base, fitted) || isStated(base, "ethernet.usableShare"))
    return [...fitted];
  const share = Number(((gbps * usableShare) / usual).toPrecision(4));
  const retold = scenarioPart({ "ethernet.gbps": usual, "ethernet.usableShare": share });
  return [...fitted.filter(({ key }) => !keys.includes(key)), ...retold];
}
