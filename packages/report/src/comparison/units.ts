/** Quantities as people say them: three digits, in the unit that suits. */

const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** `units` start with that of `value`, and each is `step` times the one before. */
function inUnits(value: number, units: readonly string[], step = 1000): string {
  const [unit, ...larger] = units;
  // Rounded first, so that 999.7 us is 1 ms and not 1,000 us.
  const isLarge = Math.abs(Number(value.toPrecision(3))) >= 1000 && larger.length > 0;
  return isLarge ? inUnits(value / step, larger, step) : `${THREE_DIGITS.format(value)} ${unit!}`;
}

/** "88.8 us", "1.64 ms" or "30 s". The model means nothing finer than a tenth of a microsecond. */
export const timeText = (us: number): string =>
  inUnits(Math.round(us * 10) / 10 || 0, ["us", "ms", "s"]);

export const secondsText = (seconds: number): string => timeText(seconds * 1e6);

export const distanceText = (metres: number): string => inUnits(metres, ["m", "km"]);

/** Decimal, as links and drives are sold: "52.5 MB/s" or "6.5 GB/s". */
export const rateText = (bytesPerSecond: number): string =>
  inUnits(bytesPerSecond / 1e6, ["MB/s", "GB/s", "TB/s"]);

/** Binary, as blocks and buffers are: "512 B", "4 KiB" or "1 MiB". */
export const sizeText = (bytes: number): string =>
  inUnits(bytes, ["B", "KiB", "MiB", "GiB", "TiB"], 1024);

/** A key that can be swept, in plain words. */
export interface Quantity {
  /** Such as "distance". The key itself, if it has no plainer name. */
  readonly name: string;
  /** One of its values with its unit, such as "50 km". */
  text(value: string | number | boolean): string;
}

type Spelling = (value: number) => string;
const plain: Spelling = (value) => value.toLocaleString("en-US", { maximumFractionDigits: 9 });
const withUnit =
  (unit: string): Spelling =>
  (value) =>
    plain(value) + unit;

const QUANTITIES = new Map<string, readonly [name: string, spelling?: Spelling]>([
  ["iodepth", ["depth"]],
  ["numjobs", ["clones"]],
  ["bs", ["block size", sizeText]],
  ["blocksize", ["block size", sizeText]],
  ["rw", ["pattern"]],
  ["readwrite", ["pattern"]],
  ["rwmixread", ["read share", withUnit("%")]],
  ["rwmixwrite", ["write share", withUnit("%")]],
  ["rate_iops", ["rate limit", withUnit(" IOPS")]],
  ["host.count", ["hosts"]],
  ["host.cores", ["host cores"]],
  ["target.count", ["targets"]],
  ["target.cores", ["target cores"]],
  ["target.ports", ["target ports"]],
  ["ssd.count", ["drives"]],
  ["ssd.profile", ["drive"]],
  ["path.metres", ["distance", distanceText]],
  ["path.delayUs", ["delay", timeText]],
  ["path.loss", ["loss", (share) => `${plain(share * 100)}%`]],
  ["path.switches", ["switches"]],
  ["path.oversubscription", ["oversubscription", withUnit(":1")]],
  ["mirror.metres", ["mirror distance", distanceText]],
  ["ethernet.gbps", ["Ethernet", withUnit(" Gb/s")]],
  ["ethernet.targetGbps", ["target Ethernet", withUnit(" Gb/s")]],
  ["ethernet.backgroundGbps", ["other traffic", withUnit(" Gb/s")]],
  ["ethernet.bufferMiB", ["switch buffer", withUnit(" MiB")]],
  ["ethernet.mtu", ["MTU"]],
  ["ethernet.pfc", ["PFC"]],
  ["ethernet.ecn", ["ECN"]],
  ["infiniband.gbps", ["InfiniBand", withUnit(" Gb/s")]],
  ["fc.gfc", ["Fibre Channel", withUnit("GFC")]],
  ["fc.credits", ["FC credits"]],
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
  const [name, spelling = plain] = QUANTITIES.get(key) ?? [key];
  return {
    name,
    text(value) {
      const text = String(value);
      const amount = numberIn(text, spelling === sizeText);
      return Number.isFinite(amount) ? spelling(amount) : (SWITCHED.get(text) ?? text);
    },
  };
}
