/** Quantities as people say them: three digits, in the unit that suits. */

/** How many digits a quantity gets. */
const DIGITS = {
  /** In a sentence. */
  brief: new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 }),
  /** In a column, where a dropped zero would leave the figures ragged. */
  even: new Intl.NumberFormat("en-US", {
    minimumSignificantDigits: 3,
    maximumSignificantDigits: 3,
  }),
  /** For what the user chose, so that two values of a sweep never look alike. */
  exact: new Intl.NumberFormat("en-US", { maximumSignificantDigits: 9 }),
};
type Digits = keyof typeof DIGITS;

/** `units` start with that of `value`, and each is `step` times the one before. */
function inUnits(value: number, units: readonly string[], digits: Digits, step = 1000): string {
  const [unit, ...larger] = units;
  // With the half, 999.7 us is 1 ms and not 1,000 us.
  if (Math.abs(value) + 0.5 >= step && larger.length > 0)
    return inUnits(value / step, larger, digits, step);
  return `${DIGITS[digits].format(value)} ${unit!}`;
}

const TIMES = ["us", "ms", "s"];
const DISTANCES = ["m", "km"];
const RATES = ["MB/s", "GB/s", "TB/s"];
const SIZES = ["B", "KiB", "MiB", "GiB", "TiB"];

/** The model means nothing finer than a tenth of a microsecond. */
const toTenths = (us: number): number => (us < 100 ? Math.round(us * 10) / 10 || 0 : us);

/** "88.8 us", "1.64 ms" or "30 s". */
export const timeText = (us: number): string => inUnits(toTenths(us), TIMES, "brief");

/** "4.0 us", "88.0 us" or "1.00 ms", for a table. */
export const timeCell = (us: number): string =>
  Math.abs(us) < 10 ? `${toTenths(us).toFixed(1)} us` : inUnits(us, TIMES, "even");

export const exactTimeText = (us: number): string => inUnits(us, TIMES, "exact");

export const secondsText = (seconds: number): string => timeText(seconds * 1e6);

export const secondsCell = (seconds: number): string => timeCell(seconds * 1e6);

export const distanceText = (metres: number): string => inUnits(metres, DISTANCES, "brief");

/** Decimal, as links and drives are sold: "52.5 MB/s" or "6.5 GB/s". */
export const rateText = (bytesPerSecond: number): string =>
  inUnits(bytesPerSecond / 1e6, RATES, "brief");

/** "6.50 GB/s", for a table. */
export const rateCell = (bytesPerSecond: number): string =>
  inUnits(bytesPerSecond / 1e6, RATES, "even");

/** Binary, as blocks and buffers are: "512 B", "4 KiB" or "1 MiB". */
export const sizeText = (bytes: number): string => inUnits(bytes, SIZES, "brief", 1024);

/** A key that can be swept, in plain words. */
export interface Quantity {
  /** Such as "distance". The key itself, if it has no plainer name. */
  readonly name: string;
  /** One of its values with its unit, such as "50 km". */
  text(value: string | number | boolean): string;
  /** A list of those, in a sentence: "at 50 km", "with 4 and 16 hosts" or "for random writes". */
  where(values: string): string;
}

type Spelling = (value: number) => string;
const plain: Spelling = (value) => DIGITS.exact.format(value);
const distance: Spelling = (metres) => inUnits(metres, DISTANCES, "exact");
const size: Spelling = (bytes) => inUnits(bytes, SIZES, "exact", 1024);
const withUnit =
  (unit: string): Spelling =>
  (value) =>
    plain(value) + unit;

interface Wording {
  readonly name: string;
  readonly spelling?: Spelling;
  readonly where?: (values: string) => string;
}

const countOf = (name: string, one = name.slice(0, -1)): Wording => ({
  name,
  where: (values) => `with ${values} ${values === "1" ? one : name}`,
});
const linkOf = (name: string): Wording => ({
  name,
  spelling: withUnit(" Gb/s"),
  where: (values) => `with ${values} ${name}`,
});
const shareOf = (kind: string): Wording => ({
  name: `${kind} share`,
  spelling: withUnit("%"),
  where: (values) => `with ${values} ${kind}s`,
});
const BLOCK_SIZE: Wording = {
  name: "block size",
  spelling: size,
  where: (values) => `with ${values} blocks`,
};
const PATTERN: Wording = {
  name: "pattern",
  where: (values) =>
    `for ${values.replace(/\b(rand)?(read|write|trim|rw|readwrite)\b/g, patternText)}`,
};

function patternText(_: string, random: string | undefined, kind: string): string {
  const order = random ? "random" : "sequential";
  return kind === "rw" || kind === "readwrite" ? `a ${order} mix` : `${order} ${kind}s`;
}

const QUANTITIES = new Map<string, Wording>([
  ["iodepth", { name: "depth" }],
  ["numjobs", countOf("threads")],
  ["bs", BLOCK_SIZE],
  ["blocksize", BLOCK_SIZE],
  ["rw", PATTERN],
  ["readwrite", PATTERN],
  ["rwmixread", shareOf("read")],
  ["rwmixwrite", shareOf("write")],
  ["rate_iops", { name: "rate limit", spelling: withUnit(" IOPS") }],
  ["host.count", countOf("hosts")],
  ["host.cores", countOf("host cores")],
  ["target.count", countOf("targets")],
  ["target.cores", countOf("target cores")],
  ["target.ports", countOf("target ports")],
  ["ssd.count", countOf("drives")],
  ["ssd.profile", { name: "drive", where: (values) => `with the ${values} drive` }],
  ["path.metres", { name: "distance", spelling: distance, where: (values) => `at ${values}` }],
  ["path.routed", { name: "routing" }],
  ["path.delayUs", { name: "delay", spelling: exactTimeText }],
  [
    "path.loss",
    {
      name: "loss",
      spelling: (share) => `${plain(share * 100)}%`,
      where: (values) => `at ${values} loss`,
    },
  ],
  ["path.switches", countOf("switches", "switch")],
  ["path.oversubscription", { name: "oversubscription", spelling: withUnit(":1") }],
  [
    "mirror.metres",
    {
      name: "mirror distance",
      spelling: distance,
      where: (values) => `with the mirror at ${values}`,
    },
  ],
  ["ethernet.gbps", linkOf("Ethernet")],
  ["ethernet.targetGbps", linkOf("target Ethernet")],
  ["ethernet.backgroundGbps", { name: "other traffic", spelling: withUnit(" Gb/s") }],
  ["ethernet.bufferMiB", { name: "switch buffer", spelling: withUnit(" MiB") }],
  ["ethernet.mtu", { name: "MTU" }],
  ["ethernet.pfc", { name: "PFC" }],
  ["ethernet.ecn", { name: "ECN" }],
  ["infiniband.gbps", linkOf("InfiniBand")],
  [
    "fc.gfc",
    { name: "Fibre Channel", spelling: withUnit("GFC"), where: (values) => `with ${values}` },
  ],
  ["fc.credits", countOf("FC credits")],
]);

const SWITCHED = new Map([
  ["true", "on"],
  ["false", "off"],
]);

/** The number that a value stands for, with fio's k, m and g if it is a size. NaN if it is a word. */
function numberIn(text: string, isSize: boolean): number {
  const [, digits, prefix] = (isSize && /^(\d+)([kmg])b?$/i.exec(text)) || [];
  if (prefix) return Number(digits) * 1024 ** ("kmg".indexOf(prefix.toLowerCase()) + 1);
  return text.trim() === "" ? NaN : Number(text);
}

export function quantityOf(key: string): Quantity {
  const { name, spelling = plain, where } = QUANTITIES.get(key) ?? { name: key };
  return {
    name,
    // "At depth 8", but "with PFC off".
    where: where ?? ((values) => `${/^\d/.test(values) ? "at" : "with"} ${name} ${values}`),
    text(value) {
      const text = String(value);
      const amount = numberIn(text, spelling === size);
      return Number.isFinite(amount) ? spelling(amount) : (SWITCHED.get(text) ?? text);
    },
  };
}
