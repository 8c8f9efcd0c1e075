import { NS_PER_MS, NS_PER_S } from "@nvmeof/wire";
import type { Slot } from "../engine/slot.js";
import { type Direction, type LogName, perDirection } from "../jobs/job.js";
import type { Clone } from "../plan.js";
import { BUCKET_COUNT, bucketOf } from "../results/histogram.js";
import type { Rule, Runner } from "./rule.js";

const MAX_HELD_CHARACTERS = 2 ** 18;

/** Where a world keeps logs. */
export interface LogSink {
  /** The Unix time at which the clock read 0. */
  readonly epochMs: number;
  /** Returns the cause if it fails. */
  append(path: string, text: string): string | undefined;
}

/** Each of fio's logs, by the end of its name, and the option that asks for it. */
const KINDS = {
  lat: "lat",
  slat: "lat",
  clat: "lat",
  bw: "bw",
  iops: "iops",
  clat_hist: "hist",
} as const;
type LogSeries = keyof typeof KINDS;

export type LogFile = readonly [series: LogSeries | "io", path: string];

/** The files that a clone's job asks for, named as fio names them. */
export function logFilesOf({ job, number }: Clone, prefixOf: (name: LogName) => string): LogFile[] {
  const files = (Object.keys(KINDS) as LogSeries[]).flatMap((series): LogFile[] => {
    const name = job.logs[KINDS[series]];
    const ending = `_${series}${job.perJobLogs ? `.${number}` : ""}.log`;
    return name ? [[series, prefixOf(name) + ending]] : [];
  });
  return job.logs.io ? [...files, ["io", prefixOf(job.logs.io)]] : files;
}

/** Gathers the lines of all the logs on a thread, and hands them on in batches. */
export class LogBook {
  readonly epochMs: number;
  readonly #sink: LogSink;
  readonly #onFailure: (line: string) => void;
  readonly #held = new Map<string, string>();
  #heldCharacters = 0;

  constructor(sink: LogSink, onFailure: (line: string) => void) {
    this.epochMs = sink.epochMs;
    this.#sink = sink;
    this.#onFailure = onFailure;
  }

  add(path: string, line: string): void {
    this.#held.set(path, (this.#held.get(path) ?? "") + line);
    this.#heldCharacters += line.length;
    if (this.#heldCharacters > MAX_HELD_CHARACTERS) this.flush();
  }

  flush(): void {
    for (const [path, text] of this.#held) {
      const cause = this.#sink.append(path, text);
      if (cause !== undefined) this.#onFailure(`cannot write the log ${path}: ${cause}`);
    }
    this.#held.clear();
    this.#heldCharacters = 0;
  }
}

/** Writes one line: the time since measuring began, and then the other columns. */
type Write = (elapsedNs: number, columns: string) => void;

const LATENCIES = {
  lat: ({ startNs }: Slot, nowNs: number) => nowNs - startNs,
  slat: ({ startNs, submittedNs }: Slot) => submittedNs - startNs,
  clat: ({ submittedNs }: Slot, nowNs: number) => nowNs - submittedNs,
} as const;

/** A line for a window has no I/O of its own, and so has zeros for these. */
const NO_IO = { bytes: 0, offset: 0, issuedNs: 0 };

function columnsOf(
  { job }: Clone,
  values: readonly number[],
  direction: number,
  io = NO_IO,
): string {
  const place = job.logsOffsets ? `${io.bytes}, ${io.offset}` : io.bytes;
  const issued = job.logsIssueTime ? `, ${Math.floor(io.issuedNs)}` : "";
  const priority = job.logsPriority ? "0x0000" : 0;
  return `${values.map(Math.floor).join(", ")}, ${direction}, ${place}, ${priority}${issued}`;
}

/** A line for each I/O. fio gives the bandwidth of a single I/O in kB/s. */
function everyIo(runner: Runner, series: Exclude<LogSeries, "clat_hist">, write: Write): Rule {
  const valueOf = {
    ...LATENCIES,
    bw: (slot: Slot, nowNs: number) =>
      (slot.countedBytes * NS_PER_MS) / (LATENCIES.lat(slot, nowNs) || Infinity),
    iops: () => 1,
  }[series];
  return {
    reaped(slot, nowNs) {
      if (nowNs < runner.measureFromNs) return;
      const { operation, countedBytes: bytes, offset, submittedNs } = slot;
      // fio gives the time of issue only beside a latency.
      const issuedNs = series in LATENCIES ? Math.max(0, submittedNs - runner.measureFromNs) : 0;
      const io = { bytes, offset, issuedNs };
      const columns = columnsOf(runner.clone, [valueOf(slot, nowNs)], operation, io);
      write(nowNs - runner.measureFromNs, columns);
    },
  };
}

/** What one direction gathers in a window. */
interface WindowSum {
  add(slot: Slot, nowNs: number): void;
  /** Starts afresh, and returns the columns of a line, if there is one to write. */
  close(isWhole: boolean): string | undefined;
}

/** A line for each direction in each window, which the first I/O after it closes. */
function everyWindow(
  runner: Runner,
  windowNs: number,
  sums: readonly WindowSum[],
  write: Write,
): Rule {
  let endNs = windowNs;
  const close = (elapsedNs: number): void => {
    for (const each of sums) {
      const columns = each.close(elapsedNs >= endNs);
      if (columns !== undefined) write(Math.min(elapsedNs, endNs), columns);
    }
    endNs = (Math.floor(elapsedNs / windowNs) + 1) * windowNs;
  };
  return {
    reaped(slot, nowNs) {
      const elapsedNs = nowNs - runner.measureFromNs;
      if (elapsedNs >= endNs) close(elapsedNs);
      if (elapsedNs >= 0) sums[slot.operation]!.add(slot, nowNs);
    },
    ended: (nowNs) => close(nowNs - runner.measureFromNs),
  };
}

/** As in fio, what is left of a window at the end gives a latency, but no rate. */
function averages(
  clone: Clone,
  series: Exclude<LogSeries, "clat_hist">,
  direction: Direction,
): WindowSum {
  const { logWindowNs, logWindowValue } = clone.job;
  const valueOf = { ...LATENCIES, bw: (slot: Slot) => slot.countedBytes / 1024, iops: () => 1 }[
    series
  ];
  let [count, sum, max] = [0, 0, 0];
  return {
    add(slot, nowNs) {
      const value = valueOf(slot, nowNs);
      count++;
      sum += value;
      max = Math.max(max, value);
    },
    close(isWhole) {
      const isRate = KINDS[series] !== "lat";
      const mean = (isRate ? (sum * NS_PER_S) / logWindowNs : sum / count) + 0.5;
      const peak = isRate ? mean : max + 0.5;
      const values = { avg: [mean], max: [peak], both: [mean, peak] }[logWindowValue];
      const isShown = count > 0 && (isWhole || !isRate);
      count = sum = max = 0;
      return isShown ? columnsOf(clone, values, direction) : undefined;
    },
  };
}

function histograms({ job }: Clone, direction: Direction): WindowSum {
  let counts: Uint32Array | undefined;
  let lastBytes = 0;
  return {
    add(slot, nowNs) {
      counts ??= new Uint32Array(BUCKET_COUNT >> job.histogramCoarseness);
      counts[bucketOf(LATENCIES.clat(slot, nowNs)) >> job.histogramCoarseness]!++;
      lastBytes = slot.countedBytes;
    },
    close(isWhole) {
      const columns =
        isWhole && counts ? `${direction}, ${lastBytes}, ${counts.join(", ")}` : undefined;
      counts = undefined;
      return columns;
    },
  };
}

/** A rule for each of the clone's logs. */
export function logRules(runner: Runner, book: LogBook): Rule[] {
  const { clone } = runner;
  const { logWindowNs, histogramWindowNs, logsUnixTime } = clone.job;
  return (clone.logFiles ?? []).flatMap(([series, path]) => {
    if (series === "io") return [];
    const write: Write = (elapsedNs, columns) => {
      const originMs = logsUnixTime ? book.epochMs + runner.measureFromNs / NS_PER_MS : 0;
      book.add(path, `${Math.floor(originMs + elapsedNs / NS_PER_MS)}, ${columns}\n`);
    };
    if (series === "clat_hist") {
      const sums = perDirection((direction) => histograms(clone, direction));
      return histogramWindowNs > 0 ? everyWindow(runner, histogramWindowNs, sums, write) : [];
    }
    if (logWindowNs === 0) return everyIo(runner, series, write);
    const sums = perDirection((direction) => averages(clone, series, direction));
    return everyWindow(runner, logWindowNs, sums, write);
  });
}
