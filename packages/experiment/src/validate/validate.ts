import {
  evidenceOf,
  type FittedFigures,
  figuresWithout,
  type GroupOutcome,
  keysOf,
  type Metric,
  modelledFigure,
  type PublishedRun,
  rigNameOf,
  simulationsOf,
  STUDIES,
  type Study,
  transportShareOf,
} from "@nvmeof/simulator";
import { didYouMean, NvmeofError, UsageError } from "@nvmeof/wire";
import { isFabric } from "../compare/cases.js";
import type { CompareSettings } from "../compare/options.js";
import { rounded } from "../compare/results.js";
import { type SimulationPool, withPool } from "../compare/simulation-pool.js";
import { errorsByTransport, errorsOf, isHeadline, orderOf } from "./errors.js";
import type { Estimate, ValidatedPoint, Validation } from "./validation.js";

export interface ValidateOptions extends Pick<CompareSettings, "threads" | "onProgress"> {
  /** The studies to rerun; all unless given. */
  readonly studies?: readonly string[];
}

function studiesNamed(names: readonly string[]): readonly Study[] {
  const ids = STUDIES.map(({ id }) => id);
  const unknown = names.find((name) => !ids.includes(name));
  if (unknown === undefined) return STUDIES.filter(({ id }) => names.includes(id));
  throw new UsageError(`there is no study ${unknown}; ${didYouMean(unknown, ids)}`);
}

async function rerun(
  pool: SimulationPool,
  study: Study,
  run: PublishedRun,
): Promise<ValidatedPoint[]> {
  const outcomesWith = (figures?: FittedFigures): Promise<GroupOutcome[]> =>
    Promise.all(
      simulationsOf(study, run, figures).map(async (simulation) => {
        const reply = await pool.simulate({ simulation });
        if ("code" in reply) throw new NvmeofError(reply.code, reply.message);
        return reply.groups[0]!;
      }),
    );
  const without = figuresWithout(rigNameOf(study));
  const simulations = simulationsOf(study, run);
  const outcomes = await outcomesWith();
  const unseen = without ? await outcomesWith(without) : outcomes;
  return (Object.entries(run.published) as [Metric, number][]).map(([metric, published]) => {
    const estimateFrom = (from: GroupOutcome[]): Estimate => {
      const modelled = modelledFigure(metric, simulations, from);
      return { modelled: rounded(modelled), error: rounded(modelled / published - 1) };
    };
    // At a fixed depth, the IOPS and the mean latency are one fact.
    const isSameFact =
      run.fit !== undefined && isHeadline({ metric }) && isHeadline({ metric: run.fit });
    return {
      transport: run.transport,
      run: run.name,
      set: keysOf(study, run),
      metric,
      published,
      ...estimateFrom(outcomes),
      evidence: evidenceOf(run.transport).isCalibrated ? "calibrated" : "uncalibrated",
      usedInFit: metric === run.fit || isSameFact,
      transportShare:
        metric === "addedUs" ? 1 : rounded(transportShareOf(simulations[0]!, outcomes[0]!)),
      leftOut: estimateFrom(unseen),
    };
  });
}

/** Simulates each published measurement, and sets the two side by side. */
export async function validate({
  studies: names,
  ...settings
}: ValidateOptions): Promise<Validation> {
  const chosen = names?.length ? studiesNamed(names) : STUDIES;
  const tasks = chosen.flatMap((study) => study.runs.map((run) => ({ study, run })));
  return withPool(settings, async (pool) => {
    const results = await pool.map(
      tasks,
      ({ study }) => study.id,
      ({ study, run }) => rerun(pool, study, run),
    );
    const studies = chosen.map((study) => {
      const { id, title, url, quotedBy, assumed, unused } = study;
      const points = results.flatMap((own, index) => (tasks[index]!.study === study ? own! : []));
      const source = {
        id,
        title,
        url,
        rig: rigNameOf(study),
        secondHand: quotedBy !== undefined,
        quotedBy,
      };
      return {
        ...source,
        assumed,
        unused,
        errors: errorsOf(points.filter(isHeadline)),
        order: orderOf(points),
        points,
      };
    });
    const headline = studies.flatMap(({ points }) => points).filter(isHeadline);
    return {
      schema: 1,
      mode: "modelled",
      errors: errorsOf(headline),
      fabrics: errorsOf(headline.filter(({ transport }) => isFabric(transport))),
      transports: errorsByTransport(studies),
      studies,
    };
  });
}
