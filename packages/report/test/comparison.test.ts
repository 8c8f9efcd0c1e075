import { scenarioOf } from "@nvmeof/simulator";
import { formatComparisonHtml } from "@nvmeof/report/page";
import { describe, expect, it } from "vitest";
import {
  formatComparison,
  formatComparisonCsv,
  formatComparisonMarkdown,
} from "../dist/comparison/index.js";
import { inFull, modelled, row, textOf, UNCALIBRATED } from "./made-up-rows.js";

describe("the sentences", () => {
  it("name the winner, why the others lose, the cost against local, and what it needs", () => {
    const text = textOf(
      row("pcie", 400_000),
      row("a", 200_000),
      row("b", 320_000),
      row("c", 100_000, { bottleneck: "credits", findings: { creditsToFillLink: 1700 } }),
    );
    expect(text).toContain("b wins, with 320K IOPS.");
    expect(text).toContain("Behind is a at 200K IOPS: an I/O spends 60 us more in the host.");
    expect(text).toMatch(/ {2}c gives 100K IOPS: .*credits, of which 1,700 would fill the link/);
    expect(text).toContain("Against pcie, b adds 20 us and gives 80% of the IOPS.");
    expect(text).toContain("b needs b cables.");
  });

  it.each([
    [113_000, {}, /too close to call.*within the model's uncertainty of 14%/],
    [115_000, {}, /b wins/],
    [115_000, UNCALIBRATED, /rests on costs that are assumed for b/],
    [125_000, UNCALIBRATED, /b \(uncalibrated\) wins/],
  ])("judge a stored %i IOPS against 100,000 as a whole, given %j", (iops, rest, sentence) => {
    const stored = { transportShare: undefined, errorOfItsPart: undefined };
    const rows = [row("a", 100_000, stored), row("b", iops, { ...stored, ...rest })];
    expect(textOf(...rows)).toMatch(sentence);
  });

  it("rank by latency when each of several hosts has one I/O in flight", () => {
    const scenario = scenarioOf([{ key: "host.count", text: "32" }]);
    const rows = (rest) => [row("a", 200_000, rest), row("b", 320_000, rest)];
    const latency = "b wins, with a mean latency of 100 us.";
    expect(inFull(modelled(rows(), { scenario }))).toContain(latency);
    expect(textOf(...rows({ set: { "host.count": "32" } }))).toContain(latency);
  });

  it("give the speed of each kind of link that took part", () => {
    expect(textOf(row("tcp", 1000), row("fc", 2000))).toContain("100G Ethernet, 64GFC, 1 switch");
    expect(textOf(row("ib", 1000))).toContain("100G InfiniBand, 1 switch");
  });

  it("name the runs that a poor fit misses", () => {
    const run = (job, error) => ({ job, direction: "read", iops: { measured: 1, error } });
    const baseline = { runs: [run("near", 0.02), run("far", -0.4)], worstError: 0.4, outside: [] };
    expect(inFull(modelled([row("a", 1000)], { baseline }))).toContain(
      "within 40%. That is a poor fit, as for far: check",
    );
  });

  it("say that host-cpu may mean only one core", () => {
    expect(textOf(row("a", 1000, { bottleneck: "host-cpu" }))).toContain("raise numjobs");
    expect(textOf(row("a", 1000))).not.toContain("numjobs");
  });

  it("say that the transport hardly matters only if the drive limits them all", () => {
    const full = { bottleneck: "ssd" };
    const rows = [row("pcie", 300_000, full), row("a", 299_000, full)];
    expect(textOf(...rows, row("b", 298_000, full))).toMatch(/every row.*hardly matters here/);
    expect(textOf(...rows, row("b", 100_000, { bottleneck: "link" }))).not.toMatch(/hardly/);
    expect(textOf(rows[0])).toContain("pcie gives 300K IOPS, at which the drive is the limit.");
  });

  it("rank jobs with a rate limit by latency", () => {
    const paced = (label, mean) =>
      row(label, 50_000, { bottleneck: "rate", latencyUs: { mean, p50: 1, p99: 1, p999: 1 } });
    expect(textOf(paced("a", 130), paced("b", 90))).toContain(
      "b wins, with a mean latency of 90 us.",
    );
  });

  it("follow the lead through a sweep, and never give it to a row that collapsed", () => {
    const at = (loss) => ({ point: { "path.loss": loss } });
    const text = textOf(
      ...[row("a", 300_000, at(0)), row("b", 200_000, at(0))],
      ...[row("a", 0, { ...at(0.1), collapse: "stuck" }), row("b", 50_000, at(0.1))],
    );
    expect(text).toContain("At 0% loss: a wins.\n  At 10% loss: b wins.");
    expect(text).toContain("a completes no I/O at 10% loss: stuck.");
    expect(text).toMatch(/ a +0 +no progress/);
  });
});

const FORMATS = Object.entries({
  formatComparison,
  inFull,
  formatComparisonCsv,
  formatComparisonHtml,
  formatComparisonMarkdown,
});

describe.each(FORMATS)("%s", (_, format) => {
  it("says modelled, and marks only the uncalibrated", () => {
    expect(format(modelled([row("a", 1000)]))).toMatch(/modelled/i);
    expect(format(modelled([row("a", 1000)]))).not.toMatch(/uncalibrated/i);
    expect(format(modelled([row("a", 1000, UNCALIBRATED)]))).toMatch(/uncalibrated/);
  });

  it("says measured, and what was only emulated", () => {
    const { label, transport, job, point, ios, errors, read, write } = row("fc", 9);
    const results = [
      { label, transport, job, point, ios, errors, ...read, read, write, emulated: true },
    ];
    expect(format({ schema: 1, mode: "measured", results })).toMatch(
      /measured[^]*emulat|emulat[^]*measured/i,
    );
  });

  it("has no figure that is not a number, even with nothing to show", () => {
    for (const results of [[], [row("a", 0, { collapse: "stuck" }), row("b", 1)]])
      expect(format(modelled(results))).not.toMatch(/NaN|Infinity|∞|undefined/);
  });
});

describe("a name stays text", () => {
  const name = '=1+1,"<img src=x>"|[a](b)\n\x1b[2J';
  const named = row(name, 1000, { job: name, point: { [name]: name }, set: { a: name } });
  const comparison = modelled([named], { command: `nvmeof compare '${name}'` });

  it("in CSV", () => {
    const lines = formatComparisonCsv(comparison).trimEnd().split("\n");
    expect(lines).toHaveLength(2);
    expect(lines[1]).toContain(`modelled,"'=1+1,""<img src=x>""|[a](b)??[2J",`);
  });

  it("in Markdown", () => {
    const markdown = formatComparisonMarkdown(comparison);
    expect(markdown).toContain('| =1+1,"&lt;img src=x&gt;"\\|\\[a\\](b)??\\[2J |');
    expect(markdown).not.toMatch(/<|[^\\]\[/);
  });

  it("in HTML", () => expect(formatComparisonHtml(comparison)).not.toMatch(/<img|,"/));

  it("on a terminal", () => expect(formatComparison(comparison)).not.toContain("\x1b"));
});
