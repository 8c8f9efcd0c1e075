import { firstFew, UsageError } from "@nvmeof/wire";
import { z } from "zod";
import { checkProgress, type ModelledComparison, type ModelledRow } from "./modelled-results.js";
import { badFile, checkShape, readJsonObjects } from "./user-file.js";

const FIX = 'give what "nvmeof compare --shard I/N --json" printed';
const MAX_LISTED = 8;

const numbers = (...keys: string[]): z.ZodType =>
  z.object(Object.fromEntries(keys.map((key) => [key, z.number()])));
const values = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));
const latencyUs = numbers("mean", "p50", "p99", "p999");
const throughput = { iops: z.number(), bytesPerSecond: z.number(), latencyUs };
const named = { label: z.string(), transport: z.string(), point: values };

const range = z.tuple([z.number(), z.number()]);
const load = z.object({
  ...{ iodepth: z.number(), iops: z.number(), met: z.boolean(), latencyUs },
  ...{ commitLatencyUs: latencyUs.optional(), transportShare: z.number().optional() },
  unjudged: z.literal(true).optional(),
});

const stage = z.object({
  ...throughput,
  ...{ event: z.string(), seconds: z.number(), errors: z.number() },
  ...{
    stallSeconds: z.number(),
    readStallSeconds: z.number(),
    recoverySeconds: z.number().nullable(),
  },
  ...{ bottleneck: z.string().optional(), bottleneckAt: z.string().optional() },
});
const job = z.object({
  ...{ name: z.string(), group: z.string(), rw: z.string(), readPercent: z.number() },
  ...{ blockBytes: z.number().optional(), blockRangeBytes: range.optional() },
  ...{ iodepth: z.number(), numjobs: z.number() },
  ...{ rateIops: z.number().optional(), rateBytesPerSecond: z.number().optional() },
  replay: z.object({ ios: z.number(), timed: z.boolean() }).optional(),
});
const entries = z.record(z.string(), z.looseObject({ count: z.number().optional() }));

/** As much as the reports rely on. */
const COMPARISON = z.object({
  schema: z.literal(1),
  mode: z.literal("modelled"),
  interrupted: z.literal(true).optional(),
  seed: z.number(),
  command: z.string(),
  scenario: z.object({
    ...{ host: values, target: values, ssd: values, path: values },
    ...{ ethernet: values, infiniband: values, fc: values },
    ...{ mirror: values.optional(), groups: entries.optional(), links: entries.optional() },
    events: z.array(values).optional(),
  }),
  jobs: z.array(job).optional(),
  ruledOut: z.array(z.object({ ...named, reason: z.string() })).optional(),
  shard: z
    .object({
      index: z.int().min(1),
      count: z.int().min(1).max(100_000),
      comparison: z.string(),
      totalResults: z.int().min(0),
      places: z.array(z.int().min(0)),
      calledOff: z.int().min(0).optional(),
      complete: z.boolean(),
    })
    .optional(),
  results: z.array(
    z.object({
      ...named,
      ...throughput,
      job: z.string(),
      set: values,
      ios: z.number(),
      errors: z.number(),
      read: z.object(throughput),
      write: z.object(throughput),
      trim: z.object(throughput).optional(),
      evidence: z.enum(["calibrated", "extrapolated", "uncalibrated"]),
      extrapolatedIn: z.array(z.string()).optional(),
      typicalError: z.number(),
      transportShare: z.number().optional(),
      baselineError: z.number().optional(),
      poorFit: z.literal(true).optional(),
      errorOfItsPart: z.number().optional(),
      roomBeyondCpu: z.number().optional(),
      interval: z.object({ iops: range, meanUs: range }).optional(),
      commitLatencyUs: latencyUs.optional(),
      commits: z.number().optional(),
      tooFewCommits: z.array(z.string()).optional(),
      offeredIops: z.number().optional(),
      fallsBehind: z.literal(true).optional(),
      stalls: numbers("ios", "typicalUs").optional(),
      budget: z.object({ met: z.boolean(), maxIops: z.number() }).optional(),
      loads: z.array(load).optional(),
      needs: z.string(),
      findings: z.record(z.string(), z.number().optional()),
      tooFewSamples: z.array(z.string()),
      breakdownUs: numbers("host", "network", "target", "ssd"),
      cpuUsPerIo: numbers("host", "target"),
      bottleneck: z.string(),
      bottleneckAt: z.string().optional(),
      hosts: z.number().optional(),
      worstHost: z
        .intersection(numbers("iops", "p99Us", "maxUs"), z.object({ name: z.string() }))
        .optional(),
      completionSeconds: z.number().optional(),
      stages: z.array(stage).min(1).optional(),
      timeline: z.array(numbers("seconds", "iops", "p99Us")).optional(),
      utilisation: z.record(z.string(), z.number()),
      counters: z.record(z.string(), z.number()),
    }),
  ),
});

interface Part extends Pick<ModelledComparison, "shard"> {
  readonly name: string;
  readonly whole: Omit<ModelledComparison, "shard">;
}

function partsOf(given: ModelledComparison | string, index: number): Part[] {
  const name = typeof given === "string" ? given : `merge[${index}]`;
  const objects = typeof given === "string" ? readJsonObjects("the results", given, FIX) : [given];
  return objects.map((object) => {
    // The object itself goes on, and not the checked copy, whose keys are in another order.
    checkShape(COMPARISON, object, name, FIX);
    const { shard, ...whole } = object as ModelledComparison;
    return { name, shard, whole };
  });
}

function checkOneOfEach(parts: readonly Part[]): void {
  const first = parts[0]!;
  const names = new Map<number, string>();
  for (const { name, shard } of parts) {
    if (!shard) throw badFile(name, "it is a whole comparison, and no shard; give it alone");
    const { index, count, comparison, complete } = shard;
    if (comparison !== first.shard!.comparison || count !== first.shard!.count) {
      const fix = "run every shard with the same version, files, flags and N";
      throw badFile(name, `it is a shard of another comparison than ${first.name}; ${fix}`);
    }
    if (names.has(index))
      throw badFile(
        name,
        `shard ${index}/${count} is given twice, here and in ${names.get(index)!}`,
      );
    if (!complete) throw badFile(name, `shard ${index}/${count} was interrupted; run it again`);
    names.set(index, name);
  }
  const { count } = first.shard!;
  const missing = Array.from({ length: count }, (_, i) => i + 1).filter((i) => !names.has(i));
  if (missing.length === 0) return;
  const listed = firstFew(
    missing.map((index) => `${index}/${count}`),
    MAX_LISTED,
  );
  throw new UsageError(`missing shards: ${listed}; give all ${count}`);
}

/** Joins shards into what one run would have given. A whole comparison, alone, is its own result. */
export function merge(given: readonly (ModelledComparison | string)[]): ModelledComparison {
  const parts = given.flatMap(partsOf);
  const [first] = parts;
  if (!first) throw new UsageError(`there is nothing to merge; ${FIX}`);
  if (parts.length === 1 && !first.shard) return first.whole;
  checkOneOfEach(parts);

  const placed = parts
    .flatMap(({ name, shard, whole: { results } }) => {
      if (results.length !== shard!.places.length) throw badFile(name, `it was edited; ${FIX}`);
      return results.map((row, index): [number, ModelledRow] => [shard!.places[index]!, row]);
    })
    .sort(([a], [b]) => a - b);
  const { totalResults } = first.shard!;
  const calledOff = parts.reduce((sum, { shard }) => sum + (shard!.calledOff ?? 0), 0);
  const isMisplaced = ([place]: [number, ModelledRow], index: number): boolean =>
    place >= totalResults || place === placed[index + 1]?.[0];
  if (placed.length + calledOff !== totalResults || placed.some(isMisplaced))
    throw new UsageError(`the shards' results do not add up to one comparison; ${FIX}`, "bad-file");
  const results = placed.map(([, row]) => row);
  checkProgress(results);
  // Shards may name one job file by different paths; the order of `given` must not choose.
  return { ...parts.find(({ shard }) => shard!.index === 1)!.whole, results };
}
