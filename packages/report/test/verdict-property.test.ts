/** Reads the sentences as a user would, and holds each claim against the rows that it speaks of. */

import fc from "fast-check";
import { expect, it } from "vitest";
import { recommendationOf } from "../dist/comparison/recommendation.js";
import { summaryOf } from "../dist/comparison/summary.js";
import { failing, judged, modelled, row, UNSETTLED } from "./made-up-rows.js";

const LIMITS = {
  "host-cpu": "a core in the host is saturated",
  "target-cpu": "a core in the target is saturated",
  adapter: "an adapter is at its limit",
  link: "a link is full",
  ssd: "the drive is the limit",
  credits: "senders wait for credits",
  pauses: "PFC pauses a link",
  loss: "senders are recovering",
};
const LABEL = /\bt\d\b/g;

const anyRow = fc.record({
  legs: fc.tuple(...[1, 1, 1, 80].map((min) => fc.integer({ min, max: min + 60 }))),
  depth: fc.constantFrom(1, 1, 8, 32, 32, 32),
  bytes: fc.constantFrom(4096, 4096, 4096, 131_072),
  cpu: fc.integer({ min: 2, max: 30 }),
  bottleneck: fc.constantFrom("queue-depth", "queue-depth", "ssd", ...Object.keys(LIMITS)),
  evidence: fc.constantFrom("calibrated", "calibrated", "uncalibrated"),
  transportShare: fc.constantFrom(0, 0.2, 1),
  swing: fc.constantFrom(0.001, 0.02, 0.3),
  retransmits: fc.constantFrom(0, 0, 300),
  isSettled: fc.integer({ min: 0, max: 19 }).map(Boolean),
});

/** Its legs add up to its mean, and it obeys Little's law. */
function built({ legs, depth, bytes, cpu, swing, retransmits, isSettled, ...rest }, index) {
  const [host, network, target, ssd] = legs;
  const mean = host + network + target + ssd;
  const iops = (depth * 1e6) / mean;
  const around = (value) => [value / (1 + swing), value * (1 + swing)];
  return row(`t${index}`, iops, {
    ...{ bytesPerSecond: iops * bytes, breakdownUs: { host, network, target, ssd } },
    ...{ latencyUs: { mean, p50: mean, p99: mean, p999: mean }, depth },
    ...{ cpuUsPerIo: { host: cpu, target: 32 - cpu }, counters: { frames: 1000, retransmits } },
    interval: { iops: around(iops), meanUs: around(mean) },
    ...rest,
    ...(isSettled ? {} : UNSETTLED),
  });
}

/** Half of the contests are among like rows, as in a real comparison. */
const anyContest = fc
  .tuple(fc.array(anyRow, { minLength: 2, maxLength: 5 }), fc.boolean())
  .map(([rows, isAlike]) => {
    const [{ depth, bytes, bottleneck }] = rows;
    return rows.map((each) => (isAlike ? { ...each, depth, bytes, bottleneck } : each)).map(built);
  });

function scoreBy(sentence) {
  if (sentence.includes("a mean latency of")) return ({ latencyUs }) => 1 / latencyUs.mean;
  return sentence.includes("B/s") ? (each) => each.bytesPerSecond : (each) => each.iops;
}

function checkReason(reason, own, rival, seen) {
  const claims = (kind, pattern) => {
    const matches = [...reason.matchAll(pattern)];
    if (matches.length > 0) seen.add(kind);
    return matches;
  };
  for (const [bottleneck, words] of Object.entries(LIMITS))
    if (reason.includes(words)) expect(own.bottleneck).toBe(bottleneck);
  const isShared = /\bas on|same bottleneck/.test(reason);
  if (isShared || reason.includes(LIMITS[own.bottleneck]))
    expect(rival.bottleneck === own.bottleneck).toBe(isShared);
  for (const [, us, where] of claims("time", /([\d.]+) us more in the (\w+)/g)) {
    const leg = where === "drive" ? "ssd" : where;
    expect(own.breakdownUs[leg] - rival.breakdownUs[leg]).toBe(Number(us));
    expect(own.latencyUs.mean).toBeGreaterThan(rival.latencyUs.mean);
  }
  for (const [, side] of claims("cpu", /costs the (\w+)/g))
    expect(own.cpuUsPerIo[side]).toBeGreaterThan(rival.cpuUsPerIo[side]);
  if (claims("repeats", /repeats/g).length > 0)
    expect(own.counters.retransmits).toBeGreaterThan(rival.counters.retransmits);
  if (claims("depth", /in flight/g).length > 0) expect(own.depth).toBeLessThan(rival.depth);
  if (claims("size", /smaller/g).length > 0)
    expect(own.bytesPerSecond / own.iops).toBeLessThan(rival.bytesPerSecond / rival.iops);
}

function checkContest(rows, seen) {
  const { heading, verdicts } = summaryOf(modelled(rows));
  const [first, ...rest] = verdicts[0].sentences;
  const text = [first, ...rest].join("\n");
  const rowsIn = (words) => (words.match(LABEL) ?? []).map((label) => rows[Number(label[1])]);
  expect(text).not.toMatch(/NaN|Infinity|undefined/);

  const isSettled = rows.every(({ steady }) => steady);
  expect(heading.startsWith("Not settled")).toBe(!isSettled);
  if (!isSettled) {
    seen.add("unsettled");
    expect(text).not.toMatch(/wins|Behind|too close|lead/);
    return;
  }
  const score = scoreBy(first);
  const scores = rows.map(score);
  if (first.startsWith("The drive limits")) {
    seen.add("drive");
    expect(rows.every(({ bottleneck }) => bottleneck === "ssd")).toBe(true);
    expect(Math.max(...scores) / Math.min(...scores)).toBeLessThan(1.05);
    return;
  }

  const leaders = rowsIn(first.split(/:| wins/)[0]);
  expect(score(leaders[0])).toBe(Math.max(...scores));
  for (const [, labels] of first.matchAll(/assumed for (.*?), not measured/g)) {
    seen.add("assumed");
    expect(rowsIn(labels).map(({ evidence }) => evidence)).toContain("uncalibrated");
    expect(rowsIn(labels).map(({ evidence }) => evidence)).not.toContain("calibrated");
  }
  for (const [, gap, error] of first.matchAll(
    /([\d.]+)%, is within the model's uncertainty of ([\d.]+)%/g,
  ))
    expect(Number(gap)).toBeLessThanOrEqual(Number(error));

  const losers = [];
  for (const sentence of rest.filter((each) => /^(Behind|t\d.* gives)/.test(each))) {
    const [who, reason = ""] = sentence.split(": ");
    const [rival = reason ? leaders[0] : undefined] = rowsIn(reason);
    for (const own of rowsIn(who)) {
      losers.push(own);
      // Some row is better by more than any seed could change, and not just by an assumed cost.
      const beats = (leader) => {
        const isAssumed = [leader, own].some(({ evidence }) => evidence === "uncalibrated");
        const reach = ({ iops, interval }) => interval.iops[1] / iops;
        const isClear = score(leader) / score(own) > reach(leader) * reach(own);
        return isClear && !(isAssumed && own.transportShare === 1 && leader.transportShare === 1);
      };
      expect((rival ? [rival] : rows).some(beats)).toBe(true);
      if (rival) checkReason(reason, own, rival, seen);
      if (/ lead, /.test(first))
        expect(score(own)).toBeLessThanOrEqual(Math.min(...leaders.map(score)));
    }
  }
  expect([...leaders, ...losers].map(({ label }) => label).sort()).toEqual(
    rows.map(({ label }) => label),
  );
}

it("no sentence contradicts the rows", () => {
  const seen = new Set();
  fc.assert(
    fc.property(anyContest, (rows) => checkContest(rows, seen)),
    { seed: 17, numRuns: 1500 },
  );
  // Otherwise a change of wording could leave a claim unchecked.
  expect([...seen].sort().join(" ")).toBe("assumed cpu depth drive repeats size time unsettled");
});

/** One job or two, in which a candidate may fail I/Os, meet a failure, or be held to a budget. */
const anyComparison = fc
  .record({
    contests: fc.array(anyContest, { minLength: 1, maxLength: 2 }),
    faulty: fc.integer({ min: 0, max: 12 }),
    stalls: fc.option(fc.uniqueArray(fc.integer({ min: 1, max: 30 }), { minLength: 5 }), {
      freq: 2,
    }),
    p99: fc.constantFrom(undefined, undefined, 150, 220),
  })
  .map(({ contests, faulty, stalls, p99 }) => {
    const count = Math.min(...contests.map(({ length }) => length));
    const rows = contests.flatMap((own, job) =>
      own.slice(0, count).map((given, index) => {
        const plain = { ...given, job: `j${job}`, errors: Number(index === faulty) };
        const each = stalls ? failing(plain, stalls[index]) : plain;
        return p99 ? judged(each, each.errors === 0 && each.latencyUs.p99 <= p99, 0) : each;
      }),
    );
    return modelled(rows, p99 && { budgetUs: { p99 } });
  });

const SCALES = { K: 1e3, M: 1e6, "MB/s": 1e6, "GB/s": 1e9, us: 1 };
const FIGURE = /([\d.]+) ?(K|M|MB\/s|GB\/s|us)\b(?: IOPS)?/.source;

/** The figure in a row that an amount with this unit speaks of. */
function figureIn({ latencyUs, bytesPerSecond, iops }, unit) {
  if (unit === "us") return latencyUs.mean;
  return unit.endsWith("/s") ? bytesPerSecond : iops;
}

/** Holds "in j1, t0 gives X, against Y on t1" to the rows. */
function checkFigures(clause, results, chosen, seen) {
  const pattern = `(?:[Ii]n the (j\\d) job, )?([Ii]t|t\\d) gives (?:a mean latency of )?${FIGURE}(.*)`;
  const [, job = "j0", who, digits, unit, rest] = new RegExp(pattern).exec(clause) ?? [];
  if (!who) return;
  const rowOf = (label) => results.find((each) => each.job === job && each.label === label);
  const own = rowOf(/^t\d/.test(who) ? who : chosen[0]);
  const expectShown = (each, shown, by) =>
    expect((Number(shown) * SCALES[by]) / figureIn(each, by)).toBeCloseTo(1, 1.9);
  expectShown(own, digits, unit);
  const against = new RegExp(`${FIGURE}(?: or \\w+)? on ((?:t\\d(?:, | and )?)+)`, "g");
  for (const [, shown, by, labels] of rest.matchAll(against)) {
    seen.add("against");
    const losers = labels.match(LABEL).map(rowOf);
    expectShown(losers[0], shown, by);
    for (const loser of losers) {
      const ratio = figureIn(own, by) / figureIn(loser, by);
      const reach = ({ iops, interval }) => interval.iops[1] / iops;
      expect(by === "us" ? 1 / ratio : ratio).toBeGreaterThan(
        Math.max(1.0499, reach(own) * reach(loser)),
      );
      expect(chosen).not.toContain(loser.label);
    }
  }
}

function checkRecommendation(comparison, seen) {
  const { results, budgetUs } = comparison;
  const { sentences, confidence } = recommendationOf(comparison);
  const text = sentences.join(" ");
  const labelsAfter = (kind, pattern) => {
    const labels = pattern.exec(text)?.[1].match(LABEL) ?? [];
    if (labels.length > 0) seen.add(kind);
    return labels;
  };
  expect([2, 3]).toContain(sentences.length);
  expect(text + confidence.text).not.toMatch(/NaN|Infinity|undefined|false|\.\.| [,.;]/);

  const jobs = ["j0", "j1"].map((job) => results.filter((each) => each.job === job));
  const isSettled = (rows) => rows.every(({ steady }) => steady);
  const open = jobs.filter(
    (rows) =>
      rows.length > 0 && isSettled(rows) && (!budgetUs || rows.some(({ budget }) => budget.met)),
  );
  const named = labelsAfter("choose", /[Cc]hoose ((?:t\d(?:, | or )?)+)/);
  // These are as fast as those that are named, and lose only by their stall.
  const slowBack = labelsAfter("stall", /least after a failure: .*? from (.*?)[;.]/);
  const stallOf = (label) => results.find((each) => each.label === label).stages[1].stallSeconds;
  for (const label of slowBack)
    expect(stallOf(label)).toBeGreaterThanOrEqual(2 * Math.min(...named.map(stallOf)));
  const chosen = [...named, ...slowBack];
  if (open.length === 0) expect(text).not.toMatch(/hoose|take|gives|hardly/);
  for (const rows of open) {
    const able = rows.filter(({ errors, budget }) => errors === 0 && (budget?.met ?? true));
    for (const label of chosen) expect(able.map((each) => each.label)).toContain(label);
    // Whatever the job is ranked by, its best is chosen, or is out for its showing in another job.
    const isBestBy = (unit, sign) =>
      chosen.includes(
        able.toSorted((a, b) => sign * (figureIn(b, unit) - figureIn(a, unit)))[0].label,
      );
    if (chosen.length > 0 && open.length === 1)
      expect(isBestBy("us", -1) || isBestBy("K", 1) || isBestBy("MB/s", 1)).toBe(true);
    const isTie = text.includes("hardly matters");
    if (!isTie && !text.includes("which are within")) continue;
    seen.add(isTie ? "tie" : "level");
    const level = rows.filter(({ label }) => isTie || chosen.includes(label));
    const spreadIn = (unit) => {
      const figures = level.map((each) => figureIn(each, unit));
      return Math.max(...figures) / Math.min(...figures);
    };
    expect(Math.min(...["us", "K", "MB/s"].map(spreadIn))).toBeLessThan(1.05);
  }
  if (text.includes("No one choice")) seen.add("split");
  for (const sentence of sentences) checkFigures(sentence, results, chosen, seen);

  const meets = (label) =>
    results.some((each) => each.label === label && each.steady && each.budget.met);
  expect(text.includes("the budget, a p99") || text.includes("The budget, a p99")).toBe(!!budgetUs);
  expect(labelsAfter("met", /is met by (.*?)(?:, but not|;|\.)/).every(meets)).toBe(true);
  expect(labelsAfter("missed", /but not by (.*?)[;.]/).some(meets)).toBe(false);
  for (const { label, errors, steady, stages } of results) {
    if (errors > 0) expect(labelsAfter("errors", /I\/Os fail on (.*?)[;.]/)).toContain(label);
    if (!steady) expect(labelsAfter("unsettled", /, as (.*?) did not settle/)).toContain(label);
    if (stages) expect(text).toContain(` ${stages[1].stallSeconds} s on ${label}`);
  }

  if (!isSettled(results)) expect(confidence.level).toBe("low");
  if (confidence.level !== "high") return;
  seen.add("high");
  expect(results.map(({ evidence }) => evidence)).not.toContain("uncalibrated");
}

it("no recommendation contradicts the rows", () => {
  const seen = new Set();
  fc.assert(
    fc.property(anyComparison, (comparison) => checkRecommendation(comparison, seen)),
    { seed: 18, numRuns: 1000 },
  );
  expect([...seen].sort().join(" ")).toBe(
    "against choose errors high level met missed split stall tie unsettled",
  );
});
