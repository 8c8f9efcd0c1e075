import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { compare, runJobs, startTarget } from "nvmeof";
import { afterAll, expect, test } from "vitest";
import { outputOf } from "./support/tools.js";

const folder = mkdtempSync(join(tmpdir(), "nvmeof-tshark-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** One write fits in a capsule, and the other is fetched in several segments. */
const jobs = [
  { name: "in-capsule", rw: "write", bs: "4k", size: "64k", verify: "crc32c", iodepth: 4 },
  { name: "fetched", rw: "write", bs: "128k", size: "512k", offset: "1m", verify: "crc32c" },
];

/** All that tshark says of a capture, and the values that it gives one label. */
function decode(file: string) {
  const options = ["-o", "tcp.try_heuristic_first:TRUE", "-O", "iwarp_mpa,iwarp_ddp_rdmap"];
  const text = outputOf("tshark", ["-n", "-r", file, ...options]);
  const valuesOf = (label: string) =>
    [...text.matchAll(new RegExp(`(?:^ +|= )${label}: (.*)$`, "gm"))].map(([, value]) => value);
  return { text, valuesOf };
}

function expectJobs(file: string, crc: boolean): void {
  const { text, valuesOf } = decode(file);
  expect(text).not.toMatch(/Malformed|Bad CRC/);
  expect(new Set(valuesOf("OpCode"))).toEqual(
    new Set([
      "Write (0x0)",
      "Read Request (0x1)",
      "Read Response (0x2)",
      "Send (0x3)",
      "Send with Invalidate (0x4)",
    ]),
  );
  const reads = valuesOf("RDMA Read Message Size");
  expect(reads.filter((size) => size === "131072 bytes")).toHaveLength(4);
  expect(text.match(/Good CRC32/g) ?? []).toHaveLength(crc ? valuesOf("OpCode").length : 0);
}

test.each([
  { host: "127.0.0.1", crc: false },
  { host: "[::1]", crc: true },
])("the captures of both ends on $host, CRCs: $crc", async ({ host, crc }) => {
  const [ofTarget, ofHost] = ["target", "host"].map((end) => join(folder, `${end}-${crc}.pcap`));
  const target = await startTarget({ listen: [`iwarp://${host}:0`], pcap: ofTarget });
  await runJobs({ target: target.url, jobs, dataDigest: crc, pcap: ofHost });
  await target.close();
  expectJobs(ofTarget, crc);
  expectJobs(ofHost, crc);
});

test("the model's capture", async () => {
  const pcap = join(folder, "modelled.pcap");
  await compare({ jobs, transports: ["iwarp"], pcap });
  const { text, valuesOf } = decode(pcap);
  expect(text).not.toMatch(/Malformed|Bad CRC/);
  expect(valuesOf("RDMA Read Message Size").filter((size) => /^131072 /.test(size))).toHaveLength(
    4,
  );
});

test("a Terminate for a Write with a wrong key", async () => {
  const pcap = join(folder, "terminate.pcap");
  const target = await startTarget({ listen: ["iwarp://127.0.0.1:0"], pcap });
  const socket = connect(Number(new URL(target.url).port), "127.0.0.1");
  const request = `0001 0020 0000 0000 2000 1f00 ${"00".repeat(24)}`;
  const write = "0012 c140 00001234 0000000000000000 ffffffff 00000000";
  const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
  socket.write(Buffer.concat([Buffer.from("MPA ID Req Frame"), hex(request)]));
  await once(socket, "data");
  socket.write(hex(write));
  await once(socket.resume(), "close");
  await target.close();
  const { text, valuesOf } = decode(pcap);
  expect(text).not.toContain("Malformed");
  expect(
    ["Layer", "Error Code for DDP Tagged Buffer", "Terminated DDP Header"].map(valuesOf),
  ).toEqual([["DDP (0x1)"], ["Invalid STag (0x00)"], ["c140000012340000000000000000"]]);
});
