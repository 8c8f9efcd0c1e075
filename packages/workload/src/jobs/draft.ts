import { NS_PER_MS, NS_PER_S } from "@nvmeof/wire";
import { type ErrorKind, type IoSizes, type Job, perDirection, type PerDirection } from "./job.js";
import type { ReplayOptions } from "./readers/replay.js";

/** The options whose effect on a `Job` depends on other options, whatever their order. */
interface Undecided {
  bs: PerDirection<IoSizes>;
  bsrange: PerDirection<IoSizes | undefined>;
  bssplit: PerDirection<IoSizes | undefined>;
  engine?: string;
  directories: readonly string[];
  /** Whether `filenames` came from an earlier section. */
  inheritsFilenames: boolean;
  createOnly: boolean;
  randomRepeat: boolean;
  latencyTargetNs: number;
  latencyWindowNs: number;
  latencyPercentile: number;
  latencyRun: boolean;
  ignoredErrors: readonly ErrorKind[];
  verifyMethod?: Job["verify"] | "pattern" | "pattern_hdr";
  patternIntervalBytes: number;
  sequenceStrides: boolean;
  writeFua: boolean;
  endSyncfs: boolean;
  zeroBuffers: boolean;
  fsyncOnClose: boolean;
  replayOptions?: ReplayOptions;
}

/** A job while its options are being read. Fields are replaced whole, so a shallow copy will do. */
export type Draft = Omit<
  Job,
  "namesFiles" | "sizes" | "verify" | "verifyHeaders" | "latencyTarget"
> &
  Undecided;

const DEFAULT_PERCENTILES = [
  1, 5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 95, 99, 99.5, 99.9, 99.95, 99.99,
] as const;

/** fio's defaults. */
export function newDraft(): Draft {
  return {
    name: "job",
    options: {},
    filenames: [],
    inheritsFilenames: false,
    directories: [],
    fileCount: 1,
    fileOrder: "roundrobin",
    fileTurnIos: 1,
    createOnly: false,

    rw: "read",
    skipBytes: 0,
    runIos: 1,
    readPercent: 50,
    bs: perDirection(() => ({ minBytes: 4096, maxBytes: 4096 })),
    bsrange: [undefined, undefined, undefined],
    bssplit: [undefined, undefined, undefined],
    alignBytes: [0, 0, 0],
    randomMap: true,
    randomPercent: [100, 100, 100],
    randomRepeat: true,
    sequenceStrides: false,
    iodepth: 1,
    lowDepth: 0,
    serializeOverlap: false,
    numjobs: 1,

    fileBytes: 0,
    offset: { bytes: 0 },
    offsetIncrement: { bytes: 0 },
    offsetAlignBytes: 0,
    ioLimit: 0,
    loops: 1,

    zoneMode: "none",
    zoneBytes: 0,
    zoneRangeBytes: 0,
    zoneSkipBytes: 0,
    zoneCapacityBytes: 0,
    maxOpenZones: 0,
    jobMaxOpenZones: 0,
    ignoresZoneLimits: false,
    readsBeyondPointer: false,
    zoneResetThreshold: 0,
    zoneResetFrequency: 0,

    runtimeNs: 0,
    timeBased: false,
    rampNs: 0,
    rampBytes: 0,
    startDelayNs: [0, 0],
    bytesPerSecond: [0, 0, 0],
    iosPerSecond: [0, 0, 0],
    poisson: false,
    thinkNs: 0,
    thinkAfterIos: 0,
    thinkAfterNs: 0,
    rateIgnoresThinking: false,
    flowWeight: 0,
    flowId: 0,
    latencyTargetNs: 0,
    latencyWindowNs: 0,
    latencyPercentile: 100,
    latencyRun: false,

    exitAll: false,
    exitAllOnError: false,
    exitScope: "group",
    steadyDurationNs: 0,
    steadyRampNs: 0,
    steadyIntervalNs: NS_PER_S,
    continuesOn: [],
    ignoredErrors: [],
    maxLatencyNs: [0, 0, 0],
    minBytesPerSecond: [0, 0, 0],
    minIosPerSecond: [0, 0, 0],
    rateCycleNs: NS_PER_S,

    doVerify: true,
    verifyOnly: false,
    verifyFatal: false,
    verifyBacklog: 0,
    verifyBatch: 0,
    patternIntervalBytes: 0,
    trimPercent: 0,
    trimmedIsZero: true,
    zeroBuffers: false,
    refillBuffers: false,
    compressPercent: 0,
    compressChunkBytes: 512,
    dedupePercent: 0,

    durableWrites: false,
    writeFua: false,
    durableReads: false,
    fsyncWrites: 0,
    fdatasyncWrites: 0,
    endFsync: false,
    fsyncOnClose: false,
    endSyncfs: false,

    logs: {},
    perJobLogs: true,
    logWindowNs: 0,
    logWindowValue: "avg",
    logsIssueTime: false,
    logsOffsets: false,
    logsPriority: false,
    logsUnixTime: false,
    histogramWindowNs: 0,
    histogramCoarseness: 0,

    stonewall: false,
    newGroup: false,
    groupReporting: false,
    isReported: true,
    unifiedReporting: "none",
    percentiles: DEFAULT_PERCENTILES,
    slatPercentiles: false,
    clatPercentiles: true,
    latPercentiles: false,
    bandwidthWindowNs: 500 * NS_PER_MS,
    iopsWindowNs: 500 * NS_PER_MS,
    kbBase: 1024,
  };
}
