import fc from "fast-check";
import stringWidth from "string-width";
import { describe, expect, it } from "vitest";
import { formatComparison, formatComparisonMarkdown } from "../dist/comparison/index.js";
import { failing, judged, modelled, row, UNCALIBRATED, UNSETTLED } from "./made-up-rows.js";

const ROWS = [row("pcie", 4e5), row("a", 2e5, UNCALIBRATED), row("b", 32e4)];
const unwrapped = (text) => text.replace(/\s+/g, " ");
const tablesIn = (text) => text.match(/^─+$/gm).length;
const mixed = (given) => ({
  ...given,
  read: { ...given.read, iops: given.iops * 0.75 },
  write: { iops: given.iops / 4, bytesPerSecond: 1e8, latencyUs: { mean: 20, p99: 1500 } },
});

describe("a terminal gets", () => {
  it.each([formatComparison, formatComparisonMarkdown])(
    "the recommendation first, in %o",
    (format) =>
      expect(format(modelled([row("a", 2e5), row("b", 32e4)]))).toMatch(
        /^Choose b\.[^]*Confidence: high/,
      ),
  );

  it("one table, and the others and the verdicts on request", () => {
    const [plain, full] = [false, true].map((details) =>
      formatComparison(modelled(ROWS), { details }),
    );
    expect([tablesIn(plain), plain.includes("Against pcie")]).toEqual([1, false]);
    expect([tablesIn(full) > 1, full.includes("Against pcie")]).toEqual([true, true]);
  });

  it("more columns where there is room, and marks for the evidence where there is not", () => {
    const [narrow, wide] = [60, 120].map((width) => formatComparison(modelled(ROWS), { width }));
    expect(narrow).toMatch(/^transport +IOPS +throughput +mean +p99 +bottleneck$/m);
    expect(narrow).toMatch(/ a † [^]*† uncalibrated/);
    expect(wide).toMatch(/ p99 +of pcie +added +CPU\/IO +bottleneck +evidence$/m);
  });

  it("the reads and the writes of a mix apart", () => {
    expect(formatComparison(modelled([mixed(row("a", 2e5))]))).toMatch(
      / a +200K .*\n +├ reads +150K .* 160 us +320 us\n +└ writes +50\.0K +100 MB\/s +20\.0 us +1\.50 ms\n/,
    );
    expect(formatComparison(modelled([mixed(row("a", 2000))]))).toMatch(/└ writes .* ~1\.50 ms/);
  });

  const commitLatencyUs = { mean: 1640, p50: 1640, p99: 1645, p999: 1650 };
  const halved = ({ stages: [start, after], ...rest }) => ({
    ...rest,
    stages: [start, { ...after, iops: start.iops / 2 }],
  });
  const ruledOut = [{ label: "c", point: {}, reason: "it cannot be routed" }];
  it.each([
    [row("a", 1000, UNSETTLED), {}, /Not settled: .* a \*1\.00K/],
    [row("a", 1000, { errors: 1234 }), {}, / errors .* 1,234 /],
    [row("a", 1000, { stalls: { ios: 3, typicalUs: 2e5 } }), {}, /some I\/Os stall for 200 ms/],
    [row("a", 1000), { ruledOut }, /c is left out: it cannot be routed/],
    [row("a", 1000, { poorFit: true, baselineError: 0.3 }), {}, /Poor fit: .* 30%/],
    [row("a", 1000, { offeredIops: 2000, fallsBehind: true }), {}, /a carries 50% of it/],
    [judged(row("a", 1000), false, 0), { budgetUs: { p99: 9 } }, / budget .* 64\.0 ms misses /],
    [judged(row("a", 1000), true, 1), { budgetUs: { p99: 65_000 } }, / meets\? .*\? in doubt/],
    [failing(row("a", 1000), 8), {}, / stall .* 8\.00 s /],
    [halved(failing(row("a", 1000), 8)), {}, /After isl fails, the IOPS fall to 50% on a\./],
    [row("a", 1000, { bottleneck: "host-cpu" }), {}, /raise numjobs/],
    [row("a", 1000, { commitLatencyUs }), {}, /commit .* 1\.64 ms /],
  ])("what could change a decision, however narrow it is: %#", (given, rest, fact) =>
    expect(unwrapped(formatComparison(modelled([given], rest), { width: 50 }))).toMatch(fact),
  );
});

it("no line is wider than the terminal, and 80 columns hold one table with every row", () => {
  const name = fc.oneof(
    fc.constantFrom("tcp", "存储网络".repeat(6), "x".repeat(150), "a long name, with spaces in it"),
    fc.string({ minLength: 1, maxLength: 30 }),
  );
  const anyComparison = fc.record({
    labels: fc.uniqueArray(name, { minLength: 1, maxLength: 3 }),
    job: name,
    point: fc.dictionary(
      fc.constantFrom("iodepth", "path.metres", "tcp.inCapsuleBytes", "rw"),
      name,
    ),
    iops: fc.constantFrom(3, 12_345, 98_765_432),
    troubles: fc.subarray([
      mixed,
      (each) => failing(each, 12.5),
      (each) => ({ ...each, ...UNSETTLED, ...UNCALIBRATED, tooFewSamples: ["p99"] }),
      (each) => ({ ...each, errors: 1_234_567, offeredIops: 1e9, fallsBehind: true }),
      (each) => ({ ...each, commitLatencyUs: each.latencyUs, tooFewCommits: ["mean"] }),
    ]),
    budgetUs: fc.constantFrom(undefined, { p50: 100, p999: 1000 }),
    width: fc.constantFrom(40, 60, 80, 80, 80, 120),
    details: fc.boolean(),
  });
  const check = ({ labels, job, point, iops, troubles, budgetUs, width, details }) => {
    const rows = labels
      .map((label) => troubles.reduce((each, add) => add(each), row(label, iops, { job, point })))
      .map((each) => (budgetUs ? judged(each, false, 10) : each));
    const text = formatComparison(modelled(rows, { budgetUs }), { width, details });
    expect(text.split("\n").filter((line) => stringWidth(line) > width)).toEqual([]);
    if (details || width < 80) return;
    expect(tablesIn(text)).toBe(1);
    const figures = text
      .split(/^─+$/m)[1]
      .split("--details")[0]
      .match(/^(?! *[├└]).* {2}~?[\d.]+ [mu]?s {2}/gm);
    expect(figures).toHaveLength(rows.length);
  };
  fc.assert(fc.property(anyComparison, check), { seed: 18, numRuns: 120 });
});
