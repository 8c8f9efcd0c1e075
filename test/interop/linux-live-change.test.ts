import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { LinuxPeer, OUR_ADDRESS } from "./support/linux-peer.js";

const NQN = "nqn.2026-12.local.nvmeof:live";
const HOST_NQN = "nqn.2026-12.local.nvmeof:listed";
const STEERING_PORT = "8000";

const linux = new LinuxPeer();
const options = {
  nqn: NQN,
  allowedHosts: [HOST_NQN],
  namespaces: [{ file: join(linux.folder, "disk.img"), size: "8m" }],
  listen: [
    { name: "a", url: `tcp://${OUR_ADDRESS.ipv4}:4420` },
    { name: "b", url: `tcp://${OUR_ADDRESS.ipv4}:4421`, ana: { 1: "non-optimized" } },
  ],
};

beforeAll(() =>
  linux.run({
    guest: ["live-change.sh", NQN, HOST_NQN, STEERING_PORT],
    server: [STEERING_PORT, JSON.stringify(options)],
    serverScript: fileURLToPath(new URL("support/steered-target.js", import.meta.url)),
    clients: { version: ["--version"] },
  }),
);
afterAll(() => linux.remove());

const expectSuccess = (name: string) => {
  const { status, output } = linux.step(name);
  expect(status, output).toBe(0);
};

test("an unlisted host neither finds the subsystem nor connects to it", () => {
  const subnqns = linux.json("discover").records.map(({ subnqn }) => subnqn);
  expect(subnqns).toEqual([NQN, NQN, "nqn.2014-08.org.nvmexpress.discovery"]);
  expect(linux.output("stranger-discover")).not.toContain(NQN);
  expect(linux.step("stranger-connect").status).not.toBe(0);
  expect(linux.output("dmesg")).toMatch(/Connect for subsystem \S+ is not allowed/);
});

describe("discovery", () => {
  test("leads connect-all through a referral, and past a listener that was detached", () => {
    expect(
      linux
        .output("referral")
        .match(/^nqn.*/gm)
        .sort(),
    ).toEqual([`${NQN} trsvcid=4420`, `${NQN}-far trsvcid=4430`]);
  });

  test("reads to nvme-cli as a subsystem, a referral and the service itself", () => {
    expect(linux.json("referral-log").records).toMatchObject([
      { subtype: "nvme subsystem", trsvcid: "4420" },
      { subtype: "discovery subsystem referral", trsvcid: "4430", eflags: "none" },
      {
        subtype: "current discovery subsystem",
        trsvcid: "4420",
        eflags: "explicit discovery connections, duplicate discovery information",
      },
    ]);
  });
});

test("Linux connects again with fewer queues when their limit falls", () =>
  expectSuccess("queue-limit"));

describe("a namespace", () => {
  test.each(["add", "resize", "read-only", "remove"])("is seen to change: %s", expectSuccess);

  test("is in the ANA log once it has been added", () => {
    expect(linux.json("ana-log")["ANA DESC LIST "]).toMatchObject([
      { grpid: 1, state: "optimized", NSIDS: [{ nsid: 1 }] },
      { grpid: 2, state: "optimized", NSIDS: [{ nsid: 2 }] },
    ]);
  });
});

describe("an injected media error", () => {
  test("reaches the application, for just those blocks and until it is cleared", () => {
    expectSuccess("good-read");
    expect(linux.step("bad-read")).toMatchObject({ status: 1 });
    expect(linux.output("dmesg")).toMatch(/critical medium error, dev nvme0c0n1, sector 2048/);
    expectSuccess("mended-read");
    expect(linux.json("faults")).toMatchObject([{ hits: 1 }]);
  });

  test("is in the error log, with its first bad block", () => {
    const [newest] = linux.json("error-log").errors;
    expect(newest).toMatchObject({ lba: 2050, nsid: 1 });
    expect(newest.status_field & 0x7ff).toBe(0x281);
  });

  test("is in the SMART log, beside a health warning and the real I/O", () => {
    const { counters } = linux.json("status").subsystems[0];
    expect(counters.readCommands).toBeGreaterThan(2);
    expect(linux.json("smart-log")).toMatchObject({
      critical_warning: 1,
      avail_spare: 5,
      media_errors: 1,
      host_read_commands: counters.readCommands,
      host_write_commands: 1,
    });
  });
});

test("nvme-cli registers, reserves and releases", () => {
  ["resv-register", "resv-acquire", "resv-write", "resv-release"].forEach(expectSuccess);
  const entry = { rkey: 0xabc, hostid: "000000000000400080000000000000c1" };
  expect(linux.json("resv-held")).toMatchObject({
    gen: 1,
    rtype: 2,
    regctl: 2,
    regctlext: Array(2).fill({ ...entry, rcsts: 1 }),
  });
  expect(linux.step("resv-wrong-key").output).toMatch(/Reservation Conflict/);
  expect(linux.json("resv-released")).toMatchObject({
    rtype: 0,
    regctlext: Array(2).fill({ ...entry, rcsts: 0 }),
  });
  expect(linux.json("resv-notif-log")).toMatchObject({ count: 0 });
});

describe("fio --verify", () => {
  test("starts with a path in each state", () => {
    expect(linux.output("connect")).toMatch(/\noptimized\nnon-optimized\n$/);
  });

  test.each(["failover", "restart"])("sees no error in a %s", (name) => {
    expectSuccess(name);
    const report = readFileSync(join(linux.folder, `${name}.json`), "utf8");
    const [job] = JSON.parse(report.slice(report.indexOf("{"))).jobs;
    expect(job.error).toBe(0);
    expect(job.read.total_ios).toBeGreaterThan(100);
    expect(job.write.total_ios).toBeGreaterThan(100);
  });

  test("leaves Linux with no complaint about identities", () => {
    expectSuccess("disconnect");
    expect(linux.output("dmesg")).not.toMatch(/identifiers changed|duplicate IDs|Duplicate cntlid/);
  });
});

test("Linux waits as long as a completion asks before it retries", () => {
  const [before, after] = linux.output("retry-delay").trim().split("\n").map(Number);
  expect(linux.json("retry-faults")).toMatchObject([{ hits: 2 }]);
  // Two delays of a second, less what the two clocks round away.
  expect(after - before).toBeGreaterThan(1.9);
});

test("Linux understands the status that a fault gives its Connect", () => {
  expect(linux.step("connect-fault").status).not.toBe(0);
  expect(linux.output("dmesg")).toContain(`Connect for subsystem ${NQN}-crash is not allowed`);
});

describe("nvme format", () => {
  test("erases a namespace, and Linux takes up its new blocks", () => expectSuccess("format-4096"));

  test("is told that metadata cannot be separate", () => {
    expect(linux.step("format-separate").output).toMatch(/Invalid Format/);
  });

  test("gives a namespace protection, which Linux uses", () => {
    ["format-protected", "verify-sound"].forEach(expectSuccess);
    expect(linux.json("format-id-ns")).toMatchObject({ nsze: 16384, flbas: 0x12, dps: 1 });
    const { subsystems } = linux.json("format-status");
    expect(subsystems.find(({ nqn }) => nqn === `${NQN}-formats`).namespaces).toMatchObject([
      { sizeBytes: 8 << 20, blockSize: 512, metadata: 8, protection: 1 },
    ]);
  });
});

test("over TCP, Linux leaves a protected namespace to nvme-cli, whose blocks are checked", () => {
  expect(linux.output("tcp-size")).toBe("0\n");
  expect(linux.output("tcp-read").trim()).toBe("00 00 00 00 00 46");
  expect(linux.step("tcp-bad-write").output).toMatch(/End-to-end Guard Check Error/);
});

test("a damaged block of a protected namespace is caught, until it is written again", () => {
  ["damaging-write", "neighbour-read", "mending-write", "verify-mended"].forEach(expectSuccess);
  expect(linux.step("damaged-read").status).toBe(1);
  expect(linux.output("dmesg")).toMatch(/protection error, dev \w+, sector 70 /);
  expect(linux.step("verify-damaged").output).toMatch(/End-to-end Guard Check Error/);
  const [newest] = linux.json("damaged-error-log").errors;
  expect([newest.lba, newest.status_field & 0x7ff]).toEqual([70, 0x282]);
});

describe("a zoned namespace", () => {
  test("is a writable host-managed disk, with its zones and limits", () => {
    expect(linux.output("zns-disk").split("\n")).toEqual([
      "0",
      "host-managed",
      "8",
      "2048",
      "2",
      "3",
      "",
    ]);
    const { lbafe, ...limits } = linux.json("zns-id-ns");
    expect([limits, lbafe[0]]).toMatchObject([{ zoc: 0, ozcs: 1, mar: 2, mor: 1 }, { zsze: 2048 }]);
    expect(linux.json("zns-id-ctrl")).toEqual({ zasl: 0 });
  });

  test("takes nvme-cli's appends and actions, and reports what they did", () => {
    expect(linux.output("zns-append")).toMatch(/LBA 0\n.*LBA 8\n/);
    ["zns-change", "zns-reset"].forEach(expectSuccess);
    expect(linux.step("zns-too-many").output).toContain("Too Many Active Zones");
    expect(linux.json("zns-report").zone_list.slice(0, 5)).toMatchObject([
      { slba: 0, wp: 16, cap: 1536, state: "IMP_OPENED", type: "SEQWRITE_REQ" },
      ...["CLOSED", "EXP_OPENED", "FULL", "EMPTY"].map((state) => ({ state })),
    ]);
    expect(linux.json("zns-empty").nr_zones).toBe(8);
  });

  test("passes fio's zonemode=zbd with verify", () => {
    expect(linux.output("zns-fio")).toMatch(/err= 0[^]*read: .*\(6144KiB[^]*; 4 zone resets/);
  });
});

describe("ext4, when the power goes in the midst of writing,", () => {
  test("does lose writes, and replays its journal", () => {
    expectSuccess("power-loss");
    const loss = linux.json("losses").at(-1);
    expect(loss).toMatchObject({ kind: "power-loss", hits: 1 });
    expect(loss.unflushedChanges).toBeGreaterThanOrEqual(32);
    expect(loss.lostChanges).toBeGreaterThan(0);
    expect(linux.output("dmesg")).toMatch(/EXT4-fs \(\w+\): recovery complete/);
  });

  test("keeps every file that was fsynced", () => {
    expect(linux.output("synced-files").match(/is intact/g)).toHaveLength(5);
  });

  test("is clean to e2fsck", () => expectSuccess("e2fsck"));
});

describe("nvme-cli, as a drive's administrator,", () => {
  test("creates a namespace, which is allocated and then attached", () => {
    expect(linux.output("create-ns")).toMatch(/created nsid: ?3/);
    expect(linux.output("list-allocated").match(/0x\w+/g)).toEqual(["0x1", "0x3"]);
    expectSuccess("attach-ns");
    expect(linux.json("list-attached")).toMatchObject({ num_ctrl: 1 });
  });

  test("cannot attach the namespace that the operator kept from it", () => {
    expect(linux.step("attach-hidden").output).toMatch(/Invalid Field/);
  });

  test("overwrites with a pattern, erases, and reads how that went", () => {
    expect(linux.output("sanitize-overwrite")).toMatch(/78 56 34 12 78 56 34 12\n$/);
    expect(linux.output("sanitize-erase")).toMatch(/00 00 00 00 00 00 00 00\n$/);
    expect(linux.output("sanitize-log")).toMatch(/\(SSTAT\) *: *0x101\b/);
  });

  test.each(["detach-ns", "delete-ns"])("takes it away again: %s", expectSuccess);
});

describe("emulated hardware, 4,000 km away,", () => {
  const ROUND_TRIP_NS = 4e6 * 2 * 4.9;

  // The guest's own pauses only ever add, so its fastest I/O is the one that shows the model.
  test.each([
    ["tcp", { read: 1, write: 1 }],
    ["fc", { read: 1, write: 2 }],
  ])("takes fio these round trips for 8 KiB on %s: %j", (transport, roundTrips) => {
    const report = linux.output(`far-${transport}`);
    const [job] = JSON.parse(report.slice(report.indexOf("{"))).jobs;
    const taken = (direction) => Math.floor(job[direction].lat_ns.min / ROUND_TRIP_NS);
    expect({ read: taken("read"), write: taken("write") }).toEqual(roundTrips);
  });

  test("stalls a write while its link is down, and then completes it", () => {
    expectSuccess("model-failure");
    const [before, after] = linux.output("model-failure").trim().split("\n").map(Number);
    expect(after - before).toBeGreaterThan(1.9);
  });
});
