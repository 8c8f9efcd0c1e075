import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { NVMEOF, outputOf } from "./support/tools.js";

const folder = mkdtempSync(join(tmpdir(), "nvmeof-tshark-"));
afterAll(() => rmSync(folder, { recursive: true }));

const PduType = { icReq: 0, icResp: 1, command: 4, response: 5, h2cData: 6, c2hData: 7, r2t: 9 };
const GOOD = 1;
const CHECKS = [
  "ip.check_checksum",
  "tcp.check_checksum",
  "nvme-tcp.check_hdgst",
  "nvme-tcp.check_ddgst",
];

/** One write fits in a capsule, and the other needs an R2T. */
const JOBS = ["--rw=write", "--verify=crc32c", "--iodepth=4"].concat(
  ["--name=in-capsule", "--bs=4k", "--size=64k"],
  ["--name=r2t", "--bs=128k", "--size=512k", "--offset=1m"],
);

/** Runs the jobs with both ends capturing, and returns the target's port. */
async function captureJobs(host: string, flags: string[], files: { target: string; run: string }) {
  const args = ["target", "--json", "--log-level=warn", `--listen=tcp://${host}:0`];
  const target = spawn(process.execPath, [NVMEOF, ...args, "--pcap", files.target], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exit = once(target, "exit");
  try {
    const [ready] = await once(createInterface(target.stdout), "line");
    const [url] = JSON.parse(ready).listeners;
    const hostFlags = ["--target", url, "--pcap", files.run, ...flags];
    outputOf(process.execPath, [NVMEOF, "run", ...hostFlags, ...JOBS]);
    return new URL(url).port;
  } finally {
    target.kill();
    await exit;
  }
}

/** Every value that tshark finds for each field, in the whole capture. */
function decode<Field extends string>(file: string, port: string, fields: readonly Field[]) {
  const text = outputOf("tshark", [
    ...["-n", "-r", file, "-d", `tcp.port==${port},nvme-tcp`],
    ...CHECKS.flatMap((check) => ["-o", `${check}:TRUE`]),
    ...["-T", "fields", ...fields.flatMap((field) => ["-e", field])],
  ]);
  const frames = text.split("\n").map((line) => line.split("\t"));
  const valuesAt = (column: number) =>
    frames.flatMap((frame) => frame[column]?.split(",") ?? []).filter(Boolean);
  const columns = fields.map((field, column) => [field, valuesAt(column)]);
  return Object.fromEntries(columns) as Record<Field, string[]>;
}

const count = (values: string[], wanted: number) =>
  values.filter((value) => Number(value) === wanted).length;

const FIELDS = [
  "frame.number",
  "_ws.malformed",
  "_ws.expert.severity",
  "ip.checksum.status",
  "tcp.checksum.status",
  "nvme-tcp.type",
  "nvme-tcp.hdgst.status",
  "nvme-tcp.ddgst.status",
  "nvme-tcp.flags.pdu.ddgst",
  "nvme.cmd.opc",
] as const;
const SEVERITY_WARNING = 0x600000;

describe.each([
  { family: "IPv4", host: "127.0.0.1", digests: false },
  { family: "IPv4", host: "127.0.0.1", digests: true },
  { family: "IPv6", host: "[::1]", digests: true },
])("$family, digests: $digests", ({ family, host, digests }) => {
  const fileOf = (command: string) => join(folder, `${family}-${digests}-${command}.pcap`);
  let port: string;
  beforeAll(async () => {
    const flags = digests ? ["--hdr-digest", "--data-digest"] : [];
    port = await captureJobs(host, flags, { target: fileOf("target"), run: fileOf("run") });
  });

  describe.each(["target", "run"])("the capture of %s", (command) => {
    let seen: Record<(typeof FIELDS)[number], string[]>;
    beforeAll(() => {
      seen = decode(fileOf(command), port, FIELDS);
    });

    test("has nothing malformed, and draws no warning", () => {
      expect(seen["_ws.malformed"]).toEqual([]);
      expect(seen["_ws.expert.severity"].filter((each) => +each >= SEVERITY_WARNING)).toEqual([]);
    });

    test("has good checksums in every frame", () => {
      const frames = seen["frame.number"].length;
      expect(count(seen["tcp.checksum.status"], GOOD)).toBe(frames);
      expect(count(seen["ip.checksum.status"], GOOD)).toBe(family === "IPv4" ? frames : 0);
    });

    test("has every kind of PDU, and an R2T for the large writes alone", () => {
      const types = seen["nvme-tcp.type"];
      expect(new Set(types.map(Number))).toEqual(new Set(Object.values(PduType)));
      expect(count(seen["nvme.cmd.opc"], 0x01)).toBe(16 + 4);
      expect(count(types, PduType.r2t)).toBe(4);
    });

    test(digests ? "has a good digest wherever one is due" : "has no digest", () => {
      const types = seen["nvme-tcp.type"];
      const afterSetup = types.length - count(types, PduType.icReq) - count(types, PduType.icResp);
      const withData = count(seen["nvme-tcp.flags.pdu.ddgst"], 1);
      const good = (length: number) => Array(digests ? length : 0).fill(`${GOOD}`);
      // Each of the 20 blocks travels once each way.
      if (digests) expect(withData).toBeGreaterThan(2 * 20);
      expect(seen["nvme-tcp.hdgst.status"]).toEqual(good(afterSetup));
      expect(seen["nvme-tcp.ddgst.status"]).toEqual(good(withData));
    });
  });
});

describe("a capture in virtual time", () => {
  const file = join(folder, "modelled.pcap");
  const capture = (...settings: string[]) => {
    const flags = ["--transports=tcp", "--hdr-digest", "--data-digest", "--pcap", file];
    outputOf(process.execPath, [NVMEOF, "compare", ...flags, ...settings, ...JOBS]);
  };

  test("decodes whole, at the scenario's MTU and distance", () => {
    capture("--set=ethernet.mtu=1500", "--set=path.metres=100000");
    const seen = decode(file, "4420", [...FIELDS, "ip.len", "tcp.analysis.initial_rtt"]);
    expect(seen["_ws.malformed"]).toEqual([]);
    expect(count(seen["tcp.checksum.status"], GOOD)).toBe(seen["frame.number"].length);
    expect(count(seen["nvme.cmd.opc"], 0x01)).toBe(16 + 4);
    expect(count(seen["nvme-tcp.ddgst.status"], GOOD)).toBe(
      count(seen["nvme-tcp.flags.pdu.ddgst"], 1),
    );
    // The capture leaves out the 12 bytes of TCP's timestamp option.
    expect(Math.max(...seen["ip.len"].map(Number))).toBe(1488);
    expect(Number(seen["tcp.analysis.initial_rtt"][0])).toBeCloseTo(0.00099, 4);
  });

  test("shows what loss makes TCP send again", () => {
    capture("--set=ethernet.mtu=1500", "--set=path.loss=0.03");
    const seen = decode(file, "4420", ["tcp.analysis.lost_segment", "tcp.analysis.retransmission"]);
    expect(seen["tcp.analysis.lost_segment"].length).toBeGreaterThan(0);
    expect(seen["tcp.analysis.retransmission"].length).toBeGreaterThan(0);
  });
});
