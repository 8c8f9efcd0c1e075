import { formatComparisonHtml } from "@nvmeof/report/page";
import { describe, expect, it } from "vitest";
import * as report from "../dist/comparison/index.js";
import {
  inFull,
  judged,
  modelled,
  row,
  serialRow,
  textOf,
  UNCALIBRATED,
  UNSETTLED,
} from "./made-up-rows.js";

const { formatComparisonCsv } = report;
const PROSE = [inFull, formatComparisonHtml, report.formatComparisonMarkdown];
const CPU_BOUND = { bottleneck: "host-cpu" };
const LINK_BOUND = { bottleneck: "link", transportShare: 0 };
const around = (iops, share) => ({
  interval: {
    iops: [iops * (1 - share), iops * (1 + share)],
    meanUs: [32e6 / iops / (1 + share), 32e6 / iops / (1 - share)],
  },
});

describe("a lead", () => {
  it.each([
    [113_000, /too close to call.*13%, is within the model's uncertainty of 14% here/],
    [115_000, /b wins/],
  ])("of %i IOPS over 100,000 is judged by both transports' errors", (iops, sentence) =>
    expect(textOf(row("a", 100_000), row("b", iops))).toMatch(sentence),
  );

  it("is judged on the transport's part, and not on the drive's", () => {
    expect(textOf(serialRow("a", 80, 12), serialRow("b", 80, 35))).toContain("a wins");
    expect(textOf(serialRow("a", 80, 28), serialRow("b", 80, 35))).toContain("too close to call");
  });

  it("that is real, but slight beside the light's time, is called so", () => {
    const text = textOf(serialRow("a", 880, 12), serialRow("b", 880, 35));
    expect(text).toContain("a wins");
    expect(text).toContain("The lead over b, 3%, is too small to matter.");
    expect(textOf(serialRow("a", 80, 12), serialRow("b", 80, 35))).not.toContain("too small");
  });

  it("does not count where the intervals overlap, or would with the errors", () => {
    const textWith = (share) =>
      textOf(row("a", 2000, around(2000, share)), row("b", 3200, around(3200, share)));
    expect(textWith(0.25)).toMatch(/too noisy to rank.*another seed/);
    expect(textWith(0.228)).toMatch(/too noisy to rank.*uncertainty of 61%/);
    expect(textWith(0.2)).toContain("b wins");
  });

  it("that only a wide interval covers is too noisy to rank, and not close", () => {
    const noisy = serialRow("b", 80, 41_000, {
      interval: { iops: [2, 12_000], meanUs: [85, 4e5] },
    });
    expect(textOf(serialRow("a", 80, 8), noisy)).toContain("a and b are too noisy to rank");
    const near = textOf(row("a", 3000, around(3000, 0.25)), row("b", 3200));
    expect(near).toMatch(/too close to call.*another seed/);
  });

  it("in latency does not count for a row that was given less to do", () => {
    const paced = (label, ownUs, iops) =>
      serialRow(label, 80, ownUs, { iops, offeredIops: iops, bottleneck: "rate" });
    expect(textOf(paced("a", 35, 20_000), paced("b", 12, 1000))).toContain(
      "The loads differ, so nothing is ranked: a gives a mean latency of 115 us at 20K IOPS and b gives a mean latency of 92 us at 1K IOPS.",
    );
    expect(textOf(paced("a", 35, 1000), paced("b", 12, 20_000))).toMatch(
      /b wins[^]*The loads differ: 20K IOPS on b and 1K IOPS on a/,
    );
    expect(textOf(paced("a", 35, 1000), paced("b", 12, 1000))).not.toContain("loads differ");
  });

  it("in commits is doubted more where they are few, and is not used where they are too few", () => {
    const textWith = (commits, tooFewCommits) =>
      textOf(
        ...[
          ["a", 12, 300],
          ["b", 35, 200],
        ].map(([label, ownUs, mean]) =>
          serialRow(label, 80, ownUs, {
            ...{ ios: 100_000, commits, tooFewCommits, read: { iops: 0 } },
            commitLatencyUs: { mean, p50: mean, p99: mean, p999: mean },
            interval: { iops: [1, 2e4], meanUs: [0.99, 1.01].map((by) => by * (80 + ownUs)) },
          }),
        ),
      );
    expect(textWith(100_000, [])).toContain("b wins, with a mean commit");
    expect(textWith(25, ["p99", "p999"])).toContain("too noisy to rank");
    expect(textWith(2, ["mean"])).toMatch(
      /~300 us[^]*~ Too few commits[^]*a wins, with a mean latency of/,
    );
  });

  // Made-up results of one lossy job under four seeds, whose intervals all reach the rival's figure.
  it.each([
    [2461, [1658, 3394], "loss"],
    [2457, [1716, 3260], "loss"],
    [2591, [1792, 3458], "loss"],
    [3188, [2606, 3248], "queue-depth"],
  ])("over a noisy %i IOPS, in %j, counts for no seed", (iops, range, bottleneck) => {
    const interval = { iops: range, meanUs: range.map((each) => 32e6 / each).reverse() };
    const tcp = row("tcp", iops, { interval, bottleneck, transportShare: 0 });
    expect(textOf(tcp, row("roce", 3200, { transportShare: 0 }))).toMatch(
      /roce and tcp are too (close to call|noisy to rank)/,
    );
  });

  it("on a poor fit to a baseline is doubted more, and the headline says why", () => {
    const poor = { poorFit: true, baselineError: 0.2 };
    const onFlash = textOf(serialRow("a", 80, 12, poor), serialRow("b", 80, 35, poor));
    expect(onFlash).toMatch(/^Poor fit: .* 20%[^]*a and b are too close to call/m);
    // Even where the transport's own error is the larger.
    const textWith = (rest) =>
      textOf(
        row("a", 1000, { errorOfItsPart: 0.25, ...rest }),
        row("b", 1370, { errorOfItsPart: 0.25, ...rest }),
      );
    expect(textWith({})).toContain("b wins");
    expect(textWith(poor)).toContain("too close to call");
  });

  it("that recovery from loss makes is doubted as a whole", () => {
    const slowed = (bottleneck) => row("a", 3000, { bottleneck, transportShare: 0 });
    const free = row("b", 3250, { transportShare: 0 });
    expect(textOf(slowed("loss"), free)).toContain("too close to call");
    expect(textOf(slowed("link"), free)).toContain("b wins");
  });
});

describe("an uncalibrated transport", () => {
  it.each([120_000, 400_000, 30_000])("is not ranked by its CPU costs, at %i IOPS", (iops) => {
    const text = textOf(
      row("a", 100_000, CPU_BOUND),
      row("b", iops, { ...CPU_BOUND, ...UNCALIBRATED }),
    );
    expect(text).toContain("rests on costs that are assumed for b, not measured");
    expect(text).not.toMatch(/wins|Behind/);
  });

  it("wins or loses by its link's rate", () => {
    const textAt = (iops) =>
      textOf(row("a", 100_000, LINK_BOUND), row("b", iops, { ...LINK_BOUND, ...UNCALIBRATED }));
    expect(textAt(120_000)).toContain("b (uncalibrated) wins");
    expect(textAt(55_000)).toContain("a wins");
  });

  it("loses by a second round trip over a distance", () =>
    expect(textOf(serialRow("a", 880, 35), serialRow("b", 1680, 12, UNCALIBRATED))).toMatch(
      /a wins.*\n {2}Behind is b \(uncalibrated\) .* 800 us more in the network/,
    ));

  it("is ranked against itself, as both candidates have the same assumptions", () => {
    const one = { ...CPU_BOUND, ...UNCALIBRATED, transport: "x" };
    expect(textOf(row("a", 100_000, one), row("b", 200_000, one))).toContain(
      "b (uncalibrated) wins",
    );
  });

  it("does not hide a clear gap between two others", () =>
    expect(textOf(row("a", 100_000), row("b", 130_000), row("c", 160_000, UNCALIBRATED))).toMatch(
      /c and b lead, with no winner among them.*\n {2}Behind is a .* than on b\./,
    ));

  it("wins where it beats one row by its link, and that row beats the other", () => {
    const rows = [
      row("a", 110_000, { ...LINK_BOUND, ...UNCALIBRATED }),
      row("b", 100_000, LINK_BOUND),
    ];
    expect(textOf(...rows, row("c", 60_000, CPU_BOUND))).toMatch(
      /a \(uncalibrated\) wins[^]*c gives 60K IOPS: a core in the host is saturated, unlike on b/,
    );
  });

  it("is not said to lead from below a row that is behind", () => {
    const text = textOf(row("a", 200_000), row("b", 130_000), row("c", 100_000, UNCALIBRATED));
    expect(text).toContain("a and c cannot be ranked");
  });

  it("wins no point of a sweep on its costs", () => {
    const at = (iodepth) => [
      row("a", 1000 * iodepth, { point: { iodepth } }),
      row("b", 2000 * iodepth, { point: { iodepth }, ...UNCALIBRATED }),
    ];
    expect(textOf(...at(8), ...at(16))).toMatch(/At every point: .*assumed for b, not measured/);
  });
});

describe("a row that has not settled", () => {
  const rows = [row("a", 100_000, { ...UNSETTLED, ...LINK_BOUND }), row("b", 300_000)];

  it.each(PROSE)("is in the headline, and nothing is ranked, in %o", (format) => {
    const text = format(modelled(rows));
    expect(text).toMatch(/Not settled: .* ran out on a, .*Modelled, not measured/);
    expect(text).toContain("So far on a, a link is full.");
    expect(text).not.toMatch(/wins|Behind|too close/);
  });

  it("spoils only its own point of a sweep", () => {
    const at = (bs, rest) => [
      row("a", 1000, { point: { bs }, ...rest }),
      row("b", 3000, { point: { bs } }),
    ];
    const text = textOf(...at("4k"), ...at("1m", UNSETTLED));
    expect(text).toContain("With 4 KiB blocks: b wins.\n  With 1 MiB blocks: a did not settle");
    expect(text).toContain("the IOPS hardly change on b.");
  });

  it("is not one that --ios or the job's own end stopped", () =>
    expect(textOf(row("a", 1000, { steady: false, endedBy: "ios" }), rows[1])).toContain("b wins"));
});

describe("a reason", () => {
  it("is never that a row is slower where its latency is lower", () => {
    const shallow = serialRow("a", 80, 10);
    expect(textOf(shallow, row("b", 200_000))).toContain(
      "Behind is a at 11.1K IOPS: the I/Os in flight average 1, against 32 on b.",
    );
  });

  it("is not just a limit that the winner has too", () => {
    const wasteful = { ...LINK_BOUND, counters: { frames: 100, retransmits: 40 } };
    expect(textOf(row("a", 60_000, wasteful), row("b", 100_000, LINK_BOUND))).toContain(
      "a link is full, as on b, but 40% of the frames are repeats.",
    );
  });

  it("is not the drive, where the drive holds the rows to different figures", () => {
    const full = { bottleneck: "ssd", transportShare: 0 };
    expect(textOf(row("a", 100_000, full), row("b", 200_000, full))).not.toContain("hardly");
    expect(textOf(row("pcie", 800_000, full), row("a", 1e5, full), row("b", 1e5, full))).toContain(
      "The drive limits every fabric",
    );
  });
});

describe("the facts beside the ranking", () => {
  it("say that a link is full, and that some I/Os stall", () => {
    const stalls = { ios: 37, typicalUs: 204_000 };
    const text = textOf(row("tcp", 94_000, { ...LINK_BOUND, stalls }));
    expect(text).toContain("at which a link is full.");
    expect(text).toContain("On tcp, some I/Os stall for 204 ms: 37 of 94,000 waited for a timeout");
  });

  it("count no stall of the warm-up among the measured I/Os", () => {
    const text = textOf(
      row("a", 1000, { stalls: { ios: 28, typicalUs: 204_000, inWarmUp: true } }),
    );
    expect(text).toContain("some I/Os stall for 204 ms as the job starts: 28 waited");
    expect(text).not.toContain("stalled I/Os");
  });

  it("say that the offered load is not met, and never let that win on latency", () => {
    const offered = { offeredIops: 50_000 };
    const text = textOf(
      serialRow("short", 80, 10, { ...offered, fallsBehind: true }),
      row("deep", 50_000, { ...offered, bottleneck: "link" }),
    );
    expect(text).toContain("deep wins, with 50K IOPS");
    expect(text).toContain("The offered load of 50K IOPS is not met: short carries 22% of it.");
  });

  it("rank a job that flushes by its commits", () => {
    const flushing = (label, ownUs, mean) =>
      serialRow(label, 880, ownUs, {
        read: { iops: 0 },
        commitLatencyUs: { mean, p50: mean, p99: mean, p999: mean },
      });
    const text = textOf(flushing("a", 10, 2600), flushing("b", 30, 1800));
    expect(text).toContain("b wins, with a mean commit of 1.8 ms.");
    expect(text).toContain("its flushes take longer.");
  });

  it("show an interval in the table only where it is wide, and in the CSV always", () => {
    expect(textOf(row("a", 2000, around(2000, 0.25)))).toContain("1.50K to 2.50K");
    const narrow = modelled([row("a", 2000, around(2000, 0.01))]);
    expect(inFull(narrow)).not.toContain("other seeds");
    const [keys, cells] = formatComparisonCsv(narrow)
      .split("\n")
      .map((line) => line.split(","));
    expect(cells[keys.indexOf("interval.iops.low")]).toBe("1980");
    expect(cells[keys.indexOf("interval.iops.high")]).toBe("2020");
  });

  it.each([...PROSE, formatComparisonCsv])("name what is extrapolated, in %o", (format) => {
    const beyond = { evidence: "extrapolated", extrapolatedIn: ["writes", "distance"] };
    expect(format(modelled([row("a", 1000, beyond)]))).toMatch(/extrapolated.*writes,? distance/s);
    expect(format(modelled([row("a", 1000)]))).not.toMatch(/extrapolated/i);
  });

  it("place each candidate's failed I/Os at its own points", () => {
    const at = (bs, label, errors) => row(label, 1000, { point: { bs }, errors });
    expect(
      textOf(at("4k", "a", 1), at("4k", "b", 0), at("8k", "a", 0), at("8k", "b", 1)),
    ).toContain("I/Os failed on a with 4 KiB blocks, and b with 8 KiB blocks.");
  });

  it.each([
    [1000, {}, "the IOPS hold on a"],
    [1500, {}, "the IOPS rise to 150% on a"],
    [500, { steady: false }, "the IOPS fall to 50% (not steady) on a"],
  ])("say what a failure leaves of 1,000 IOPS: %i", (iops, rest, clause) => {
    const stage = (event, figures) => ({
      ...row("a", 1000),
      ...{ event, stallSeconds: 1, recoverySeconds: 1, ...figures },
    });
    const stages = [stage("start"), stage("fail isl", { iops, ...rest })];
    expect(textOf(row("a", 1000, { stages }))).toContain(clause);
  });
});

describe("a budget's verdict", () => {
  const textAt = (p99, ...rows) => inFull(modelled(rows, { budgetUs: { p99 } }));

  it("is of the commit, and says so", () => {
    const commitLatencyUs = { mean: 1640, p50: 1640, p99: 1645, p999: 1650 };
    const text = textAt(1000, judged(serialRow("tcp", 800, 23, { commitLatencyUs }), false, 0));
    expect(text).toContain("is met by no candidate.\n");
    expect(text).toContain("the budget judges its commits, whose p99 is 1.65 ms on tcp.");
    expect(text).toMatch(
      /commit .*\n.* p99 +p99 +as given.*\n.*\n.*\n +tcp +823 us +1\.65 ms +misses/,
    );
  });

  it.each([
    [1000, {}, "is met by a.\n"],
    [915, {}, "For a that is too close to call, given the model's error."],
    [930, {}, "is met by a.\n"],
    [930, UNCALIBRATED, "For a that rests on costs that are assumed for a, not measured."],
    [1000, UNCALIBRATED, "is met by a.\n"],
    [1000, { tooFewSamples: ["p99"] }, "For a that rests on too few I/Os"],
  ])("of %i us on 880 us and the transport's 30, given %j", (p99, rest, sentence) =>
    expect(textAt(p99, judged(serialRow("a", 880, 30, rest), true, 5000))).toContain(sentence),
  );

  it("ranks the most IOPS by what limits them, and not the job as given", () => {
    const textWith = (share) =>
      textAt(
        1000,
        judged(serialRow("a", 80, 12), true, 300_000, share),
        judged(serialRow("b", 80, 12, UNCALIBRATED), true, 500_000, share),
      );
    expect(textWith(1)).toMatch(/In that, .*assumed for b/);
    expect(textWith(0)).toMatch(/is 500K IOPS on b and 300K IOPS on a\.\n(?! {2}In that)/);
  });

  it.each([
    [900, /not known for a, where a load/, /at least 300K/],
    [1100, /is 500K IOPS on b and 300K IOPS on a/, /meets +300K/],
  ])("ranks the most IOPS only if an unjudged load missed: p99 %i us", (p99, sentence, cell) => {
    const a = judged(serialRow("a", 80, 12), true, 300_000);
    const latencyUs = { ...a.latencyUs, p99 };
    a.loads.push({ iodepth: 128, iops: 600_000, latencyUs, met: false, unjudged: true });
    const text = textAt(1000, a, judged(serialRow("b", 80, 12), true, 500_000));
    expect(text).toMatch(sentence);
    expect(text).toMatch(cell);
  });

  it("leaves out a row that has not settled, and then ranks nothing", () => {
    const text = textAt(
      1000,
      judged(serialRow("a", 80, 12, UNSETTLED), true, 300_000),
      judged(serialRow("b", 80, 12), true, 100_000),
    );
    expect(text).toContain(
      "is met by b.\n  The budget cannot be judged on a, which did not settle.",
    );
    expect(text).not.toContain("The most that stays");
    expect(text).toMatch(/ not settled\n/);
  });

  it.each([
    [{}, true],
    [UNSETTLED, false],
    [{ commits: 0, endedBy: "ios" }, false],
    [{ commits: 0, endedBy: "job" }, true],
  ])("lets a row within the limits pass the gate, given %j: %s", (rest, passes) =>
    expect(report.meetsBudget(judged(serialRow("a", 80, 12, rest), true, 1))).toBe(passes),
  );

  it("names the I/Os' figure where that, and not the commits', misses", () => {
    const commitLatencyUs = { mean: 55, p50: 55, p99: 60, p999: 70 };
    const text = textAt(80, judged(serialRow("a", 150, 13, { commitLatencyUs }), false, 0));
    expect(text).toContain(
      "On a the commits are within the budget, but the I/Os miss it, with a p99 of 163 us.",
    );
    expect(text).not.toContain("judges its commits");
  });

  it("marks a percentile of too few commits, and doubts it", () => {
    const commitLatencyUs = { mean: 155, p50: 155, p99: 160, p999: 170 };
    const few = serialRow("a", 80, 12, { commitLatencyUs, commits: 30, tooFewCommits: ["p99"] });
    expect(textAt(1000, judged(few, true, 5000))).toMatch(
      /~160 us[^]*rests on too few[^]*p99 is ~160 us/,
    );
  });
});
