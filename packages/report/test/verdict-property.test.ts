/** Reads the sentences as a user would, and holds each claim against the rows that it speaks of. */

import fc from "fast-check";
import { expect, it } from "vitest";
import { summaryOf } from "../dist/comparison/summary.js";
import { modelled, row, UNSETTLED } from "./made-up-rows.js";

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
  if (sentence.includes("a mean of")) return ({ latencyUs }) => 1 / latencyUs.mean;
  return sentence.includes("MiB/s") ? (each) => each.bytesPerSecond : (each) => each.iops;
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
