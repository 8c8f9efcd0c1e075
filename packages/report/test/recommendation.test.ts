import { describe, expect, it } from "vitest";
import { recommendationOf } from "../dist/comparison/recommendation.js";
import { quantityOf, rateText, sizeText, timeCell, timeText } from "../dist/comparison/units.js";
import { workloadText } from "../dist/comparison/workload-text.js";
import {
  failing,
  judged,
  modelled,
  row,
  serialRow,
  UNCALIBRATED,
  UNSETTLED,
} from "./made-up-rows.js";

const adviceOn = (rows, rest) => recommendationOf(modelled(rows, rest)).sentences.join(" ");
const confidenceIn = (rows, rest) => recommendationOf(modelled(rows, rest)).confidence;
const LINK_BOUND = { bottleneck: "link", transportShare: 0 };
const at = (metres) => ({ point: { "path.metres": metres } });

describe("the recommendation", () => {
  it("names the winner, its figure, why the other loses, and what it needs", () =>
    expect(adviceOn([row("pcie", 9e5), row("a", 1e5, LINK_BOUND), row("b", 3e5)])).toBe(
      "Choose b. It gives 300K IOPS, against 100K IOPS on a (limited by a full link). b needs b cables.",
    ));

  it("takes the one that no job rules out, and says where another would do", () => {
    const job = (name, a, b) => [row("a", a, { job: name }), row("b", b, { job: name })];
    expect(adviceOn([...job("log", 101e3, 1e5), ...job("scan", 1e5, 3e5)])).toMatch(
      /^Choose b, the only one .*\. In the scan job, it gives 300K IOPS.* In the log job, speed does not clearly separate b from a\.$/,
    );
  });

  it("says which are level before it names those that lose", () =>
    expect(adviceOn([row("a", 3e5), row("b", 294e3), row("c", 297e3), row("d", 1e5)])).toBe(
      "Choose a, b or c, which are within 3% of each other. a gives 300K IOPS, against 100K IOPS on d (slower in the host).",
    ));

  it("gives the reason against one that loses only to another that is not chosen", () => {
    const point = (metres, a, b, c) => [
      ...[row("a", a, { ...at(metres), ...UNCALIBRATED }), row("b", b, at(metres))],
      row("c", c, { ...at(metres), ...(metres > 10 && LINK_BOUND) }),
    ];
    const rows = [...point(10, 3e5, 1e5, 3e5), ...point(5e4, 3e5, 3e5, 1e4)];
    expect(adviceOn(rows)).toMatch(/^Choose a, .* on c \(.*At 10 m, c gives .* 100K IOPS on b/);
  });

  it("chooses none that is slower than one that lost", () =>
    expect(
      adviceOn([row("a", 8e5, UNCALIBRATED), row("b", 264e3, LINK_BOUND), row("c", 253e3)]),
    ).toMatch(/^Choose a\. /));

  it.each([
    [1.07, /^Choose a\. /],
    [4, /a (or|and) b/],
  ])(
    "counts a lead that cheaper CPUs could not close: room for %f times",
    (roomBeyondCpu, advice) =>
      expect(adviceOn([row("a", 8e5, UNCALIBRATED), row("b", 253e3, { roomBeyondCpu })])).toMatch(
        advice,
      ),
  );

  it("says what holds back several losers, if it is one thing", () =>
    expect(
      adviceOn([row("a", 3e5), ...["b", "c", "d"].map((label) => row(label, 1e5, LINK_BOUND))]),
    ).toContain("or less on b, c and d (all limited by a full link)"));

  it("settles a tie by a failure's stall, if that differs by far", () => {
    const tie = (a, b) => adviceOn([failing(row("a", 3e5), a), failing(row("b", 298e3), b)]);
    expect(tie(8, 0.1)).toMatch(/^Choose b, which stalls least .* from a\. b gives 298K IOPS/);
    expect(tie(12, 10)).toMatch(/^The choice hardly matters for speed/);
    expect(tie(0.003, 0.001)).toMatch(/^The choice hardly matters for speed/);
  });

  it("starts with what no fabric does", () => {
    const both = (change) => adviceOn([row("a", 3e5), row("b", 1e5)].map(change));
    expect(both((each) => failing({ ...each, errors: 1 }, each.iops / 1e3))).toMatch(
      /^No fabric survives the failure; for speed alone, choose a\./,
    );
    expect(both((each) => ({ ...each, offeredIops: 1e6, fallsBehind: true }))).toMatch(
      /^No fabric carries the offered load;/,
    );
  });

  it("says so if a local drive misses the budget too", () => {
    const rows = [row("pcie", 3e5), row("a", 1e5)].map((each) => judged(each, false, 0));
    expect(adviceOn(rows, { budgetUs: { p99: 20 } })).toContain(
      "its best is a p99 of 640 us. Local drives miss it too",
    );
  });

  it("says where the answer turns in a sweep", () => {
    const point = (metres, a, b) => [row("a", a, at(metres)), row("b", b, at(metres))];
    expect(
      adviceOn([...point(10, 3e5, 2e5), ...point(5e4, 1e4, 2e4), ...point(2e5, 3e3, 6e3)]),
    ).toMatch(/^No one choice is best throughout: take b at 50 km and 200 km, but a at 10 m\./);
  });

  it("leaves a tie to the network, or to the CPU where that differs", () => {
    const full = { bottleneck: "ssd" };
    expect(adviceOn([row("a", 3e5, full), row("b", 299e3, full)])).toMatch(
      /hardly matters for speed, as the drive limits a and b alike.* a needs a cables; b needs b cables\.$/,
    );
    const dear = { cpuUsPerIo: { host: 20, target: 20 } };
    expect(adviceOn([row("a", 3e5), row("b", 294e3, dear)])).toMatch(
      /within 3% of each other.* 10 us of CPU time on a and 40 us on b\.$/,
    );
  });

  it("does not call a wide gap a tie, where an assumed cost leaves it open", () => {
    const rows = [row("a", 1e5), row("b", 3e5, UNCALIBRATED)];
    expect(adviceOn(rows)).toMatch(
      /^The model cannot say .* rests on costs that are assumed for b/,
    );
    expect(confidenceIn(rows).level).toBe("low");
  });

  it("admits that a rival looks far faster in one job, though that cannot be shown", () => {
    const rows = [
      ...[row("a", 1e5, { job: "small" }), row("b", 3e5, { job: "small", ...UNCALIBRATED })],
      ...[row("a", 3e5, LINK_BOUND), row("b", 1e5, { ...LINK_BOUND, ...UNCALIBRATED })],
    ];
    expect(adviceOn(rows)).toMatch(
      /^Choose a, .* In the small job, b gives 300K IOPS and a 100K IOPS, but/,
    );
    expect(confidenceIn(rows).level).toBe("low");
  });

  it("passes over a faster one that misses the budget, or fails I/Os", () => {
    const rows = [judged(row("a", 3e5), false, 1e5), judged(row("b", 1e5), true, 1e5)];
    expect(adviceOn(rows, { budgetUs: { p99: 1000 } })).toMatch(
      /^Choose b\. .* a p99 of 1 ms, is met by b, but not by a\.$/,
    );
    expect(adviceOn([row("a", 3e5, { errors: 4 }), row("b", 1e5)])).toMatch(
      /^Choose b\. .* I\/Os fail on a\.$/,
    );
  });

  it("gives the nearest to a budget that none meets, and the load that would", () => {
    const rows = [judged(row("a", 2e5), false, 5e4), judged(row("b", 1e5), false, 0)];
    expect(adviceOn(rows, { budgetUs: { p99: 200 } })).toBe(
      "No fabric meets the budget, a p99 of 200 us: the nearest is a, with a p99 of 320 us. With fewer I/Os in flight, a stays within it up to 50K IOPS.",
    );
  });

  it("makes no winner of one that carries hardly more within the budget", () => {
    const rows = [judged(row("a", 2e5), false, 5e4), judged(row("b", 1e5), false, 51e3)];
    expect(adviceOn(rows, { budgetUs: { p99: 200 } })).toContain(
      "a and b stay within it up to 50K",
    );
  });

  it("gives a lone fabric's two points in the same terms", () =>
    expect(adviceOn([serialRow("a", 80, 20, at(10)), row("a", 3e5, at(20))])).toContain(
      "At 10 m, it gives 10K IOPS; at 20 m, it gives 300K IOPS.",
    ));

  it("keeps both the budget and a failure's stall, in three sentences", () => {
    const rows = [failing(row("a", 3e5), 8), failing(row("b", 1e5), 0.1)];
    const comparison = modelled(
      rows.map((each) => judged(each, true, each.iops)),
      { budgetUs: { p99: 1000 } },
    );
    expect(recommendationOf(comparison).sentences).toEqual([
      expect.stringMatching(/^For speed, choose a; it gives 300K IOPS/),
      expect.stringContaining("is met by a and b"),
      "When isl fails, I/O stalls for up to 100 ms on b and 8 s on a.",
    ]);
  });

  it("sets a lone fabric beside the local drive", () =>
    expect(adviceOn([serialRow("pcie", 80, 4), serialRow("a", 80, 20)])).toContain(
      "a is the only fabric here. It gives a mean latency of 100 us, against 84 us on pcie.",
    ));

  it.each([
    [[row("a", 1e5, UNSETTLED), row("b", 3e5)], {}, /a did not settle.*--ios/],
    [[row("a", 1e5), row("b", 3e5)], { interrupted: true }, /interrupted/],
    [[row("a", 1e5), row("b", 3e5)], { shard: { index: 1, count: 2 } }, /shard.*merge/],
    [[row("a", 1e5), row("b", 3e5)], { mode: "measured" }, /do not say which fabric/],
    [[row("pcie", 1e5), row("b", 0)], {}, /no fabric completes any I\/O/],
    [[], {}, /no results/],
  ])("chooses nothing where nothing is known: %#", (rows, rest, reason) => {
    expect(adviceOn(rows, rest)).toMatch(reason);
    expect(adviceOn(rows, rest)).not.toMatch(/choose [ab]\b/i);
    expect(confidenceIn(rows, rest).level).toBe("low");
  });
});

it.each([
  [{}, "high", "measurements of a and b (typical error 10%)."],
  [UNCALIBRATED, "medium", "but not of a."],
  [
    { evidence: "extrapolated", extrapolatedIn: ["link-rate"] },
    "medium",
    "but not of a at this link rate.",
  ],
  [{ interval: { iops: [8e4, 11e4], meanUs: [300, 340] } }, "medium", "a figure by 20%."],
  [{ evidence: "extrapolated", extrapolatedIn: ["size", "depth"] }, "medium", "like these."],
  [{ transportShare: undefined }, "medium", "from an earlier version"],
  [{ poorFit: true, baselineError: 0.4 }, "low", "your baseline by up to 40%."],
])("the confidence, given %j, is %s", (rest, level, words) =>
  expect(
    confidenceIn([row("a", 1e5, { ...LINK_BOUND, ...rest }), row("b", 3e5, LINK_BOUND)]),
  ).toEqual({
    level,
    text: expect.stringContaining(words),
  }),
);

it.each([
  ["is fitted to nothing here", UNCALIBRATED],
  ["is far from sure of the choice's own figure", { interval: { iops: [2e5, 4e5], meanUs: [] } }],
])("the confidence is low if the model %s", (_, rest) =>
  expect(confidenceIn([row("a", 3e5, rest)]).level).toBe("low"),
);

it("the confidence is not high beyond what a baseline covers", () => {
  const baseline = { runs: [], worstError: 0, outside: ["writes"] };
  expect(confidenceIn([row("a", 3e5)], { baseline }).level).toBe("medium");
});

describe("a workload in a line", () => {
  const job = { name: "db", group: "db", rw: "randrw", readPercent: 70, blockBytes: 8192 };
  const jobs = [{ ...job, iodepth: 16, numjobs: 1 }];

  it("is from its job", () =>
    expect(workloadText(modelled([row("a", 1, { hosts: 16 })], { jobs }), "db")).toBe(
      "70% reads, 8 KiB, random, depth 16, on 16 hosts",
    ));

  it.each([
    [[690], "70% reads"],
    [[900], "90% reads"],
    [[950, 850], "85% to 95% reads"],
  ])("has the mix that the results show, if that is another: %j reads in 1,000", (reads, mix) => {
    const rows = reads.map((iops, index) =>
      row(`t${index}`, 1000, { read: { iops }, write: { iops: 1000 - iops } }),
    );
    expect(workloadText(modelled(rows, { jobs }), "db")).toBe(`${mix}, 8 KiB, random, depth 16`);
  });

  it("gives a swept option's values in place of the first", () => {
    const rows = [1, 8, 64].map((iodepth) => row("a", 1, { point: { iodepth } }));
    expect(workloadText(modelled(rows, { jobs }), "db")).toBe(
      "70% reads, 8 KiB, random, depth 1 to 64",
    );
  });

  it("is from the figures, in a result that has no jobs", () =>
    expect(workloadText(modelled([row("a", 1000)]), "db")).toBe("reads, 4 KiB on average"));
});

it.each([
  ["rw", "randwrite and read", "for random writes and sequential reads"],
  ["host.count", "1", "with 1 host"],
  ["numjobs", "1 and 4", "with 1 and 4 threads"],
  ["ethernet.pfc", "off", "with PFC off"],
  ["iodepth", "8", "at depth 8"],
])("a sweep of %s is put in plain words", (key, values, words) =>
  expect(quantityOf(key).where(values)).toBe(words),
);

it("a quantity takes the unit that suits it", () => {
  expect([0.04, 88.76, 999.7, 1640, 3e7].map(timeText).join()).toBe(
    "0 us,88.8 us,1 ms,1.64 ms,30 s",
  );
  expect([4, 88, 1000].map(timeCell).join()).toBe("4.0 us,88.0 us,1.00 ms");
  expect([rateText(6.5e9), sizeText(512), sizeText(2 ** 20)].join()).toBe("6.5 GB/s,512 B,1 MiB");
  expect([1001, "1002"].map(quantityOf("path.metres").text).join()).toBe("1.001 km,1.002 km");
});
