import { NS_PER_MS } from "@nvmeof/wire";
import type { Draft } from "./draft.js";
import { readEngine } from "./engines.js";
import { type Amount, type IoSizes, RW_MODES, type RwMode } from "./job.js";
import type { Value } from "./value.js";

/** NVMe's own bound, both on I/O queues and on the commands in one. */
const MAX_QUEUE_COUNT = 65535;
const MAX_PERCENTILES = 20;

const VERIFY_METHODS = (
  "crc32c crc32c-intel crc32 crc64 crc16 crc7 md5 sha1 sha256 sha512 xxhash meta " +
  "sha3-224 sha3-256 sha3-384 sha3-512"
).split(" ");

function readRw(value: Value): Partial<Draft> {
  const [name = "", suffix] = value.text.split(/\s*:\s*(.*)/);
  const chosen = value.choice([...(Object.keys(RW_MODES) as RwMode[]), "readwrite"], name);
  const rw = chosen === "readwrite" ? "rw" : chosen;
  const plain = { rw, skipBytes: 0, runIos: 1 };
  if (suffix === undefined) return plain;
  return RW_MODES[rw].random
    ? { ...plain, runIos: value.count(1, Infinity, suffix) }
    : { ...plain, skipBytes: value.signedBytes(suffix) };
}

/** Reads `low-high` or `low:high`, in either order; a single value is both ends. */
function readRange(value: Value, text: string, read: (end: string) => number): [number, number] {
  const ends = text.startsWith("(") ? [text] : text.split(/\s*[-:]\s*/);
  if (ends.length > 2) value.fail("expected one value, or a range written as low-high");
  const numbers = ends.map(read);
  return [Math.min(...numbers), Math.max(...numbers)];
}

function readSizeRange(value: Value, text: string): IoSizes {
  const [minBytes, highBytes] = readRange(value, text, (end) => value.bytes(end, 1));
  return { minBytes, maxBytes: highBytes - (highBytes % minBytes) };
}

function readBlockSize(value: Value, text: string): IoSizes {
  const sizes = readSizeRange(value, text);
  if (sizes.minBytes !== sizes.maxBytes) {
    value.note("is taken as a range; fio would read the first size and write the second");
  }
  return sizes;
}

function readSplit(value: Value, text: string): IoSizes {
  const entries = text
    .replace(/:$/, "")
    .split(":")
    .map((entry) => {
      const [size = "", percent = "", extra] = entry.split("/").map((part) => part.trim());
      if (extra !== undefined || !/^(\d+(\.\d+)?%?)?$/.test(percent)) {
        value.fail("expected sizes with percentages, such as 4k/70:64k/30");
      }
      return { bytes: value.bytes(size, 1), percent: percent ? parseFloat(percent) : undefined };
    });
  const given = entries.reduce((sum, { percent }) => sum + (percent ?? 0), 0);
  const blanks = entries.filter(({ percent }) => percent === undefined).length;
  const total = blanks > 0 ? Math.max(100, given) : given;
  if (total === 0) value.fail("the percentages add up to 0");
  if (Math.abs(total - 100) > 1e-9) value.note(`adds up to ${total}%, and is scaled to 100%`);
  const split = entries
    .map(({ bytes, percent }) => ({ bytes, share: (percent ?? (total - given) / blanks) / total }))
    .filter(({ share }) => share > 0);
  const sizes = split.map(({ bytes }) => bytes);
  return { minBytes: Math.min(...sizes), maxBytes: Math.max(...sizes), split };
}

function readFilename(value: Value): string {
  const name = value.name();
  // SPDK's plugin packs a whole address into the name, and the NQN in it has a colon.
  if (/(?<!\\):/.test(name) && !/trtype=/i.test(name)) {
    value.fail("a job drives one namespace; give each name its own job, or write a colon as \\:");
  }
  return name.replaceAll("\\:", ":");
}

function readVerify(value: Value): Draft["verify"] {
  if (value.text === "pattern") value.fail("fixed patterns are not supported; use crc32c");
  const method = value.choice([...VERIFY_METHODS, "null", "0"]);
  return method === "0" ? "off" : method === "null" ? "pretend" : "on";
}

function readPercentiles(value: Value): number[] {
  const percentiles = [...new Set(value.text.split(":").map(Number))].sort((a, b) => a - b);
  if (!percentiles.every((percentile) => percentile > 0 && percentile <= 100)) {
    value.fail("expected percentiles above 0 and up to 100, such as 50:99:99.9");
  }
  if (percentiles.length > MAX_PERCENTILES) value.fail(`at most ${MAX_PERCENTILES} may be listed`);
  return percentiles;
}

/** To fio, a size of zero is no size. */
function readSize(value: Value): Amount | undefined {
  const amount = value.amount();
  return ("bytes" in amount ? amount.bytes : amount.percent) === 0 ? undefined : amount;
}

/** What each option that takes effect changes in a job. */
export const HONOURED_OPTIONS: Readonly<
  Record<string, (value: Value, before: Draft) => Partial<Draft>>
> = {
  name: (value) => ({ name: value.name() }),
  description: (value) => ({ description: value.verbatim }),
  filename: (value) => ({ filename: readFilename(value) }),
  directory: (value) => ({ directory: value.name() }),
  ioengine: (value) => ({ engine: readEngine(value) }),
  iodepth: (value) => ({ iodepth: value.count(1, MAX_QUEUE_COUNT) }),
  numjobs: (value) => ({ numjobs: value.count(1, MAX_QUEUE_COUNT) }),

  rw: readRw,
  rwmixread: (value) => ({ readPercent: value.percent() }),
  rwmixwrite: (value) => ({ readPercent: 100 - value.percent() }),
  bs: (value, { bs }) => ({ bs: value.perDirection(bs, (text) => readBlockSize(value, text)) }),
  bsrange: (value, { bsrange }) => ({
    bsrange: value.perDirection(bsrange, (text) => readSizeRange(value, text)),
  }),
  bssplit: (value, { bssplit }) => ({
    bssplit: value.perDirection(bssplit, (text) => readSplit(value, text)),
  }),
  ba: (value, { alignBytes }) => ({
    alignBytes: value.perDirection(alignBytes, (text) => value.bytes(text, 1)),
  }),
  norandommap: (value) => ({ randomMap: !value.flag() }),
  randseed: (value) => ({ seed: value.seed() }),
  randrepeat: (value) => ({ randomRepeat: value.flag() }),

  size: (value) => ({ size: readSize(value) }),
  filesize: (value) => ({ fileBytes: value.bytes() }),
  offset: (value) => ({ offset: value.amount() }),
  offset_increment: (value) => ({ offsetIncrement: value.amount() }),
  io_size: (value) => ({ ioSize: readSize(value) }),
  number_ios: (value) => ({ ioLimit: value.count() }),
  loops: (value) => ({ loops: Math.max(1, value.count()) }),

  runtime: (value) => ({ runtimeNs: value.durationNs() }),
  time_based: (value) => ({ timeBased: value.flag() }),
  ramp_time: (value) => ({ rampNs: value.durationNs() }),
  startdelay: (value) => ({
    startDelayNs: readRange(value, value.text, (end) => value.durationNs(end)),
  }),
  rate: (value, { bytesPerSecond }) => ({
    bytesPerSecond: value.perDirection(bytesPerSecond, (text) => value.bytes(text)),
  }),
  rate_iops: (value, { iosPerSecond }) => ({
    iosPerSecond: value.perDirection(iosPerSecond, (text) => value.count(0, Infinity, text)),
  }),

  verify: (value) => ({ verify: readVerify(value) }),
  do_verify: (value) => ({ doVerify: value.flag() }),
  verify_only: (value) => ({ verifyOnly: value.flag() }),
  verify_fatal: (value) => ({ verifyFatal: value.flag() }),
  zero_buffers: (value) => ({ zeroBuffers: value.flag() }),
  refill_buffers: (value) => ({ refillBuffers: value.flag() }),

  fsync: (value) => ({ fsyncWrites: value.count() }),
  fdatasync: (value) => ({ fdatasyncWrites: value.count() }),
  end_fsync: (value) => ({ endFsync: value.flag() }),
  fsync_on_close: (value) => ({ fsyncOnClose: value.flag() }),

  stonewall: (value) => ({ stonewall: value.flag() }),
  new_group: (value) => ({ newGroup: value.flag() }),
  group_reporting: (value) => ({ groupReporting: value.flag() }),
  percentile_list: (value) => ({ percentiles: readPercentiles(value) }),
  slat_percentiles: (value) => ({ slatPercentiles: value.flag() }),
  clat_percentiles: (value) => ({ clatPercentiles: value.flag() }),
  lat_percentiles: (value) => ({ latPercentiles: value.flag() }),
  bwavgtime: (value) => ({ bandwidthWindowNs: value.count(1) * NS_PER_MS }),
  iopsavgtime: (value) => ({ iopsWindowNs: value.count(1) * NS_PER_MS }),
  kb_base: (value) => ({ kbBase: Number(value.choice(["1024", "1000"])) }),
};
