/** What every RDMA provider must show against Linux. Each suite is one boot. */

import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { kernelWarnings } from "./kernel-log.js";
import { GUEST_ADDRESS, LinuxPeer, OUR_ADDRESS } from "./linux-peer.js";

const MIB = 2 ** 20;

interface Link {
  /** As `use_link` in `guest/steps.sh` takes it. */
  readonly link: string;
  readonly scheme: string;
}

function expectVerified(job): void {
  expect(job.error).toBe(0);
  expect(job.write.io_bytes).toBeGreaterThan(MIB);
  expect(job.read.io_bytes).toBe(job.write.io_bytes);
}

/** Linux's host on our target. `prtype` is nvme-cli's name for the provider. */
export function linuxHostSuite({ link, scheme, prtype }: Link & { prtype: string }) {
  const nqn = "nqn.2026-12.local.nvmeof:interop";
  const linux = new LinuxPeer();
  const capture = join(linux.folder, "target.pcap");
  const url = `${scheme}://${OUR_ADDRESS.ipv4}:4420`;

  beforeAll(() =>
    linux.run({
      guest: ["host.sh", nqn, "4420", "4421", link],
      server: [
        ...["target", "--json", `--nqn=${nqn}`, `--pcap=${capture}`],
        `--listen=${url}`,
        `--listen=${scheme}://[${OUR_ADDRESS.ipv6}]:4421`,
        "--namespace=size=64m",
        `--namespace=file=${join(linux.folder, "disk.img")},size=32m,block-size=4096`,
      ],
      clients: {
        "our-discover": ["discover", url],
        "our-discover-json": ["discover", url, "--json"],
      },
    }),
  );
  afterAll(() => linux.remove());

  test.each(["ipv4", "ipv6"] as const)("discovery over %s names the provider", (family) => {
    expect(linux.json(`${family}-discover-json`).records).toContainEqual(
      expect.objectContaining({ subnqn: nqn, traddr: OUR_ADDRESS[family], rdma_prtype: prtype }),
    );
  });

  test("our discover prints what nvme-cli does", () => {
    expect(linux.output("our-discover")).toBe(linux.output("ipv4-discover"));
    expect(linux.json("our-discover-json")).toEqual(linux.json("ipv4-discover-json"));
  });

  test.each(["ipv4-small", "ipv4-large", "ipv6-small"])("fio verifies %s", (name) =>
    expectVerified(linux.json(name).jobs[0]),
  );

  test.each(["dsm", "discard", "reset", "ipv4-disconnect", "ipv6-disconnect"])(
    "%s succeeds",
    (name) => expect(linux.step(name)).toMatchObject({ status: 0 }),
  );

  test("compare reports a mismatch", () => {
    expect(linux.step("compare-mismatch").output).toContain("Compare Failure");
  });

  test("the kernel warns of nothing but the reset that was asked for", () => {
    expect(kernelWarnings(linux.output("kernel-log"))).toEqual([
      expect.stringMatching(/nvme0: resetting controller$/),
    ]);
  });

  test("our target warns only of its two open listeners, and exits 0", () => {
    const { status, stderr } = linux.step("server");
    expect(
      stderr.split("\n").filter((line) => /./.test(line) && !/^{"level":30,/.test(line)),
    ).toEqual(Array(2).fill(expect.stringContaining("is unprotected beyond loopback")));
    expect(status).toBe(0);
  });

  return { capture };
}

/** Our initiator on Linux's target: over IPv4 once with each set of flags, and over IPv6. */
export function linuxTargetSuite({ link, scheme }: Link, flagSets: Record<string, string[]> = {}) {
  const nqn = "nqn.2025-01.org.example:linux-peer";
  const linux = new LinuxPeer();
  const ipv4 = `${scheme}://${GUEST_ADDRESS.ipv4}`;
  const runs = {
    ipv4: ["--target", ipv4],
    ipv6: ["--target", `${scheme}://[${GUEST_ADDRESS.ipv6}]`],
    ...Object.fromEntries(
      Object.entries(flagSets).map(([name, flags]) => [name, ["--target", ipv4, ...flags]]),
    ),
  };
  // Linux takes 4 KiB in a capsule, and 1 MiB in a command.
  const jobs = ["--json", "--allow-writes", "--rw=randwrite", "--verify=crc32c"].concat(
    ["--name=small", "--bsrange=512-8k", "--size=2m", "--iodepth=32"],
    ["--name=large", "--bsrange=32k-2m", "--size=8m", "--offset=8m", "--iodepth=4"],
  );

  beforeAll(() => {
    const clients = Object.entries(runs).map(([name, flags], seed) => [
      name,
      ["run", ...flags, `--randseed=${seed}`, ...jobs],
    ]);
    linux.run({
      guest: ["target.sh", nqn, link],
      clients: {
        discover: ["discover", ipv4, "--json"],
        ...Object.fromEntries(clients),
        check: ["check", `${ipv4}/${nqn}`, "--json", "--allow-writes", "--only=rdma"],
      },
    });
  });
  afterAll(() => linux.remove());

  test("discover finds Linux's subsystem", () => {
    expect(linux.json("discover").records).toContainEqual(
      expect.objectContaining({ trtype: "rdma", subnqn: nqn, traddr: GUEST_ADDRESS.ipv4 }),
    );
  });

  test("check finds that Linux keeps RDMA's own rules", () => {
    const unpassed = linux.json("check").checks.filter(({ result }) => result !== "pass");
    expect(unpassed).toMatchObject(
      scheme === "iwarp" ? [] : [{ id: "rdma.no-private-data", result: "skip" }],
    );
  });

  describe.each(Object.keys(runs))("%s", (name) => {
    test("verified jobs pass, with no reconnect", () => {
      const { jobs } = linux.json(name);
      expect(jobs).toHaveLength(2);
      jobs.forEach(expectVerified);
      expect(linux.step(name).stderr).not.toContain("reconnect");
    });
  });
}
