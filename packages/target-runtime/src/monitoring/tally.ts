import { Status } from "@nvmeof/nvme";
import { NS_PER_US } from "@nvmeof/wire";
import {
  type Bins,
  binsOf,
  BUCKET_COUNT,
  bucketOf,
  percentileOf,
} from "@nvmeof/workload/histogram";
import type { Counts, Operation, Traffic } from "./statistics-status.js";

export const OPERATIONS: readonly Operation[] = ["read", "write", "flush", "trim", "other"];

/** The counts of one kind of command. */
export class Counter {
  commands = 0;
  bytes = 0;
  errors = 0;
  unanswered = 0;
  /** The completions that the latencies stand for, and those latencies' sum. */
  timed = 0;
  sumNs = 0;
  maxNs = 0;
  /** Made when it is first needed, as it takes 15 KB. */
  #buckets: Float64Array | undefined;

  get bins(): Bins {
    return this.#buckets ? binsOf(this.#buckets) : [];
  }

  count(status: number | undefined, bytes: number): void {
    this.commands++;
    if (status === Status.success) this.bytes += bytes;
    else if (status === undefined) this.unanswered++;
    else this.errors++;
  }

  /** The latency stands for `weight` commands. */
  time(latencyNs: number, weight: number): void {
    this.timed += weight;
    this.sumNs += latencyNs * weight;
    if (latencyNs > this.maxNs) this.maxNs = latencyNs;
    (this.#buckets ??= new Float64Array(BUCKET_COUNT))[bucketOf(latencyNs)]! += weight;
  }

  absorb(other: Counter): void {
    this.commands += other.commands;
    this.bytes += other.bytes;
    this.errors += other.errors;
    this.unanswered += other.unanswered;
    this.timed += other.timed;
    this.sumNs += other.sumNs;
    this.maxNs = Math.max(this.maxNs, other.maxNs);
    const theirs = other.#buckets;
    if (!theirs) return;
    const ours = (this.#buckets ??= new Float64Array(BUCKET_COUNT));
    for (let bucket = 0; bucket < BUCKET_COUNT; bucket++) ours[bucket]! += theirs[bucket]!;
  }

  describe(): Counts {
    const { commands, bytes, errors, unanswered, timed, sumNs, maxNs, bins } = this;
    // A bucket's middle may lie above all that is in it.
    const inUs = (ns: number): number => Math.round(Math.min(ns, maxNs)) / NS_PER_US;
    const [mean, p50, p99] = [sumNs / timed, percentileOf(bins, 50), percentileOf(bins, 99)];
    const latencyUs = { mean: inUs(mean), p50: inUs(p50), p99: inUs(p99), max: inUs(maxNs) };
    return { commands, bytes, errors, unanswered, latencyUs: timed > 0 ? latencyUs : null };
  }
}

/** The counts of one namespace or one host. */
export class Tally {
  /** In the order of `OPERATIONS`. */
  readonly counters: readonly Counter[] = OPERATIONS.map(() => new Counter());

  absorb(other: Tally): void {
    this.counters.forEach((counter, index) => counter.absorb(other.counters[index]!));
  }

  describe(): Traffic {
    const sum = new Counter();
    for (const counter of this.counters) sum.absorb(counter);
    const each = OPERATIONS.map((name, index) => [name, this.counters[index]!.describe()]);
    return { ...sum.describe(), operations: Object.fromEntries(each) as Traffic["operations"] };
  }
}
