import type { Draft } from "../draft.js";
import { type Distribution, RW_MODES, type RwMode, type DistributionZone } from "../job.js";
import type { Value } from "../value.js";
import { halvesOf, sharesOf } from "./shares.js";

/** fio's, for a distribution that is named alone. */
const DEFAULT_SKEWS = { zipf: 1.1, pareto: 0.2, normal: 0 } as const;
const MAX_SKEWS = { zipf: 100, pareto: 1, normal: 100 } as const;
const UNIFORM: readonly DistributionZone[] = [{ share: 1, size: { percent: 100 } }];

export function readRw(value: Value): Partial<Draft> {
  const [name = "", suffix] = value.text.split(/\s*:\s*(.*)/);
  const chosen = value.choice([...(Object.keys(RW_MODES) as RwMode[]), "readwrite"], name);
  const rw = chosen === "readwrite" ? "rw" : chosen;
  const plain = { rw, skipBytes: 0, runIos: 1 };
  if (suffix === undefined) return plain;
  return RW_MODES[rw].random
    ? { ...plain, runIos: value.count(1, Infinity, suffix) }
    : { ...plain, skipBytes: value.signedBytes(suffix) };
}

function readZones(value: Value, text: string, isAbsolute: boolean): DistributionZone[] {
  const example = `zones such as ${isAbsolute ? "zoned_abs:80/1g:20/9g" : "zoned:80/10:20/90"}`;
  const [accesses, written] = halvesOf(text.replace(/^zoned(_abs)?\s*:/, ""));
  const sizes = isAbsolute
    ? written.map((size) => ({ bytes: value.bytes(size, 1) }))
    : sharesOf(value, written, example).map((share) => ({ percent: 100 * share }));
  return sharesOf(value, accesses, example).map((share, index) => ({ share, size: sizes[index]! }));
}

export function readDistribution(value: Value): Distribution | undefined {
  const [name = "", skewText, centreText, extra] = value.text.split(/\s*:\s*/);
  const kinds = ["random", "zipf", "pareto", "normal", "zoned", "zoned_abs", "sequence"] as const;
  const kind = value.choice(kinds, name === "gauss" ? "normal" : name);
  if (kind === "random") return undefined;
  if (kind === "sequence") {
    if (!skewText || centreText !== undefined) value.fail("expected blocks, as in sequence:2,0,1");
    const blocks = skewText.split(",").map((block) => value.count(0, Infinity, block.trim()));
    return { kind, blocks, isStrided: false };
  }
  if (kind === "zoned" || kind === "zoned_abs") {
    const read = (text: string): readonly DistributionZone[] =>
      readZones(value, text, kind === "zoned_abs");
    return { kind: "zoned", zones: value.perDirection([UNIFORM, UNIFORM, UNIFORM], read) };
  }
  if (extra !== undefined) value.fail(`expected ${kind}:SKEW or ${kind}:SKEW:CENTRE`);
  const skew = skewText ? value.decimal(0, MAX_SKEWS[kind], skewText) : DEFAULT_SKEWS[kind];
  if (kind === "zipf" && skew === 1) value.fail("zipf's theta cannot be 1; use 0.99 or 1.01");
  if (kind === "pareto" && skew % 1 === 0) value.fail("pareto's power lies between 0 and 1");
  return { kind, skew, centre: centreText ? value.decimal(0, 1, centreText) : undefined };
}
