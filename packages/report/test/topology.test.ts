import { readFileSync } from "node:fs";
import { compare, PRESET_NAMES, presetOf } from "@nvmeof/experiment";
import { readSettings } from "@nvmeof/config/settings";
import { eventsOf, scenarioOf, topologyOf } from "@nvmeof/simulator";
import { DOMParser } from "linkedom";
import { describe, expect, test } from "vitest";
import { topologyMarkup } from "../dist/topology/index.js";
import { modelled, row } from "./made-up-rows.js";

const settingsOf = (pairs: string) =>
  (pairs.match(/\S+/g) ?? []).map((pair) => ({
    key: pair.split("=")[0],
    text: pair.split("=")[1],
  }));

const limited = (label, bottleneck, bottleneckAt, rest = {}) =>
  row(label, 1000, { bottleneck, bottleneckAt, ...rest });

function read(comparison, options) {
  const { source } = topologyMarkup(comparison, options);
  const page = new DOMParser().parseFromString(`<html><body>${source}</body></html>`, "text/html");
  const all = (selector, within = page) => [...within.querySelectorAll(selector)];
  const texts = (selector, within = page) => all(selector, within).map((each) => each.textContent);
  const offered = (selector) => all(selector).map((each) => each.getAttribute("data-part"));
  return {
    ...{ source, all, texts },
    names: texts(".shape .name"),
    table: all(".line").map((line) => texts("text", line).join(" | ")),
    caption: texts("figcaption p"),
    parts: offered("[data-part]"),
    pressed: offered('[aria-pressed="true"]'),
    /** Each badge, after the names of the parts that it is on. */
    badges: all(".shape").flatMap((shape) =>
      texts(".badge", shape).map((badge) => `${texts("title", shape)[0].split(":")[0]}: ${badge}`),
    ),
  };
}

const draw = (pairs, results = [], rest = {}) =>
  read(modelled(results, { scenario: scenarioOf(settingsOf(pairs)), ...rest }), {
    interactive: true,
  });

const TWO_FABRICS = "path.fabrics=2 host.ports=2 target.ports=4 target.controllers=2";
const LARGEST = `${TWO_FABRICS} host.count=1024 path.spines=64 target.count=64 mirror.metres=1`;

describe("what is drawn", () => {
  test("like parts are folded, under the simulator's names, rates and lengths", () => {
    const { names, table, texts } = draw(
      "host.count=64 path.spines=4 path.hostsPerLeaf=16 path.oversubscription=2 path.metres=2015 target.count=2 ssd.count=12",
      [row("tcp", 1), row("fc", 1)],
    );
    expect(names).toEqual([
      "64 hosts",
      "4 leaves",
      "4 spines",
      "1 leaf",
      "controller",
      "12 drives",
    ]);
    expect(table).toEqual([
      "Links | 64 | 16 | 4 | 2",
      "Length | 5 m | 5 m | 2 km | 5 m",
      "Ethernet | 100 Gb/s | 200 Gb/s | 100 Gb/s | 100 Gb/s",
      "Fibre Channel | 64GFC | 2 × 64GFC | 64GFC | 64GFC",
    ]);
    expect(texts(".length")).toEqual(["2 km"]);
    expect(texts("title")).toContainEqual(expect.stringMatching(/^spine-1 to spine-4: 4 spines/));
  });

  test("the largest network has few shapes and few buttons", () => {
    const { all, names, parts } = draw(LARGEST);
    expect(names).toEqual(expect.arrayContaining(["1,024 hosts", "64 spines", "mirror"]));
    expect(all(".shape").length).toBeLessThan(30);
    expect(parts.length).toBeLessThan(25);
  });

  test("hosts outside the groups are there only if a job is left for them", () => {
    const hostsFor = (...names) =>
      draw("host.count=3 groups.db.jobs=log", [], {
        jobs: names.map((name) => ({ name })),
      }).texts(".hosts .name");
    expect(hostsFor("log")).toEqual(["db"]);
    expect(hostsFor("log", "scan")).toEqual(["3 hosts", "db"]);
  });

  test("a released result, whose scenario lacks newer keys", () => {
    const file = new URL(
      "../../../test/fixtures/released/8edf394/comparison.json",
      import.meta.url,
    );
    const { names, table, parts } = read(JSON.parse(readFileSync(file, "utf8")));
    expect(names).toEqual(["1 host", "switch-1", "switch-2", "controller", "4 drives"]);
    expect(table).toContain("Length | 5 m | 50 km | 5 m");
    expect(parts).toEqual([]);
  });

  test("a scenario that cannot be built is said to be so", () => {
    const scenario = { ...scenarioOf([]), events: [{ fail: "<b>" }] };
    const { texts, all } = read(modelled([], { scenario }));
    expect(texts("p")).toEqual([expect.stringMatching(/^The network cannot be drawn: .*"<b>"/)]);
    expect(all("b, svg")).toEqual([]);
  });

  test("users' names stay text, and a long one is whole on hover", () => {
    const [group, label] = ["W".repeat(64), '<script>"&'];
    const { all, names, texts, caption } = draw(`groups.${group}.count=2`, [
      limited(label, "link", "target-1-port-1", { transport: "tcp" }),
    ]);
    expect(all("script")).toEqual([]);
    expect(caption[0]).toContain(label);
    expect(names[0]).toMatch(/^W{2,6}…W{2,6}$/);
    expect(texts("title")[0]).toContain(`${group}-1 and ${group}-2`);
  });

  test("the one SVG has its own namespace, style and caption", () => {
    const { all, texts } = draw("", [limited("tcp", "link", "host-1-port-1")]);
    const svgs = all('figure.chart.topology[data-name="network"] svg');
    expect(svgs.map((svg) => svg.getAttribute("xmlns"))).toEqual(["http://www.w3.org/2000/svg"]);
    expect(texts("svg style")[0]).toContain("var(--warning, #");
    expect(texts("svg text")).toContain("The link host-1-port-1 is full for tcp.");
  });
});

describe("limits", () => {
  test("each is marked on its own part, for its own transports", () => {
    const { badges, table, caption } = draw("path.switches=2 host.count=4 mirror.gbps=25", [
      limited("tcp", "host-cpu", "host-3"),
      limited("roce", "link", "isl"),
      limited("ib", "link", "isl"),
      limited("iwarp", "link", "mirror"),
      limited("fc", "ssd", "target-1", { utilisation: { link: 0.4 } }),
      limited("pcie", "ssd", "host-1"),
    ]);
    expect(badges).toEqual([
      "host-1 to host-4: limit",
      "isl: full",
      "1 drive in target-1: limit",
      "mirror: full",
    ]);
    expect(table.at(-1)).toBe("Full for | roce, ib");
    expect(caption.slice(0, 4)).toEqual([
      "full The link isl is full for roce and ib.",
      "full The link mirror is full for iwarp.",
      "limit A core of host-3 is saturated for tcp.",
      "limit The drives of target-1 are the limit for fc.",
    ]);
  });

  test("one that holds in only some jobs, points or stages says which", () => {
    const full = (label, rest) => limited(label, "link", "target-1-port-1", rest);
    const after = { event: "fail host-1", bottleneck: "link", bottleneckAt: "target-1-port-1" };
    const { caption } = draw("host.count=2 events.1.fail=host-1", [
      ...[full("tcp", { job: "scan" }), row("tcp", 1, { job: "log" })],
      ...[full("fc", { point: { iodepth: 8 } }), row("fc", 1, { point: { iodepth: 1 } })],
      row("ib", 1, { stages: [{ event: "start" }, after] }),
    ]);
    expect(caption[0]).toContain(
      'for tcp (in scan), and for fc (at depth 8), and for ib (after "fail host-1").',
    );
  });

  test("no link is marked unless the result names one", () => {
    const { badges, caption } = draw("", [
      limited("roce", "link", undefined),
      limited("tcp", "credits", undefined, { utilisation: { link: 0.4 } }),
    ]);
    expect(badges).toEqual([]);
    expect(caption[0]).toBe("full A link is full for roce.");
    expect(caption[1]).toBe("For tcp, no link is more than 40% busy.");
  });
});

describe("candidates and sweeps that change the network", () => {
  const slow = row("slow", 1, { transport: "tcp", set: { "ethernet.gbps": 25 } });

  test("each candidate has its own rates, and the target's follow them unless given", async () => {
    expect(draw("", [slow, row("roce", 1)]).table.slice(2)).toEqual([
      "Ethernet: slow | 25 Gb/s | 25 Gb/s",
      "Ethernet: roce | 100 Gb/s | 100 Gb/s",
    ]);
    const given = await compare({
      ...{ jobs: [{ rw: "randread" }], ios: 20, threads: 1, set: { "ethernet.targetGbps": 100 } },
      candidates: [{ label: "slow", transport: "tcp", set: slow.set }],
    });
    expect(read(given).table.at(-1)).toBe("Ethernet | 25 Gb/s | 100 Gb/s");
  });

  test("a swept length is a range", () => {
    const rows = [1005, 9005, 80_005].map((each) =>
      row("tcp", 1, { point: { "path.metres": each } }),
    );
    const { table, caption } = draw("", rows);
    expect(table).toContain("Length | 5 m | 1 to 80 km");
    expect(caption).toContainEqual(expect.stringContaining("between results (distance)"));
  });

  test("of different shapes, the largest is drawn, with only its marks and names that all have", () => {
    const { names, badges, caption, parts } = draw("", [
      limited("tcp", "ssd", "target-1", { point: { "host.count": 1 } }),
      limited("tcp", "link", "host-8-port-1", { point: { "host.count": 8 } }),
    ]);
    expect(names[0]).toBe("8 hosts");
    expect(badges).toEqual(["host-1-port-1 to host-8-port-1: full"]);
    expect(caption).toContainEqual(expect.stringContaining("This one is for hosts 8"));
    expect(parts[0]).toBe("host-1-port-1");
  });
});

describe("failures", () => {
  test("a failed part says so in words, and is pressed until it is restored", () => {
    const events = "events.1.fail=fabric-b events.2.restore=fabric-b events.3.fail=controller-b";
    const { badges, pressed, parts, caption } = draw(`${TWO_FABRICS} ${events}`);
    expect(caption[0]).toContain(
      "fabric-b fails, then fabric-b is restored, then controller-b fails",
    );
    expect(badges).toEqual(["fabric-b: × restored", "target-1-controller-b: × failed"]);
    expect(pressed).toEqual(["controller-b"]);
    expect(parts).toContain("switch-b1");
  });

  test("a failed fabric is one button, and cuts off its switch and its links", () => {
    const { pressed, parts, all } = draw(`${TWO_FABRICS} events.1.fail=fabric-b`);
    expect(pressed).toEqual(["fabric-b"]);
    expect(parts).not.toContain("switch-b1");
    expect(all(".switch.is-cut-off")).toHaveLength(1);
    expect(all(".strands.is-cut-off")).toHaveLength(3);
  });

  test("a stack offers its failed member, or else its full one, or else its first", () => {
    const { parts, badges } = draw("host.count=4 path.spines=4 events.1.fail=spine-3", [
      limited("tcp", "link", "leaf-1-spine-2"),
    ]);
    expect(parts.slice(0, 4)).toEqual(["host-1-port-1", "leaf-1", "leaf-1-spine-2", "spine-3"]);
    expect(badges).toContain("spine-1 to spine-4: × 1 failed");
  });

  const presets = PRESET_NAMES.map((name) => [
    name,
    readSettings(name, new TextEncoder().encode(presetOf(name).text)),
  ]);
  const oddShapes = [
    "path.switches=0 host.count=2 target.ports=2",
    `path.switches=0 ${TWO_FABRICS}`,
    "path.switches=1 mirror.metres=80000",
    "path.switches=5 events.1.fail=switch-1-switch-2",
    "path.switches=16 path.fabrics=2",
    "path.spines=2 path.fabrics=2",
    `path.spines=3 host.count=40 target.count=3 ${TWO_FABRICS} events.1.fail=target-2`,
    "target.count=4 host.count=2 events.1.fail=hosts",
    `${TWO_FABRICS} ${[..."abcdefg"].map((name) => `groups.${name}.count=2`).join(" ")}`,
  ].map((pairs) => [pairs, settingsOf(pairs)]);

  test.each([...presets, ...oddShapes])("every button names what can fail: %s", (_, settings) => {
    const scenario = scenarioOf(settings);
    const { parts, pressed, all } = read(modelled([], { scenario }), { interactive: true });
    const jobs = Object.values(scenario.groups ?? {}).flatMap((group) => group.jobs ?? []);
    const topology = topologyOf(scenario, jobs);
    expect(parts.length).toBeGreaterThan(1);
    expect(new Set(parts).size).toBe(parts.length);
    expect(all('[data-part][role="button"][tabindex="0"][aria-label]')).toHaveLength(parts.length);
    for (const fail of parts) {
      // What is pressed has failed already, and so can fail only in place of the scenario's events.
      const before = pressed.includes(fail) ? [] : (scenario.events ?? []);
      const events = eventsOf({ ...scenario, events: [...before, { fail }] }, topology);
      expect(events.at(-1).text).toBe(`fail ${fail}`);
    }
  });
});
