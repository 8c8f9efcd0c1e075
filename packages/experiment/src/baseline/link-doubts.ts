/** What is said when the runs get much less from Ethernet than its rate. */

import { scenarioOf, type ScenarioSetting } from "@nvmeof/simulator";
import { GOOD_FIT } from "../compare/baseline-report.js";
import { gbpsOf, isOnEthernet, rateFilledBy, statedGbpsOf } from "./evident.js";
import type { Fit } from "./fit.js";
import { type BaselineRun, iopsOf, type Observation, sumOf } from "./run.js";
import { FAR_BELOW_LINK } from "./unknowns.js";

/** A usable share below this is more than framing explains. */
const LOW_SHARE = 0.9;
/** A run that carries this share of what the fastest does may have met the same limit. */
const AT_CEILING = 0.8;

const totalIopsOf = ({ streams }: Observation): number => sumOf(streams, iopsOf);

function lowShare(fit: Fit, base: readonly ScenarioSetting[]): string[] {
  const share = Number(fit.settings.find(({ key }) => key === "ethernet.usableShare")?.text ?? 1);
  if (share >= LOW_SHARE) return [];
  const { gbps } = scenarioOf([...base, ...fit.settings]).ethernet;
  return [
    `the fit lets every fabric on Ethernet use only ${Math.round(100 * share)}% of the ${gbps}G link (ethernet.usableShare); if the link is not what held the runs back, state its rate and set that key to 1`,
  ];
}

/** The fastest run is a ceiling worth naming if the model overshoots it, or if it is just a slower link's. */
function lowCeiling(
  runs: readonly BaselineRun[],
  fit: Fit,
  base: readonly ScenarioSetting[],
): string[] {
  const statedGbps = statedGbpsOf(base, fit.settings) ?? 0;
  const { usableShare = 1 } = scenarioOf(base).ethernet;
  const [fastest] = runs.filter(isOnEthernet).sort((a, b) => gbpsOf(b) - gbpsOf(a));
  if (!fastest || gbpsOf(fastest) >= FAR_BELOW_LINK * usableShare * statedGbps) return [];
  const gbps = gbpsOf(fastest);
  const slower = rateFilledBy(runs);
  const isOvershot = (run: BaselineRun, i: number): boolean =>
    isOnEthernet(run) &&
    gbpsOf(run) >= AT_CEILING * gbps &&
    totalIopsOf(fit.modelled[i]!) > (1 + GOOD_FIT) * totalIopsOf(run);
  if (!slower && !runs.some(isOvershot)) return [];
  const hop = slower ? `a ${slower}G hop, which that would just fill` : "a slower hop";
  return [
    `the runs over ${fastest.transport} reach only ${Number(gbps.toPrecision(3))} Gb/s of the stated ${statedGbps}G, too little to put down to that link; look for ${hop}, a limit on each flow, or a full core, and if all fabrics would meet it, set ethernet.gbps to that rate`,
  ];
}

export function linkDoubtsAbout(
  runs: readonly BaselineRun[],
  fit: Fit,
  base: readonly ScenarioSetting[],
): string[] {
  return [...lowShare(fit, base), ...lowCeiling(runs, fit, base)];
}
