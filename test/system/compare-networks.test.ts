import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compare } from "nvmeof";
import { describe, expect, it } from "vitest";
import { inDetail, nvmeof, scratchFolder } from "../support/command-line.js";

const words = (text) => text.split(" ");

function saved(name, text) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, text);
  return path;
}

const JOBS = [
  { name: "log", rw: "write", filename: "log" },
  { name: "backup", rw: "read", bs: "128k", filename: "data", new_group: true },
];

const DESIGN = `
host: { ports: 2, iopolicy: queue-depth }
target: { controllers: 2, ports: 4 }
ssd: { profile: none }
mirror: { metres: 1, gbps: 200 }
path: { fabrics: 2, switches: 2, metres: 80000 }
groups:
  db: { count: 1, jobs: [log] }
  backup: { count: 2, jobs: [backup], cores: 16 }
links:
  isl: { credits: 1300 }
  isl-b: { gfc: 16, metres: 90000 }
events:
  - fail: fabric-b
  - restore: fabric-b
    at: 40s
`;

const layoutOf = (text, more = {}) =>
  compare({ scenario: saved("design.yaml", text), jobs: JOBS, dryRun: true, ...more });

describe("a dry run", () => {
  it("gives each host's paths, and each link's names, length and rate", async () => {
    const { hosts, controllers, links, events } = await layoutOf(DESIGN);
    expect(hosts.map(({ name, jobs }) => [name, jobs])).toEqual([
      ["db-1", ["log"]],
      ["backup-1", ["backup"]],
      ["backup-2", ["backup"]],
    ]);
    expect(hosts[2].paths.map(Object.values)).toEqual([
      ["backup-2-port-1", "target-1-controller-a", "non-optimized"],
      ["backup-2-port-1", "target-1-controller-b", "optimized"],
      ["backup-2-port-2", "target-1-controller-a", "non-optimized"],
      ["backup-2-port-2", "target-1-controller-b", "optimized"],
    ]);
    expect(controllers.map(({ cores, ports }) => [cores, ports.length])).toEqual([
      [4, 2],
      [4, 2],
    ]);
    const long = links.filter(({ aliases }) => aliases.includes("isl"));
    expect(long.map(({ name, metres, gbps }) => [name, metres, gbps.fc, gbps.ethernet])).toEqual([
      ["isl-a", 79_990, 108.8, 200],
      ["isl-b", 90_000, 13.6, 200],
    ]);
    expect(events).toEqual([
      "fail fabric-b, once the run has settled",
      "restore fabric-b, at 40 s",
    ]);
  });

  it("reads the same from the library's objects as from a file", async () => {
    const scenario = { groups: { db: { jobs: ["log"] } }, events: [{ fail: "db-1", at: "250ms" }] };
    const layout = await compare({ scenario, jobs: JOBS, dryRun: true });
    expect(layout).toEqual(await layoutOf(JSON.stringify(scenario)));
    expect([layout.hosts.map(({ name }) => name), layout.events]).toEqual([
      ["host-1", "db-1"],
      ["fail db-1, at 0.25 s"],
    ]);
  });

  it.each([
    ["virtualisation", 32, "isl-b"],
    ["checkpoints", 80, "leaf-5-spine-4"],
    ["database", 2, "mirror"],
  ])("prints the preset %s, with its own jobs", async (preset, hosts, link) => {
    const { status, stdout } = await nvmeof("compare", "--dry-run", "--scenario", preset);
    expect([status, stdout.match(/ to (target|\d)/g).length >= hosts]).toEqual([0, true]);
    expect(stdout).toContain(`│ ${link} `);
    expect((await nvmeof("presets", preset, "--jobs")).stdout).toMatch(/^ioengine=libaio$/m);
  });
});

describe("a scenario is refused with its line", () => {
  it.each([
    [
      "events:\n  - fail: switch-1\n  - fail: fabric-b",
      3,
      /no fabric, .* called "fabric-b"; did you mean fabric-a/,
    ],
    ["events:\n  - restore: switch-1", 2, /event 1 would restore switch-1, which has not failed/],
    ["events:\n  - at: 2", 2, /event 1 needs either "fail" or "restore"/],
    [
      "events:\n  - { fail: db, at: 2 }\ngroups: { db: { count: 1 } }\nhost: { cores: 0 }",
      4,
      /host.cores must/,
    ],
    [
      "events:\n  - { fail: host-1, at: 2 }\n  - restore: host-1\n    at: 1",
      4,
      /before an earlier one/,
    ],
    ["events:\n  - fail: host-1\n    at: soon", 3, /events.1.at must be .* seconds/],
    ["events:\n  - fial: host-1", 2, /did you mean events.1.fail/],
    ["host: { count: 2 }\nlinks:\n  isl: { credits: 9 }", 3, /no link called "isl"/],
    ["groups:\n  db:\n    jobs: [lgo]", 3, /group db runs "lgo", but there is no such job/],
    ["groups:\n  db:\n    corse: 4", 3, /did you mean groups.db.cores/],
    ["groups:\n  spine: { count: 2 }", 2, /rename the group/],
    ["groups:\n  a b: { count: 2 }", 2, /in groups, "a b" must be a letter/],
    ["groups:\n  db: {}", 2, /groups.db needs a value/],
    ["host: { count: 2 }\npath: { fabrics: 2 }", 2, /host-2 has no path to target-1/],
    ["\ntarget: { controllers: 2 }", 2, /controllers share its ports/],
    [
      "groups:\n  a: { count: 1000 }\n  b: { count: 25 }",
      2,
      /1025 hosts are more than a scenario's 1024/,
    ],
    ["target: { count: 64 }\nssd: { count: 65 }", 2, /4160 drives are more than/],
    ["host: { count: 200, targets: all }\ntarget: { count: 64 }", 1, /12800 paths are more than/],
    [
      "host: { count: 1024 }\npath: { spines: 64, hostsPerLeaf: 2 }",
      2,
      /32768 uplinks are more than/,
    ],
  ])("%j", async (text, line, message) => {
    const error = await layoutOf(text).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "bad-file", message: expect.stringMatching(message) });
    expect(error.message).toContain(`design.yaml:${line}: `);
  });

  it("if a job waits for one that its hosts do not run", async () => {
    const jobs = [JOBS[0], { ...JOBS[1], wait_for: "log" }];
    await expect(layoutOf("groups:\n  db: { jobs: [log] }", { jobs })).rejects.toThrow(
      /design.yaml:2: job backup waits for log, which host-1 does not run/,
    );
  });
});

it.each([
  { bogus: 1 },
  { mirror: true },
  { mirror: {} },
  { events: "fabric-a" },
  { groups: { db: {} } },
  { groups: [{ count: 2 }] },
])("the library refuses the scenario %j", (scenario) =>
  expect(compare({ scenario, dryRun: true })).rejects.toThrow(Object.keys(scenario)[0]),
);

it("notes a key that has no effect", async () => {
  const notes = [];
  const text = "host: { count: 32 }\ngroups: { all: { count: 2 } }\npath: { oversubscription: 3 }";
  await layoutOf(text, { onNote: (note) => notes.push(note) });
  expect(notes.map((note) => note.split(" ")[0])).toEqual(["host.count", "path.oversubscription"]);
});

describe("a comparison with events", () => {
  const DUAL = words(
    "compare --rw=randread --ioengine=libaio --iodepth=4 --ios=300 --threads=1 --transports=tcp " +
      "--set=host.ports=2 --set=target.ports=2 --set=path.fabrics=2 --fail=fabric-b",
  );
  const jsonOf = async (...args) => JSON.parse((await nvmeof(...args, "--json")).stdout);

  it("takes the host's timers from their flags, and gives a command that repeats it", async () => {
    const comparison = await jsonOf(...DUAL, "--keep-alive-tmo=1", "--iopolicy=queue-depth");
    const [{ stages, timeline, iops, worstHost }] = comparison.results;
    expect(comparison.scenario.host).toMatchObject({ keepAliveTmo: 1, iopolicy: "queue-depth" });
    expect(stages.map(({ event, errors }) => [event, errors])).toEqual([
      ["start", 0],
      ["fail fabric-b", 0],
    ]);
    expect([stages[0].iops, worstHost.iops, worstHost.name]).toEqual([iops, iops, "host-1"]);
    expect(stages[1].stallSeconds).toBeGreaterThan(1);
    expect(stages[1].stallSeconds).toBeLessThan(1.8);
    expect(timeline.at(-1).seconds).toBeGreaterThan(stages[1].stallSeconds);
    expect(await jsonOf(...words(comparison.command.replaceAll("'", "")).slice(1))).toEqual(
      comparison,
    );
  });

  it("shows its stages in every format, and again from its JSON", async () => {
    const stored = saved("stored.json", (await nvmeof(...DUAL, "--json")).stdout);
    const page = join(scratchFolder(), "page.html");
    const { stdout: text } = await inDetail("merge", stored, "--html", page);
    expect(text).toMatch(/ fail fabric-b +[\d.]+ s /);
    expect(text).toMatch(
      /When fabric-b fails, I\/O waits for up to [\d.]+ s on tcp. Then the IOPS hold/,
    );
    expect(readFileSync(page, "utf8")).toMatch(/Through the events[^]*tcp: fail fabric-b/);
    const [head, line] = (await nvmeof("merge", stored, "--output-format=csv")).stdout.split("\n");
    expect(line.replace(/".*?"/g, "").split(",")[head.split(",").indexOf("stages.1.event")]).toBe(
      "fail fabric-b",
    );
    expect(line).not.toContain("[object");
  });

  const quick = (more) => {
    const notes = [];
    const dual = { "host.ports": 2, "target.ports": 2, "path.fabrics": 2, "ssd.profile": "none" };
    const options = {
      jobs: [{ rw: "randread" }],
      transports: ["tcp"],
      ios: 200,
      threads: 1,
      ...more,
    };
    return compare({
      ...options,
      set: { ...dual, ...more.set },
      onNote: (note) => notes.push(note),
    }).then((comparison) => ({ ...comparison, notes }));
  };

  it("adds a failure after one that is swept", async () => {
    const { results } = await quick({
      sweep: { "events.1.fail": ["host-1-port-1", "switch-a1"] },
      fail: ["target-1-port-1"],
    });
    expect(results.map(({ stages }) => stages.slice(1).map(({ event }) => event))).toEqual([
      ["fail host-1-port-1", "fail target-1-port-1"],
      ["fail switch-a1", "fail target-1-port-1"],
    ]);
  });

  it("says so if an event comes later than its time", async () => {
    const { notes } = await quick({
      scenario: { events: [{ fail: "fabric-b" }, { restore: "fabric-b", at: "1ms" }] },
    });
    expect(notes).toEqual([
      expect.stringMatching(/"restore fabric-b" came at [\d.]+ s and not at 0.001 s/),
    ]);
  });

  it("gives each phase the events on a whole network, though a capture joins them", async () => {
    const jobs = [
      { name: "a", rw: "randread" },
      { name: "b", rw: "randread", stonewall: true },
    ];
    const { results } = await quick({
      jobs,
      fail: ["fabric-b"],
      pcap: join(scratchFolder(), "a.pcap"),
    });
    expect(results.map(({ stages }) => stages[1].stallSeconds > 5)).toEqual([true, true]);
  });

  it("gives the whole wait of a failure that the next event cuts short", async () => {
    const events = words(
      "events.1.at=1 events.2.restore=fabric-b events.2.at=3 events.1.fail=fabric-b",
    );
    const { stdout } = await inDetail(
      ...DUAL.slice(0, -1),
      ...events.map((each) => `--set=${each}`),
    );
    expect(stdout).toMatch(
      /waits for up to 3(\.\d+)? s on tcp \(past the next event\)\. Then it has not recovered by the next event/,
    );
  });

  it("says so if the jobs end before an event", async () => {
    const notes = [];
    const { results } = await compare({
      ...{ jobs: [{ rw: "read", size: "64k" }], transports: ["tcp"], threads: 1 },
      scenario: { events: [{ fail: "switch-1", at: 5 }] },
      onNote: (note) => notes.push(note),
    });
    expect(results[0].stages.map(({ event }) => event)).toEqual(["start"]);
    expect(results[0].completionSeconds).toBeLessThan(0.01);
    expect(notes).toEqual([expect.stringMatching(/tcp: the jobs ended before "fail switch-1"/)]);
  });
});

it("sweeps a group's key, and runs a preset's own jobs", async () => {
  const { results, command } = await compare({
    ...{ scenario: "database", transports: ["roce"], ios: 200, threads: 1 },
    sweep: { "groups.backup.count": [1, 2] },
  });
  expect(
    results.map(({ job, hosts, bottleneck }) => [job, hosts, job === "log" || bottleneck]),
  ).toEqual([
    ["log", 1, true],
    ["backup", 1, "link"],
    ["log", 1, true],
    ["backup", 2, "link"],
  ]);
  expect(command).toMatch(/^nvmeof compare --scenario database --transports roce --sweep/);
});

it("says what buffer a long path needs for PFC", async () => {
  const flags =
    "--scenario=metro --set=path.metres=80000 --set=ethernet.bufferMiB=1 --transports=tcp --ios=20";
  const { stdout } = await nvmeof("compare", "--rw=write", ...words(flags));
  expect(stdout.replace(/\s+/g, " ")).toMatch(
    /PFC is off on tcp: .* The path needs a buffer of 12\.6 MiB\./,
  );
});

it.each([
  [{ budget: { p99: "fast" } }, "the budget for p99"],
  [{ seed: -1 }, "seed must be"],
  [{ ios: 0 }, "ios must be"],
])("a dry run refuses %j, as the comparison would", (options, problem) =>
  expect(compare({ ...options, dryRun: true })).rejects.toThrow(problem),
);
