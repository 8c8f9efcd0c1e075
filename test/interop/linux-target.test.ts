import { afterAll, beforeAll, expect, test } from "vitest";
import { expectListedFindings, wholeSuite } from "./support/check-findings.js";
import { GUEST_ADDRESS, LinuxPeer } from "./support/linux-peer.js";
import { VerbComparison } from "./support/nvme-verbs.js";

const NQN = "nqn.2025-01.org.example:linux-peer";
const IPV4 = `tcp://${GUEST_ADDRESS.ipv4}:4420`;
const IPV6 = `tcp://[${GUEST_ADDRESS.ipv6}]:4420`;
const DIGESTS = ["--hdr-digest", "--data-digest"];

/** Linux takes 16 KiB in a capsule, so the first job's writes fit and the second's need R2Ts. */
const JOBS = ["--json", "--rw=randwrite", "--verify=crc32c", "--iodepth=16"].concat(
  ["--name=small", "--bsrange=512-16k", "--size=2m"],
  ["--name=large", "--bsrange=32k-2m", "--size=16m", "--offset=8m"],
);
const LINKS = {
  ipv4: ["--target", IPV4],
  "ipv4-digests": ["--target", IPV4, ...DIGESTS],
  "ipv6-digests": ["--target", IPV6, ...DIGESTS],
};

const linux = new LinuxPeer();
const verbs = new VerbComparison(linux, `${IPV4}/${NQN}`);

beforeAll(() => {
  const runs = Object.entries(LINKS).map(([name, flags], seed) => [
    name,
    ["run", ...flags, "--allow-writes", `--randseed=${seed}`, ...JOBS],
  ]);
  linux.run({
    guest: ["target.sh", NQN],
    firstClient: verbs.prepare(),
    clients: {
      discover: ["discover", IPV4, "--json"],
      connect: ["connect", IPV4, "--json"],
      refused: ["run", "--target", IPV4, ...JOBS],
      "read-only": ["run", "--target", IPV4, "--json", "--rw=read", "--size=1m"],
      ...Object.fromEntries(runs),
      ...wholeSuite(`${IPV4}/${NQN}`),
    },
  });
});
afterAll(() => linux.remove());

// Linux 6.12 has no reservations and no Format NVM, and gives only whole logs. It fails feature 3
// with a status at which nvme-cli stops listing them.
verbs.addTests(/0x7fff|opcode=0x80|^resv|^format|-l 44/, { canListFeatures: false });

test("discover finds Linux's subsystem", () => {
  expect(linux.json("discover").records).toContainEqual(
    expect.objectContaining({ subtype: "nvme subsystem", subnqn: NQN, traddr: GUEST_ADDRESS.ipv4 }),
  );
});

test("connect identifies Linux's controller and namespace", () => {
  expect(linux.json("connect")).toMatchObject({
    controller: { subnqn: NQN, mn: expect.stringMatching(/^Linux/) },
    namespaces: [{ nsid: 1, nsze: 2 ** 26 / 512 }],
  });
});

test.each(Object.keys(LINKS))("verified jobs pass over %s", (name) => {
  const { jobs } = linux.json(name);
  expect(jobs).toHaveLength(2);
  for (const job of jobs) {
    expect(job.error).toBe(0);
    expect(job.write.io_bytes).toBeGreaterThan(2 ** 20);
    expect(job.read.io_bytes).toBe(job.write.io_bytes);
  }
});

test("without --allow-writes, a job that writes is refused, and told what it would destroy", () => {
  const { status, stderr } = linux.step("refused");
  expect(stderr).toContain(`namespace 1 (64 MiB) of ${NQN}`);
  expect(stderr).toContain("--allow-writes");
  expect(status).toBe(2);
});

test("a job that only reads needs no permission", () => {
  expect(linux.json("read-only").jobs).toMatchObject([{ error: 0, read: { io_bytes: 2 ** 20 } }]);
});

test("check finds what the manual says that it finds", () => {
  expectListedFindings(linux);
});
