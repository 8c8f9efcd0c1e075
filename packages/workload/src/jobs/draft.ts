import { NS_PER_MS } from "@nvmeof/wire";
import { SYNCHRONOUS_ENGINES } from "./engines.js";
import {
  directionsOf,
  type IoSizes,
  type Job,
  perDirection,
  type PerDirection,
  RW_MODES,
} from "./job.js";
import { refusal } from "./setting.js";

/** The options whose effect on a `Job` depends on other options, whatever their order. */
interface Undecided {
  bs: PerDirection<IoSizes>;
  bsrange: PerDirection<IoSizes | undefined>;
  bssplit: PerDirection<IoSizes | undefined>;
  engine?: string;
  directory?: string;
  randomRepeat: boolean;
  zeroBuffers: boolean;
  refillBuffers: boolean;
  fsyncOnClose: boolean;
}

/** A job while its options are being read. Fields are replaced whole, so a shallow copy will do. */
export type Draft = Omit<Job, "sizes" | "writeData"> & Undecided;

const DEFAULT_SEED = 0x89;
const DEFAULT_PERCENTILES = [
  1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 99.5, 99.9, 99.95, 99.99,
] as const;

/** fio's defaults. */
export function newDraft(): Draft {
  return {
    name: "job",
    options: {},
    rw: "read",
    skipBytes: 0,
    runIos: 1,
    readPercent: 50,
    bs: perDirection(() => ({ minBytes: 4096, maxBytes: 4096 })),
    bsrange: [undefined, undefined, undefined],
    bssplit: [undefined, undefined, undefined],
    alignBytes: [0, 0, 0],
    randomMap: true,
    randomRepeat: true,
    iodepth: 1,
    numjobs: 1,
    fileBytes: 0,
    offset: { bytes: 0 },
    offsetIncrement: { bytes: 0 },
    ioLimit: 0,
    loops: 1,
    runtimeNs: 0,
    timeBased: false,
    rampNs: 0,
    startDelayNs: [0, 0],
    bytesPerSecond: [0, 0, 0],
    iosPerSecond: [0, 0, 0],
    verify: "off",
    doVerify: true,
    verifyOnly: false,
    verifyFatal: false,
    zeroBuffers: false,
    refillBuffers: false,
    fsyncWrites: 0,
    fdatasyncWrites: 0,
    endFsync: false,
    fsyncOnClose: false,
    stonewall: false,
    newGroup: false,
    groupReporting: false,
    percentiles: DEFAULT_PERCENTILES,
    slatPercentiles: false,
    clatPercentiles: true,
    latPercentiles: false,
    bandwidthWindowNs: 500 * NS_PER_MS,
    iopsWindowNs: 500 * NS_PER_MS,
    kbBase: 1024,
  };
}

/** Settles what the options mean together. */
export function finishDraft(draft: Draft, notes: Set<string>): Job {
  const { bs, bsrange, bssplit, engine, directory, randomRepeat, ...others } = draft;
  const { zeroBuffers, refillBuffers, fsyncOnClose, ...decided } = others;
  const job: Job = {
    ...decided,
    filename: draft.filename ?? directory,
    sizes: perDirection((direction) => bssplit[direction] ?? bsrange[direction] ?? bs[direction]),
    seed: draft.seed ?? (randomRepeat ? DEFAULT_SEED : undefined),
    writeData: zeroBuffers ? "zeros" : refillBuffers ? "refilled" : "random",
    endFsync: draft.endFsync || fsyncOnClose,
  };

  if (job.iodepth > 1 && engine === undefined) {
    notes.add("iodepth is honoured; with no ioengine named, fio would run at depth 1");
  } else if (job.iodepth > 1 && SYNCHRONOUS_ENGINES.includes(engine!)) {
    notes.add(`ioengine=${engine!} is synchronous, so the depth is 1; libaio honours iodepth`);
    job.iodepth = 1;
  }
  if (job.timeBased && job.runtimeNs === 0) {
    notes.add("time_based has no effect without runtime");
    job.timeBased = false;
  }
  if (job.timeBased && job.ioLimit > 0) {
    notes.add("number_ios does not end a time_based job, as in fio");
    job.ioLimit = 0;
  }
  const realigned = directionsOf(job).some(
    (direction) => ![0, job.sizes[direction].minBytes].includes(job.alignBytes[direction]),
  );
  if (realigned && job.randomMap && RW_MODES[job.rw].random) {
    notes.add("a blockalign other than the block size implies norandommap, as in fio");
    job.randomMap = false;
  }
  if (job.verifyOnly && job.verify === "off") {
    throw refusal(job.origin, `job ${job.name}: verify_only needs verify, such as verify=crc32c`);
  }
  return job;
}
