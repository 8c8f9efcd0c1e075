import { Random, runTask, VirtualClock } from "@nvmeof/wire";
import {
  type BlockDevice,
  buildFioReport,
  DiskZones,
  type FioReport,
  type IoCallback,
  type JobEnvironment,
  type JobInput,
  type JobSet,
  logFilesOf,
  type OptionText,
  type PhaseResults,
  planRun,
  type ReadIolog,
  readJobs,
  RunHistory,
  startClones,
  tieAmong,
} from "@nvmeof/workload";

export const KIB = 1024;
export const MIB = 1024 * KIB;

export const NO_CPU = {
  userNs: 0,
  systemNs: 0,
  contextSwitches: 0,
  majorFaults: 0,
  minorFaults: 0,
};

/** Options written as on a command line, without the dashes. */
export function flags(text: string): OptionText[] {
  return text.split(/\s+/).map((flag) => {
    const [name = "", value] = flag.split(/=(.*)/);
    return { name, value };
  });
}

export function environmentWith(files: Record<string, string | Uint8Array> = {}): JobEnvironment {
  return {
    variables: { EIGHT: "8", EMPTY: "" },
    cpuCount: 2,
    pageBytes: 4096,
    memoryMiB: 1000,
    readFile(path, maxBytes) {
      const file = files[path];
      if (file === undefined) throw new Error("no such file");
      return (typeof file === "string" ? Buffer.from(file) : file).subarray(0, maxBytes + 1);
    },
    readIolog(path, position, into) {
      const file = files[path];
      if (file === undefined) throw new Error("no such file");
      const bytes = typeof file === "string" ? Buffer.from(file) : file;
      const part = bytes.subarray(position, position + into.length);
      into.set(part);
      return part.length;
    },
  };
}

export const readFlags = (text: string): JobSet =>
  readJobs({ options: flags(text) }, environmentWith());

export const readText = (text: string | Uint8Array, input: JobInput = {}): JobSet =>
  readJobs({ files: ["job.fio"], ...input }, environmentWith({ "job.fio": text }));

export interface LoggedIo {
  kind: "read" | "write" | "trim" | "flush";
  offset: number;
  length: number;
  atNs: number;
  /** Those in flight, this one included. */
  depth: number;
}

interface DeviceOptions {
  sizeBytes?: number;
  blockBytes?: number;
  /** "inline" completes inside the call, and "jitter" in any order. */
  latencyNs?: number | "inline" | "jitter" | ((io: LoggedIo) => number);
  /** Whether to keep what is written. */
  stores?: boolean;
}

/** A disk on a virtual clock. An I/O takes effect when it completes. */
export class FakeDevice implements BlockDevice {
  readonly clock = new VirtualClock();
  readonly sizeBytes: number;
  readonly blockBytes: number;
  readonly log: LoggedIo[] = [];
  readonly bytes: Uint8Array | undefined;
  /** May alter an I/O as it takes effect, skip it, or fail it. */
  tamper: (io: LoggedIo) => "skip" | Error | void = () => undefined;
  readonly #latencyNs: NonNullable<DeviceOptions["latencyNs"]>;
  readonly #random = new Random(1);
  #inFlight = 0;

  constructor({ sizeBytes = MIB, blockBytes = 512, latencyNs = 1e5, stores }: DeviceOptions = {}) {
    this.sizeBytes = sizeBytes;
    this.blockBytes = blockBytes;
    this.#latencyNs = latencyNs;
    this.bytes = stores ? new Uint8Array(sizeBytes) : undefined;
  }

  allocate(bytes: number): Uint8Array {
    return new Uint8Array(bytes);
  }

  read(offset: number, into: Uint8Array, done: IoCallback): void {
    this.#start("read", offset, into.length, done, (at) =>
      into.set(this.bytes!.subarray(at, at + into.length)),
    );
  }

  write(offset: number, from: Uint8Array, done: IoCallback): void {
    this.#start("write", offset, from.length, done, (at) => this.bytes!.set(from, at));
  }

  trim(offset: number, length: number, done: IoCallback): void {
    this.#start("trim", offset, length, done, (at) => this.bytes!.fill(0, at, at + length));
  }

  flush(done: IoCallback): void {
    this.#start("flush", 0, 0, done, () => undefined);
  }

  offsets(kind: LoggedIo["kind"]): number[] {
    return this.log.filter((io) => io.kind === kind).map((io) => io.offset);
  }

  #start(
    kind: LoggedIo["kind"],
    offset: number,
    length: number,
    done: IoCallback,
    transfer: (offset: number) => void,
  ): void {
    const isWhole = offset % this.blockBytes === 0 && length % this.blockBytes === 0;
    if (!isWhole || offset < 0 || offset + length > this.sizeBytes) {
      throw new Error(`a ${kind} of ${length} at ${offset} does not fit the device`);
    }
    const io = { kind, offset, length, atNs: this.clock.nowNs(), depth: ++this.#inFlight };
    this.log.push(io);
    const complete = (): void => {
      this.#inFlight--;
      const outcome = this.tamper(io);
      if (outcome === undefined && this.bytes) transfer(io.offset);
      done(outcome instanceof Error ? outcome : undefined);
    };
    if (this.#latencyNs === "inline") complete();
    else if (this.#latencyNs === "jitter") this.clock.after(1 + this.#random.below(1e5), complete);
    else if (typeof this.#latencyNs === "number") this.clock.after(this.#latencyNs, complete);
    else this.clock.after(this.#latencyNs(io), complete);
  }
}

/** Starts clones on one thread, each with these devices, and on the first one's clock. */
export function startOn(clones, devices, done = () => undefined) {
  const history = new RunHistory(1, true);
  const deviceOf = (_, device) => devices[device % devices.length];
  return startClones(clones, { deviceOf, history }, devices[0].clock, done);
}

export interface Outcome {
  device: FakeDevice;
  report: FioReport;
  failures: string[];
  maxInFlight: number;
  /** The text of each log, by its name. */
  logs: Record<string, string>;
}

/** Runs jobs to their end. Clones and results are copied as they would be between `threads`. */
export function run(
  jobs: string | JobSet,
  device = new FakeDevice(),
  wantedThreads = 1,
  readIolog?: ReadIolog,
): Outcome {
  const jobSet = typeof jobs === "string" ? readFlags(jobs) : jobs;
  const plan = planRun(jobSet, () => device);
  const threads = tieAmong(jobSet.jobs) === "verify" ? 1 : wantedThreads;
  const id = device.clock.nowNs() >>> 0;
  const histories = Array.from({ length: threads }, () => new RunHistory(id, threads === 1));
  const logs: Record<string, string> = {};
  const sink = {
    epochMs: 1e12,
    append: (path: string, text: string) => void (logs[path] = (logs[path] ?? "") + text),
  };
  const iologWriters = new Map();
  const zones = new Map();
  const zonePlan = plan.phases.flat().find(({ zonePlans }) => zonePlans)?.zonePlans![0];
  if (zonePlan) {
    runTask(DiskZones.survey(zonePlan, device), ({ value }) => zones.set(zonePlan.disk, value));
    device.clock.runUntil(() => zones.size > 0);
  }
  const phases = plan.phases.map((planned) => {
    const clones = planned.map((clone) => ({
      ...clone,
      logFiles: logFilesOf(clone, ({ prefix }) => prefix),
    }));
    let running = threads;
    const shares = Array.from({ length: threads }, (_, thread) => {
      const share = clones.filter((_, index) => index % threads === thread);
      return startClones(
        structuredClone(share),
        { deviceOf: () => device, history: histories[thread]!, zones, readIolog, iologWriters },
        device.clock,
        () => running--,
        sink,
      );
    });
    if (!device.clock.runUntil(() => running === 0)) throw new Error("the run hangs");
    const results: PhaseResults[] = shares.map((share) => structuredClone(share.results()));
    return { results, cpu: NO_CPU };
  });
  const results = phases.flatMap((phase) => phase.results);
  const time = "Thu Jan  1 00:00:01 1970";
  return {
    device,
    logs,
    report: buildFioReport(plan, phases, { timestampMs: 1500, time, bins: true }),
    failures: results.flatMap(({ failures }) => failures),
    maxInFlight: Math.max(...results.map(({ maxInFlight }) => maxInFlight)),
  };
}
