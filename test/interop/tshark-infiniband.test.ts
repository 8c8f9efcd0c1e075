import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compare, runJobs, startTarget } from "nvmeof";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { outputOf } from "./support/tools.js";

const folder = mkdtempSync(join(tmpdir(), "nvmeof-tshark-"));
afterAll(() => rmSync(folder, { recursive: true }));
const pathOf = (name: string) => join(folder, `${name}.pcap`);

/** One write fits in a capsule, and the other is fetched in several packets. */
const jobs = [
  { name: "in-capsule", rw: "write", bs: "2k", size: "8k", verify: "crc32c" },
  { name: "fetched", rw: "write", bs: "16k", size: "64k", offset: "1m", verify: "crc32c" },
];

const FIELDS = {
  layers: "frame.protocols",
  malformed: "_ws.malformed",
  ipChecksum: "ip.checksum.status",
  opcode: "infiniband.bth.opcode",
  cm: "infiniband.mad.attributeid",
  readBytes: "infiniband.reth.dmalen",
  nvmeOpcode: "nvme.cmd.opc",
};

function decode(file: string, ports = [4420]) {
  const text = outputOf("tshark", [
    ...["-n", "-r", file, "-o", "ip.check_checksum:TRUE"],
    ...["-o", "udp.ignore_ipv6_zero_checksum:TRUE", "-o", `nvme-rdma.subsystem_ports:${ports}`],
    ...["-T", "fields", ...Object.values(FIELDS).flatMap((field) => ["-e", field])],
  ]);
  return text
    .trimEnd()
    .split("\n")
    .map((line) => {
      const values = line.split("\t");
      return Object.fromEntries(Object.keys(FIELDS).map((name, i) => [name, values[i] ?? ""]));
    });
}

function expectExchange(frames: ReturnType<typeof decode>, layers: string): void {
  const all = (name: string) => frames.flatMap((frame) => (frame[name] ? Number(frame[name]) : []));
  expect(frames.filter((frame) => !frame.layers.startsWith(layers))).toEqual([]);
  expect(frames.filter(({ malformed, ipChecksum }) => malformed || ipChecksum === "0")).toEqual([]);
  // REQ, REP and RTU; Send, Write in three parts, Read and its response in three, ACK, Invalidate.
  expect(all("cm")).toEqual(expect.arrayContaining([0x10, 0x13, 0x14]));
  expect(all("opcode")).toEqual(expect.arrayContaining([4, 6, 7, 8, 12, 13, 14, 15, 17, 23]));
  expect(all("readBytes")).toContain(16_384);
  expect(all("nvmeOpcode")).toEqual(expect.arrayContaining([1, 2, 6]));
}

describe("a live target with every kind of listener", () => {
  const KINDS = [
    ["roce://127.0.0.1:0", "eth:ethertype:ip:udp:infiniband"],
    ["roce://[::1]:0", "eth:ethertype:ipv6:udp:infiniband"],
    ["ib://127.0.0.1:0", "erf:infiniband"],
  ];

  let ports: number[];

  beforeAll(async () => {
    const listen = [...KINDS.map(([url]) => url), "tcp://127.0.0.1:0"];
    const target = await startTarget({ listen, pcap: pathOf("target") });
    ports = target.urls.map((url) => Number(new URL(url).port));
    for (const [index, url] of target.urls.entries()) {
      await runJobs({ target: url, jobs, threads: 2, pcap: pathOf(`host-${index}`) });
    }
    await target.close();
  });

  test.each(KINDS.map((kind, index) => [...kind, index]))("the host on %s", (_, layers, index) => {
    expectExchange(decode(pathOf(`host-${index}`), ports), layers);
  });

  test("the target has them all in one file", () => {
    const frames = decode(pathOf("target"), ports);
    const over = (layers: string) => frames.filter((frame) => frame.layers.startsWith(layers));
    for (const [, layers] of KINDS) expectExchange(over(layers), layers);
    expect(over("eth:ethertype:ip:tcp").length).toBeGreaterThan(20);
  });
});

test.each([
  ["roce", "eth:ethertype:ip:udp:infiniband"],
  ["roce-v1", "eth:ethertype:infiniband"],
  ["ib", "erf:infiniband"],
])("the model's capture of %s", async (transport, layers) => {
  await compare({ jobs, transports: [transport], pcap: pathOf(transport) });
  expectExchange(decode(pathOf(transport)), layers);
});
