import { createHash } from "node:crypto";
import { VERSION } from "@nvmeof/live";
import { UsageError } from "@nvmeof/wire";
import type { Case } from "./cases.js";
import type { Shard } from "./modelled-results.js";
import { groupsIn } from "./workload.js";

const MAX_SHARDS = 100_000;

/** Whether a value only says where a file lay. A log that is replayed is known by its checksum. */
const isPlace = (key: string, value: unknown): boolean =>
  key === "origin" || (typeof value === "string" && (key === "path" || key === "read_iolog"));

export type ShardNumber = Pick<Shard, "index" | "count">;

/** Shard 0 is another name for the last, so that a scheduler may count from 0 or from 1. */
export function parseShard(text: string): ShardNumber {
  const [index = NaN, count = NaN] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index <= count && count >= 1 && count <= MAX_SHARDS) return { index: index || count, count };
  throw new UsageError(
    `the shard must be I/N, with N from 1 to ${MAX_SHARDS} and I at most N, not "${text}"`,
  );
}

/** Cases are dealt out in turn, so that each shard gets some of a sweep's slow end. */
export const casesIn = ({ index, count }: ShardNumber, cases: readonly Case[]): Case[] =>
  cases.filter((_, place) => place % count === index - 1);

/** A digest of all that decides the results, and not of where the files lay. */
function digestOf(cases: readonly Case[], rest: unknown): string {
  const hash = createHash("sha256").update(JSON.stringify([VERSION, rest]));
  for (const { candidate, point, simulation } of cases) {
    const { phases, ...others } = simulation;
    const { label, set = {} } = candidate;
    const described = [label, set, point, others, phases.map(groupsIn)];
    hash.update(
      JSON.stringify(described, (key, value: unknown) => (isPlace(key, value) ? 0 : value)),
    );
  }
  return hash.digest("hex").slice(0, 32);
}

/** What `merge` needs to put rows back among the others. `finished` has how many rows each case gave. */
export function describeShard(
  number: ShardNumber,
  cases: readonly Case[],
  finished: ReadonlyMap<Case, number>,
  rest: unknown,
): Shard {
  const places: number[] = [];
  let [totalResults, calledOff] = [0, 0];
  for (const each of cases) {
    const planned = each.simulation.phases.flatMap(groupsIn).length;
    const rows = finished.get(each);
    for (let row = 0; row < (rows ?? 0); row++) places.push(totalResults + row);
    calledOff += planned - (rows ?? planned);
    totalResults += planned;
  }
  return {
    ...number,
    comparison: digestOf(cases, rest),
    totalResults,
    places,
    ...(calledOff > 0 && { calledOff }),
    complete: finished.size === casesIn(number, cases).length,
  };
}
