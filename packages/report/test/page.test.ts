import { DOMParser, parseHTML } from "linkedom";
import { describe, expect, it } from "vitest";
import * as page from "../dist/page/index.js";
import { modelled, row, UNCALIBRATED, UNSETTLED } from "./made-up-rows.js";

const documentOf = (source) => parseHTML(`<html><body>${source}</body></html>`).document;
const all = (parent, selector) => [...parent.querySelectorAll(selector)];
const textsOf = (parent, selector = "text") =>
  all(parent, selector).map((each) => each.textContent);
const tipsOf = (chart) => textsOf(chart, "title");

/** By name. */
function chartsOf(results, rest = {}, options = {}) {
  const { source } = page.chartsMarkup(modelled(results, rest), options);
  const figures = all(documentOf(source), "figure.chart");
  return Object.fromEntries(figures.map((each) => [each.getAttribute("data-name"), each]));
}

/** The rectangles that have a colour of their own. A legend's have their group's. */
const barsOf = (chart) => all(chart, "rect[stroke]");
const lengthsOf = (chart) => barsOf(chart).map((bar) => Number(bar.getAttribute("width")));
const lookOf = (bar) =>
  ["fill-opacity", "stroke-dasharray"].map((name) => bar.parentNode.getAttribute(name)).join();

const at = (point, label, iops, rest) => row(label, iops, { point, ...rest });
const latencyOf = (mean) => ({ mean, p50: mean, p99: 2 * mean, p999: 3 * mean });
const side = (iops, mean) => ({ iops, bytesPerSecond: iops * 4096, latencyUs: latencyOf(mean) });
const load = (iodepth, iops, mean, met) => ({ iodepth, iops, latencyUs: latencyOf(mean), met });
const PAIR = [row("a", 100_000), row("b", 200_000)];

describe("the page", () => {
  it("goes from the answer to the network, the charts, the figures and the scenario", () => {
    const document = documentOf(page.formatComparisonHtml(modelled(PAIR)));
    expect(textsOf(document, "h2")).toEqual([
      ...["Recommendation", "The network", "The results", "The figures modelled"],
      ...["The findings", "The scenario"],
    ]);
    expect(document.querySelector(".lead").textContent).toBe("Choose b.");
    expect(textsOf(document, ".answer dt")).toEqual(["Confidence", "Workload", "Basis"]);
  });

  it("is the same whatever was drawn before it, and needs no script or other file", () => {
    const comparison = modelled([
      row("a", 1000, { interval: { iops: [900, 1100], meanUs: [3e4, 4e4] } }),
    ]);
    const first = page.formatComparisonHtml(comparison);
    expect(page.formatComparisonHtml(comparison)).toBe(first);
    expect(first).not.toMatch(/<script|href=|src=|@import/);
  });

  it.each(["answer", "network", "charts", "figures", "findings"])(
    "has its %s with no result, or none that completed an I/O",
    (part) => {
      const stuck = row("a", 0, { collapse: "stuck" });
      for (const results of [[], [stuck]]) {
        const { source } = page[`${part}Markup`](modelled(results), { labels: ["a", "b"] });
        expect(source).toMatch(/^<(section|div) /);
        expect(source).not.toMatch(/NaN|Infinity|undefined/);
      }
    },
  );
});

describe("a job's charts", () => {
  it("are throughput, latency, time and CPU, with the figures written and on hover", () => {
    const interval = { iops: [90_000, 110_000], meanUs: [300, 340] };
    const charts = chartsOf([row("a", 100_000, { interval }), row("b", 4000)]);
    expect(Object.keys(charts)).toEqual([
      "throughput",
      "latency",
      "where-the-time-goes",
      "cpu-cost",
    ]);
    expect(textsOf(charts.latency)).toEqual(
      expect.arrayContaining(["320 us", "8.00 ms", "10 ms", "95% interval"]),
    );
    expect(tipsOf(charts.throughput)[0]).toBe(
      "a: IOPS 100K (90K to 110K), throughput 410 MB/s (369 MB/s to 451 MB/s). Calibrated.",
    );
    // Each I/O takes 10 us of CPU.
    expect(tipsOf(charts["cpu-cost"])[0]).toContain("cores 1.00");
  });

  it("show reads, writes and commits apart, all on one scale", () => {
    const parts = {
      read: side(70_000, 393),
      write: side(30_000, 113),
      commitLatencyUs: latencyOf(800),
    };
    const charts = chartsOf([row("a", 100_000, parts)]);
    const pixelsPerUs = Object.entries({
      latency: 320,
      "read-latency": 393,
      "write-latency": 113,
      "commit-latency": 800,
    }).map(([name, us]) => lengthsOf(charts[name])[0] / us);
    for (const each of pixelsPerUs) expect(each).toBeCloseTo(pixelsPerUs[0], 3);
    expect(pixelsPerUs[0]).toBeGreaterThan(0.05);
  });

  it("give each standing a look and a key that need no colour", () => {
    const rests = [{}, { evidence: "extrapolated" }, UNCALIBRATED, UNSETTLED];
    const { throughput } = chartsOf(rests.map((rest, index) => row(`t${index}`, 1000, rest)));
    expect(new Set(barsOf(throughput).map(lookOf)).size).toBe(4);
    expect(textsOf(throughput).slice(-4)).toEqual([
      "calibrated",
      "extrapolated",
      "uncalibrated",
      "* not settled",
    ]);
    expect(textsOf(throughput)).toContain("*1.00K");
  });

  it("keep the bars readable beside a tail that is far out, and say so", () => {
    const { latency } = chartsOf([
      row("a", 100_000, { latencyUs: { ...latencyOf(320), p99: 2e5 } }),
    ]);
    expect(lengthsOf(latency)[0]).toBeGreaterThan(100);
    expect(textsOf(latency)).toEqual(expect.arrayContaining(["200 ms", "p99, off the scale"]));
  });

  it("cut off a local drive that would flatten the fabrics", () => {
    const { throughput } = chartsOf([row("pcie", 9e6), ...PAIR]);
    const [local, a, b] = lengthsOf(throughput);
    expect(b / a).toBeCloseTo(2, 1);
    expect(b).toBeGreaterThan(local / 2);
    expect(textsOf(throughput)).toEqual(expect.arrayContaining(["9.00M", "off the scale"]));
  });

  it("cut off a latency that would flatten two others, but not one alone", () => {
    const charts = chartsOf([row("slow", 100), ...PAIR]);
    const [slow, a, b] = lengthsOf(charts.latency);
    expect(a / b).toBeCloseTo(2, 1);
    expect(a).toBeGreaterThan(slow / 4);
    for (const chart of [charts.latency, charts["where-the-time-goes"]])
      expect(textsOf(chart)).toEqual(expect.arrayContaining(["320 ms", "off the scale"]));
    expect(textsOf(charts.latency)).not.toContain("p99, off the scale");
    expect(textsOf(chartsOf([row("slow", 100), PAIR[0]]).latency)).not.toContain("off the scale");
  });

  it("end with what the names of their transports stand for", () => {
    const results = [row("pcie", 1), row("mine", 1, { transport: "ib" })];
    const terms = textsOf(documentOf(page.chartsMarkup(modelled(results)).source), "dt, dd");
    expect(terms.slice(0, 5)).toEqual([
      ...["pcie", "Local NVMe drives, no network."],
      ...["ib", "InfiniBand.", "IOPS"],
    ]);
  });

  it("say why a candidate has no bar", () => {
    const ruledOut = [{ label: "c", point: {}, reason: "routed" }];
    const { latency } = chartsOf([PAIR[0], row("b", 0)], { ruledOut }, { labels: [..."abcd"] });
    expect(tipsOf(latency).slice(1)).toEqual([
      "b: no I/O completed",
      "c: ruled out",
      "d: no result yet",
    ]);
    expect(barsOf(latency)).toHaveLength(1);
  });

  it("say that figures are measured, and which only emulate an adapter", () => {
    const measured = { ...row("fc", 1000), emulated: true };
    for (const key of ["evidence", "breakdownUs", "cpuUsPerIo"]) delete measured[key];
    const charts = chartsOf([measured], { mode: "measured" });
    expect(Object.keys(charts)).toEqual(["throughput", "latency"]);
    expect(charts.latency.textContent).toMatch(/Measured\..*adapter emulated in software/);
  });

  it("can each be saved as an SVG, in which names stay text", () => {
    const name = `</title></svg><img src=x>&${"W".repeat(200)}z`;
    const results = [1, 2, 3].map((depth) => at({ [name]: depth }, name, 1000 * depth));
    for (const chart of Object.values(chartsOf(results))) {
      const [svg, ...others] = all(chart, "svg, img, style");
      expect(others).toEqual([]);
      const saved = new DOMParser().parseFromString(svg.outerHTML, "image/svg+xml").documentElement;
      expect(saved.getAttribute("xmlns")).toBe("http://www.w3.org/2000/svg");
      expect(svg.outerHTML).not.toContain("var(");
      expect(tipsOf(chart)[0]).toContain(name);
      expect(textsOf(chart).some((text) => /^<\/title>.*….*Wz$/.test(text))).toBe(true);
    }
  });
});

describe("while results arrive", () => {
  it("a transport keeps its colour when another is left out", () => {
    const colourOf = (...labels) =>
      barsOf(chartsOf(labels.map((label) => row(label, 1000))).latency)
        .at(-1)
        .getAttribute("stroke");
    expect(colourOf("fc")).toBe(colourOf("roce", "tcp", "fc"));
    expect(colourOf("fc")).not.toBe(colourOf("tcp"));
  });

  it("a candidate keeps its row and its colour", () => {
    const placeOf = (results) => {
      const bar = barsOf(chartsOf(results, {}, { labels: ["a", "b"] }).throughput).at(-1);
      return [bar.getAttribute("y"), bar.getAttribute("fill")];
    };
    expect(placeOf([PAIR[1]])).toEqual(placeOf(PAIR));
  });

  it("a pinned result is drawn on the same scale", () => {
    const pinned = modelled([row("a", 400_000, { job: "other" })]);
    const { throughput } = chartsOf([PAIR[0]], {}, { pinned });
    const [own, earlier] = lengthsOf(throughput);
    expect(earlier / own).toBeCloseTo(4, 1);
    expect(textsOf(throughput)).toEqual(expect.arrayContaining(["400K", "pinned result"]));
  });
});

describe("a budget", () => {
  const budgetUs = { p99: 2000 };
  const budget = { met: true, maxIops: 150_000 };

  it("is a line on the latency and on the load curve, beside the most IOPS within it", () => {
    const loads = [load(64, 160_000, 1500, false), load(32, 150_000, 400, true)];
    const charts = chartsOf([row("a", 100_000, { budget, loads })], { budgetUs });
    const curve = charts["p99-latency-as-the-load-rises"];
    expect(tipsOf(curve)).toEqual([
      "a at depth 32: 150K IOPS, p99 800 us; meets the budget.",
      "a at depth 64: 160K IOPS, p99 3 ms; misses the budget.",
    ]);
    expect(textsOf(curve)).toContain("p99 budget, 2 ms");
    expect(charts.latency.textContent).toContain("p99 budget, 2 ms");
    expect(textsOf(charts["most-iops-within-the-budget"])).toEqual(
      expect.arrayContaining(["150K", "meets"]),
    );
  });

  it("has no curve of one point, and claims nothing of a result that is in doubt", () => {
    const loads = [load(32, 150_000, 400, true)];
    const results = [
      row("near", 33_000, { budget, loads }),
      row("moving", 100_000, { budget, loads, ...UNSETTLED }),
    ];
    const charts = chartsOf(results, { budgetUs });
    expect(charts).not.toHaveProperty("p99-latency-as-the-load-rises");
    expect(textsOf(charts["most-iops-within-the-budget"])).toEqual(
      expect.arrayContaining(["meets?", "cannot be judged"]),
    );
  });
});

describe("a sweep", () => {
  it("of numbers is lines in plain units, with one scale for the other key's panels", () => {
    const results = [80_000, 10, 2000].flatMap((metres) =>
      [1, 32].map((iodepth) =>
        at({ "path.metres": metres, iodepth }, "a", (1e6 * iodepth) / (metres + 100)),
      ),
    );
    const charts = chartsOf(results);
    const ticksOf = (name) => textsOf(charts[name]).filter((text) => /^\d/.test(text));
    const ticks = ticksOf("mean-latency-by-distance-depth-1");
    expect(ticks.slice(-3)).toEqual(["10 m", "2 km", "80 km"]);
    expect(ticks).toEqual(expect.arrayContaining(["1 ms", "1 s"]));
    expect(ticksOf("p99-latency-by-distance-depth-32")).toEqual(ticks);
  });

  it("of the depth has a load curve, and rings a point that did not settle", () => {
    const results = [1, 8, 64].map((iodepth) =>
      at({ iodepth }, "a", 1000 * iodepth, iodepth === 64 ? UNSETTLED : {}),
    );
    const curve = chartsOf(results)["p99-latency-against-iops"];
    expect(tipsOf(curve)[2]).toMatch(/^a at depth 64: p99 1 ms, 64K IOPS\. Not settled/);
    // One round the point, and one in the legend.
    expect(all(curve, "g[stroke-dasharray] > circle")).toHaveLength(2);
  });

  it("of words is bars on one scale, and says if it leaves some out", () => {
    const results = [..."abcdefgh"].map((word, index) => at({ rw: word }, "a", 1000 * (index + 1)));
    const charts = chartsOf(results);
    const [first, last] = ["a", "h"].map(
      (word) => lengthsOf(charts[`throughput-pattern-${word}`])[0],
    );
    expect(last / first).toBeCloseTo(8, 1);
    expect(page.chartsMarkup(modelled(results)).source).toMatch(/show 5 of the sweep.*s 8 points/);
  });
});

describe("a failure", () => {
  const stage = (event, seconds, stallSeconds, iops) => ({
    ...{ event, seconds, stallSeconds, readStallSeconds: 0, recoverySeconds: stallSeconds },
    ...{ ...side(iops, 100), errors: 0, steady: true },
  });
  const stages = [stage("start", 0, 0, 200_000), stage("fail fabric-b", 0.05, 8, 100_000)];
  const rates = [
    [0, 200_000],
    [0.05, 0],
    [8.05, 9e6],
    [8.051, 100_000],
    [8.1, 100_000],
  ];
  const timeline = rates.map(([seconds, iops]) => ({ seconds, iops }));
  const charts = () => chartsOf([row("a", 200_000, { stages, timeline })]);

  it("comes first, as a timeline with its event marked, and the longest wait", () => {
    const [[name, chart], [, waits]] = Object.entries(charts());
    expect(name).toBe("iops-through-the-events");
    expect(textsOf(chart)).toEqual(expect.arrayContaining(["1", "fail fabric-b", "8 s"]));
    expect(tipsOf(chart)).toContain("a: fail fabric-b. I/O waits for up to 8 s; then 100K IOPS.");
    expect(textsOf(waits)).toEqual(expect.arrayContaining(["8.00 s", "50%"]));
  });

  it("is not flattened by the burst that ends its stall", () => {
    const chart = charts()["iops-through-the-events"];
    expect(textsOf(chart)).toContain("200K");
    expect(chart.textContent).toContain("cut off");
  });
});
