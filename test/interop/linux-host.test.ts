import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { kernelWarnings } from "./support/kernel-log.js";
import { LinuxPeer, OUR_ADDRESS } from "./support/linux-peer.js";
import { VerbComparison } from "./support/nvme-verbs.js";
import { outputOf } from "./support/tools.js";

const NQN = "nqn.2026-12.local.nvmeof:interop";
const UUID = "00000000-0000-4000-8000-0000000000aa";
const MIB = 2 ** 20;
const PORT = { ipv4: "4420", ipv6: "4421" };
const URL_OF = {
  ipv4: `tcp://${OUR_ADDRESS.ipv4}:${PORT.ipv4}`,
  ipv6: `tcp://[${OUR_ADDRESS.ipv6}]:${PORT.ipv6}`,
};

const linux = new LinuxPeer();
const verbs = new VerbComparison(linux, `${URL_OF.ipv4}/${NQN}`);
const image = join(linux.folder, "disk.img");

beforeAll(() =>
  linux.run({
    guest: ["host.sh", NQN, PORT.ipv4, PORT.ipv6],
    server: [
      ...["target", "--json", `--nqn=${NQN}`],
      `--listen=tcp://0.0.0.0:${PORT.ipv4}`,
      `--listen=tcp://[::]:${PORT.ipv6}`,
      `--namespace=size=64m,uuid=${UUID}`,
      `--namespace=file=${image},size=32m,block-size=4096`,
    ],
    firstClient: verbs.prepare(),
    clients: {
      "our-ipv4-discover": ["discover", URL_OF.ipv4],
      "our-ipv4-discover-json": ["discover", URL_OF.ipv4, "--json"],
      "our-ipv6-discover": ["discover", URL_OF.ipv6],
      "our-ipv6-discover-json": ["discover", URL_OF.ipv6, "--json"],
      "our-connect": ["connect", `${URL_OF.ipv4}/${NQN}`, "--json"],
    },
  }),
);
afterAll(() => linux.remove());

verbs.addTests(/0x7fff|opcode=0x80|^resv-release.* -c 1 /);

const expectSuccess = (name: string) => {
  const { status, output } = linux.step(name);
  expect(status, output).toBe(0);
};

describe.each(["ipv4", "ipv6"] as const)("discovery over %s", (family) => {
  test("a wildcard listener gives the address that the host reached", () => {
    const address = { adrfam: family, traddr: OUR_ADDRESS[family], trsvcid: PORT[family] };
    expect(linux.json(`${family}-discover-json`).records).toContainEqual(
      expect.objectContaining({ subnqn: NQN, ...address }),
    );
  });

  test("our discover prints what nvme-cli does", () => {
    expect(linux.output(`our-${family}-discover`)).toBe(linux.output(`${family}-discover`));
    expect(linux.json(`our-${family}-discover-json`)).toEqual(
      linux.json(`${family}-discover-json`),
    );
  });
});

describe.each(["ipv4", "ipv4-digests", "ipv6", "ipv6-digests", "no-sqflow"])("%s", (link) => {
  test.each(["connect", "disconnect"])("nvme %s", (verb) => expectSuccess(`${link}-${verb}`));

  test.each(["small", "large"])("fio verifies %s blocks", (size) => {
    const [job] = linux.json(`${link}-${size}`).jobs;
    expect(job.error).toBe(0);
    expect(job.write.io_bytes).toBeGreaterThan(MIB);
    expect(job.read.io_bytes).toBe(job.write.io_bytes);
  });
});

describe("ext4", () => {
  test.each(["memory", "file"])("survives a remount and e2fsck on a %s namespace", (store) =>
    expectSuccess(`ext4-${store}`),
  );

  test("is intact in the image file once the target has stopped", () => {
    expect(outputOf("/sbin/e2fsck", ["-fn", image])).toMatch(/: 19\/\d+ files/);
  });
});

describe("nvme-cli", () => {
  test("id-ctrl agrees with our connect", () => {
    const theirs = linux.json("id-ctrl");
    expect(theirs.subnqn).toBe(NQN);
    expect(linux.json("our-connect").controller).toEqual({ ...theirs, cntlid: expect.any(Number) });
  });

  test.each([
    { nsid: 1, bytes: 64 * MIB, blockBytes: 512 },
    { nsid: 2, bytes: 32 * MIB, blockBytes: 4096 },
  ])("id-ns of namespace $nsid agrees with our connect", ({ nsid, bytes, blockBytes }) => {
    const theirs = linux.json(`id-ns-${nsid}`);
    expect(theirs.nsze).toBe(bytes / blockBytes);
    expect(2 ** theirs.lbafs[theirs.flbas].ds).toBe(blockBytes);
    expect(linux.json("our-connect").namespaces[nsid - 1]).toEqual({
      nsid,
      ...theirs,
      nuse: expect.any(Number),
    });
  });

  test("ns-descs has the UUID", () => {
    const descriptors = linux.json("ns-descs")["ns-descs"];
    expect(descriptors).toContainEqual(expect.objectContaining({ uuid: UUID }));
  });

  test("list-ns has both namespaces", () => {
    expect(linux.json("list-ns").nsid_list).toEqual([{ nsid: 1 }, { nsid: 2 }]);
  });

  test("smart-log is healthy, and has counted fio's 10 MiB and the uncorrectable block", () => {
    const log = linux.json("smart-log");
    expect(log).toMatchObject({ critical_warning: 0, media_errors: 1, avail_spare: 100 });
    expect(log.data_units_written * 512_000).toBeGreaterThan(10 * MIB);
  });

  test("error-log has the failed compare first", () => {
    const [newest] = linux.json("error-log").errors;
    expect(newest).toMatchObject({ nsid: 1, lba: 64 });
    expect(newest.status_field & 0x7ff).toBe(0x285);
  });

  test("fw-log has the running revision in slot 1", () => {
    const [, revision] = /^frs1 .*\((.*)\)$/m.exec(linux.output("fw-log")) ?? [];
    expect(revision).toContain(linux.json("id-ctrl").fr.trim());
  });

  test("effects-log marks the commands that change blocks", () => {
    const changing = linux.output("effects-log").match(/^IOCS\d+(?=.* 00000003$)/gm);
    expect(changing).toEqual(["IOCS1", "IOCS4", "IOCS8", "IOCS9", "IOCS25"]);
  });

  test("get-feature has the keep-alive timeout of the Connect", () => {
    expect(Number(/value:(\w+)/.exec(linux.output("get-feature"))?.[1])).toBe(5000);
  });

  test.each(["write-zeroes", "dsm", "discard"])("%s leaves zeroes", (name) => expectSuccess(name));
  test("blkdiscard erases an image", () => expectSuccess("discard-file"));
  test.each(["flush", "compare-match", "verify", "copy"])("%s succeeds", (name) =>
    expectSuccess(name),
  );
  test("reset comes back to the same data", () => expectSuccess("reset"));

  test("write-uncor fails reads until the block is written", () => {
    expect(linux.output("write-uncor")).toContain("Unrecovered Read Error");
    expectSuccess("write-uncor");
  });

  test("id-ns counts the blocks that an image holds, and write-zeroes --deac frees them", () => {
    const [written, zeroed] = linux
      .output("utilization")
      .match(/(?<=^nuse +: )\w+/gm)!
      .map(Number);
    // The file system counts a block or two of its own.
    expect(written).toBeGreaterThanOrEqual(1024);
    expect(zeroed).toBeLessThan(4);
  });

  test("compare reports a mismatch", () => {
    const { status, output } = linux.step("compare-mismatch");
    expect(output).toContain("Compare Failure");
    expect(status).toBe(1);
  });
});

describe("NVMe 2.0", () => {
  test("Linux enables all command sets", () => {
    expect(linux.json("id-ctrl").ver).toBe(0x2_0000);
    expect(linux.output("show-regs")).toMatch(/^cc\s*: 0x460061$/m);
  });

  test("nvme-cli reads each structure that goes with command sets", () => {
    expect(linux.output("id-iocs")).toMatch(/Combination\[0\]:5$/m);
    expect(linux.output("all-effects-logs")).toMatch(/^IOCS125 .* 00000003$/m);
    expect(linux.json("independent-ns")).toMatchObject({ nmic: 1, anagrpid: 1, nstat: 1 });
    expect(linux.json("nvm-id-ctrl")).toMatchObject({ vsl: 0, wzsl: 0, dmrl: 0, dmrsl: 0 });
    expect(linux.output("supported-logs")).toContain("LID 0x6 - Device Self-test");
    expect(linux.output("feature-effects")).toMatch(/^FID 84 .* NCC\+ .* NAMESPACE SCOPE\+/m);
  });

  test("the health logs of the two namespaces make up the subsystem's", () => {
    const [first, second, all] = ["1", "2", "all"].map(
      (nsid) => linux.json(`health-${nsid}`).host_write_commands,
    );
    expect(Math.min(first, second)).toBeGreaterThan(0);
    expect(first + second).toBe(all);
  });

  test("device-self-test runs a short test to its end, and aborts an extended one", () => {
    expect(linux.output("self-test")).toMatch(/100%[^]*Aborting/);
    expect(linux.json("self-test-log")["List of Valid Reports"]).toMatchObject([
      { "Self test code": 2, "Self test result": 1 },
      { "Self test code": 1, "Self test result": 0 },
    ]);
  });

  test("write protection makes the block device read-only, until it is lifted", () => {
    const output = linux.output("write-protect");
    expect(output.match(/^[01]$/gm)).toEqual(["1", "0"]);
    expect(output).toContain("Namespace is Write Protected");
  });

  test("subsystem-reset comes back to the same data", () => expectSuccess("subsystem-reset"));
});

test("an idle controller outlives its keep-alive timeout", () => {
  const [before, after] = linux.output("idle").match(/^\d+$/gm)!;
  expect(after).toBe(before);
});

test("the kernel warns of nothing but the reset that was asked for", () => {
  expect(kernelWarnings(linux.output("kernel-log"))).toEqual([
    expect.stringMatching(/nvme0: resetting controller$/),
  ]);
});

test("our target warns only of its two open listeners, and exits 0", () => {
  const { status, stderr } = linux.step("server");
  const lines = stderr.trim().split("\n");
  expect(lines.filter((line) => !line.startsWith('{"level":30,'))).toEqual(
    Array(2).fill(expect.stringContaining("is unprotected beyond loopback")),
  );
  expect(status).toBe(0);
});
