/** What a fit leaves open, however closely it follows its runs. */

import type { ScenarioSetting } from "@nvmeof/simulator";
import { groupedBy } from "@nvmeof/wire";
import { megabytesOf } from "./evident.js";
import type { Fit } from "./fit.js";
import { type BaselineRun, isLocal, type Part, partsOf, runDepthOf, sumOf } from "./run.js";

/** A drive or a link that is this busy has reached its limit. */
const FULL = 0.85;
const SMALL_BYTES = 8192;
/** From about here, one core may be what limits a job. */
const ONE_CORE = { iops: 150_000, fabricIops: 30_000, depth: 32 };
/** About what four lanes of PCIe 5 can carry. */
const FASTEST_DRIVE = { iops: 3.6e6, megabytes: 15_000 };
/** No row of switches takes this long, so the path is likely to be a long one. */
const LONG_DELAY_US = 100;
/** Of fibre, for each microsecond of a round trip. */
const METRES_PER_US = 102;

/** Small I/Os meet a drive's limit on IOPS, and large ones its limit on bandwidth. */
function unreachedLimits(runs: readonly BaselineRun[], { modelled }: Fit): string[] {
  const parts = runs.flatMap((run, index) => {
    const isFull = !run.isCpuBound && modelled[index]!.utilisation.ssd >= FULL;
    return partsOf(run).map((part) => ({ ...part, run, isFull }));
  });
  const kindOf = ({ ioBytes, direction }: Part): string =>
    `${ioBytes <= SMALL_BYTES ? "small" : "large"} ${direction}s`;
  return groupedBy(parts, kindOf)
    .filter((alike) => !alike.some(({ isFull }) => isFull))
    .map((alike) => {
      const most = Math.max(...alike.map(({ iops, run }) => iops / run.drives));
      const least = `one drive does at least ${Math.round(most).toLocaleString("en-US")} a second`;
      return `no run shows the drive's limit for ${kindOf(alike[0])}: ${least}, and any more is a guess`;
    });
}

/** One deep queue on one core is held back alike by a full drive and by a full core. */
function mayBeCpuBound(run: BaselineRun, all: readonly BaselineRun[]): boolean {
  const isAlone = ({ streams }: BaselineRun): boolean =>
    sumOf(streams, (each) => each.numjobs) === 1;
  const isSmall = partsOf(run).every(({ ioBytes }) => ioBytes <= SMALL_BYTES);
  const isFast =
    sumOf(partsOf(run), ({ iops }) => iops) >= (isLocal(run) ? ONE_CORE.iops : ONE_CORE.fabricIops);
  return (
    run.cpuNs === undefined &&
    isSmall &&
    isFast &&
    runDepthOf(run) >= ONE_CORE.depth &&
    all.every(isAlone)
  );
}

function differentDrives(runs: readonly BaselineRun[]): string[] {
  const named = runs.filter((run) => isLocal(run) && run.driveNames.length > 0);
  const areApart = (a: BaselineRun, b: BaselineRun): boolean =>
    !a.driveNames.some((name) => b.driveNames.includes(name));
  if (!named.some((a) => named.some((b) => areApart(a, b)))) return [];
  const names = [...new Set(named.flatMap(({ driveNames }) => driveNames))];
  return [`the runs are of different drives (${names.join(", ")}), which are taken to be alike`];
}

const outrunsAnyDrive = (run: BaselineRun): boolean =>
  sumOf(partsOf(run), ({ iops }) => iops) / run.drives > FASTEST_DRIVE.iops ||
  megabytesOf(run) / run.drives > FASTEST_DRIVE.megabytes;

/** `flagged` are the settings that beat the fit's. */
export function doubtsAbout(
  runs: readonly BaselineRun[],
  fit: Fit,
  flagged: readonly ScenarioSetting[],
): string[] {
  const delayUs = Number(fit.settings.find(({ key }) => key === "path.delayUs")?.text ?? 0);
  const beaten = fit.settings
    .filter(({ key, text }) => flagged.some((each) => each.key === key && each.text !== text))
    .map(({ key }) => key);
  return [
    ...differentDrives(runs),
    runs.some(outrunsAnyDrive) &&
      "a run is faster than one drive can be, so the fitted drive may stand for a volume or a cache",
    ...unreachedLimits(runs, fit),
    runs.some((run) => mayBeCpuBound(run, runs)) &&
      "with one job and no CPU figure, a limit of the drive's cannot be told from its core's; add a run with more jobs",
    runs.some(({ streams }) => streams.some(({ restraint }) => restraint === "flushes")) &&
      "the time of a flush is not fitted, only that of the writes between",
    !runs.every(isLocal) &&
      fit.modelled.every(({ utilisation }) => utilisation.link < FULL) &&
      "no run fills the link, so its rate is the scenario's, and must be set to yours",
    !runs.some(isLocal) &&
      "with no local run, the drive's time cannot be told from the path's, so local results are a guess",
    delayUs > LONG_DELAY_US &&
      `the path takes ${Math.round(delayUs)} us more than the scenario explains; if that is distance, about ${Math.round((delayUs * METRES_PER_US) / 1000)} km, set path.metres, on which credits and PFC depend`,
    beaten.length > 0 && `the results have your own ${beaten.join(", ")}, and not what was fitted`,
  ].filter((doubt) => doubt !== false);
}
