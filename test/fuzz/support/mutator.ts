const HEADER_BYTES = 128;
const MAX_REMEMBERED = 64;
const SMALL_VALUES = [0, 1, 2, 3, 4, 8, 16, 24, 32, 64, 512, 1024, 4096, 8192];

export const pick = (random, list) => list[random.below(list.length)];

/** Mostly in the headers; else near a byte that is set, since structures are mostly zeroes. */
function placeIn(bytes, random) {
  const span = Math.min(pick(random, [16, 32, 64, HEADER_BYTES, 320, Infinity]), bytes.length);
  const at = random.below(span);
  if (random.below(2)) return at;
  const toSet = bytes.subarray(at).findIndex((byte) => byte !== 0);
  return at + Math.max(toSet, 0);
}

/** Changes an aligned field of one to eight bytes, in either byte order. */
const inField = (change) => (bytes, random) => {
  const width = pick(random, [1, 1, 2, 2, 4, 4, 4, 8]);
  const at = placeIn(bytes, random) & -width;
  const field = bytes.subarray(at, at + width);
  const isLittle = random.below(2);
  if (isLittle) field.reverse();
  let value = change(BigInt(`0x${field.toString("hex")}`), 1n << BigInt(8 * width), random);
  for (let i = field.length - 1; i >= 0; i--, value >>= 8n) field[i] = Number(value & 0xffn);
  if (isLittle) field.reverse();
  return [bytes];
};

/** Each takes a copy of a message, and returns what passes in its place. */
const MUTATIONS = {
  "bit flip"(bytes, random) {
    bytes[placeIn(bytes, random)] ^= 1 << random.below(8);
    return [bytes];
  },
  "small value": inField((old, limit, random) => BigInt(pick(random, SMALL_VALUES))),
  "boundary value": inField((old, limit, random) =>
    pick(random, [0n, limit - 1n, limit - 4n, limit / 2n, limit / 2n - 1n]),
  ),
  "near value": inField((old, limit, random) => old + pick(random, [1n, -1n, 4n, -4n, old])),
  truncation(bytes, random) {
    const length = random.below(2) ? placeIn(bytes, random) : bytes.length - 1 - random.below(8);
    return [bytes.subarray(0, Math.max(length, 0) & pick(random, [-1, -4]))];
  },
  growth: (bytes, random) => [Buffer.concat([bytes], bytes.length + 4 ** random.below(7))],
  loss: () => [],
  repeat: (bytes, random) => Array(pick(random, [2, 2, 3, 40])).fill(bytes),
  replay: (bytes, random, earlier) => [pick(random, earlier), bytes],
  "damaged twin": (bytes, random) => [Buffer.from(bytes), ...MUTATIONS["bit flip"](bytes, random)],
  splice(bytes, random, earlier) {
    const at = placeIn(bytes, random) & -4;
    return [Buffer.concat([bytes.subarray(0, at), pick(random, earlier).subarray(at)])];
  },
};
/** Changes to a field lead furthest, so they count twice. */
const KINDS = [...Object.keys(MUTATIONS), ...Object.keys(MUTATIONS).slice(0, 4)];

/** Returns the kind of change that it has drawn, and what passes in place of `bytes`. */
export function mutate(bytes, random, earlier) {
  const kind = pick(random, KINDS);
  return { kind, messages: MUTATIONS[kind](Buffer.from(bytes), random, earlier) };
}

/**
 * Chooses up to 16 messages of one site from the census of a sound run. It draws a length first,
 * so that a rare message is hit as often as the many that carry data.
 */
export function chooseVictims(census, random, sites = /./) {
  const site = pick(
    random,
    [...census.keys()].filter((each) => sites.test(each)),
  );
  const lengths = census.get(site);
  const first = random.below(lengths.length);
  const length = pick(random, [...new Set(lengths)]);
  const alike = [...lengths.keys()].filter((index) => lengths[index] === length);
  const victims = [random.below(2) ? first : pick(random, alike)];
  for (let more = pick(random, [0, 1, 3, 7, 15]); more > 0; more--) {
    victims.push(victims.at(-1) + 1 + random.below(3 ** random.below(4)));
  }
  return { site, victims };
}

/** Damages the messages of `site` whose numbers are in `victims`. With no site, it only counts. */
export class Mutator {
  /** By site: the length of each message so far. */
  census = new Map();
  /** What it has done, in words. */
  deeds = [];
  isArmed = true;
  #earlier = [];

  constructor(random, { site, victims } = {}) {
    Object.assign(this, { random, site, victims });
  }

  damage = (site, bytes) => {
    if (!this.isArmed || bytes.length === 0) return [bytes];
    if (!this.census.has(site)) this.census.set(site, []);
    const index = this.census.get(site).push(bytes.length) - 1;
    if (site !== this.site || index > this.victims.at(-1)) return [bytes];
    if (this.#earlier.push(Buffer.from(bytes)) > MAX_REMEMBERED) this.#earlier.shift();
    if (!this.victims.includes(index)) return [bytes];
    const { kind, messages } = mutate(bytes, this.random, this.#earlier);
    this.deeds.push({ kind, index, before: this.#earlier.at(-1), after: messages.slice(0, 2) });
    return messages;
  };

  toString() {
    const show = (bytes) => `${bytes.toString("hex", 0, HEADER_BYTES)} (${bytes.length} bytes)`;
    const lines = this.deeds.flatMap(({ kind, index, before, after }) => [
      `${kind} at message ${index} of ${this.site}`,
      `  was ${show(before)}`,
      ...after.map((bytes) => `  now ${show(bytes)}`),
    ]);
    return lines.join("\n");
  }
}
