import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { encodeFcoe, Fabric, NodePort } from "@nvmeof/fibre-channel";
import { fcipTerms } from "@nvmeof/transport-fc";
import { runTask, VirtualClock } from "@nvmeof/wire";
import { runJobs, startTarget } from "nvmeof";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { NVMEOF, outputOf } from "./support/tools.js";

const folder = mkdtempSync(join(tmpdir(), "nvmeof-fc-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** FC-NVMe's commands have FCP's TYPE, so tshark 4.0 would take them for broken SCSI. */
function decode(file: string, fields: readonly string[], options: readonly string[] = []) {
  const all = ["_ws.col.Info", "_ws.expert", "fc.r_ctl", ...fields];
  const text = outputOf("tshark", [
    ...["-n", "-r", file, "--disable-protocol", "fcp", "-Y", "fc", ...options],
    ...["-T", "fields", ...all.flatMap((field) => ["-e", field])],
  ]);
  const lines = text.trimEnd().split("\n");
  return lines.map((line) => Object.fromEntries(line.split("\t").map((each, i) => [all[i], each])));
}

type Frames = ReturnType<typeof decode>;
const column = (frames: Frames, field: string) => frames.map((each) => each[field]).filter(Boolean);
const distinct = (frames: Frames, field: string) => [...new Set(column(frames, field))].sort();
const services = (frames: Frames) =>
  column(frames, "_ws.col.Info").filter((info) => /LOG|PRLI|_ID|_FT/.test(info));
const changes = (frames: Frames) =>
  column(frames, "_ws.col.Info").filter((info) => /SCR|RSCN/.test(info));
const answered = (...names: string[]) => names.flatMap((name) => [name, `ACC (${name})`]);

const LOGINS = answered("FLOGI", "PLOGI", "RFT_ID", "RFF_ID", "GID_FT", "GFF_ID", "PLOGI", "PRLI");

/** Moves each frame, CRC and all, from FCIP into FCoE, where tshark checks CRCs. */
function asFcoe(segments: readonly string[], file: string) {
  const packets = segments.map((segment) => {
    const [sof, frame, eof] = [segment.slice(56, 58), segment.slice(64, -8), segment.slice(-8, -6)];
    const ethernet = `${"0efc00000001".repeat(2)}8906${"00".repeat(13)}${sof}${frame}${eof}000000`;
    return Buffer.from(ethernet, "hex");
  });
  return writeCapture(packets, file);
}

function writeCapture(packets: readonly Uint8Array[], file: string) {
  const header = Buffer.from("d4c3b2a10200040000000000000000000000040001000000", "hex");
  const records = packets.map((packet) => {
    const record = Buffer.concat([Buffer.alloc(16), packet]);
    for (const at of [8, 12]) record.writeUInt32LE(record.length - 16, at);
    return record;
  });
  writeFileSync(file, Buffer.concat([header, ...records]));
  return file;
}

describe("a live capture", () => {
  const files = { target: join(folder, "target.pcap"), host: join(folder, "host.pcap") };
  let port: string;

  beforeAll(async () => {
    const target = await startTarget({ listen: ["fc://127.0.0.1:0"], pcap: files.target });
    port = new URL(target.url).port;
    const jobs = [{ rw: "write", bs: "128k", size: "512k", iodepth: 4, verify: "crc32c" }];
    await runJobs({ target: target.url, pcap: files.host, jobs }).finally(() => target.close());
  });

  test.each(["target", "host"] as const)("at the %s decodes, with good CRCs", (end) => {
    const fields = [
      "tcp.payload",
      "fcip.sof",
      "fcip.eof",
      "fcels.npname",
      "fcels.logi.rcvsize",
    ].concat("fcdns.rply.portid", "fcdns.req.fc4type", "fcels.prlilo.type");
    const frames = decode(files[end], fields, ["-d", `tcp.port==${port},fcip`]);
    // One visit to discover, and one to run.
    const visit = [...LOGINS, ...answered("LOGO", "LOGO")];
    expect(services(frames).sort()).toEqual([...visit, ...visit].sort());
    expect(services(frames).slice(0, LOGINS.length)).toEqual(LOGINS);
    expect(column(frames, "_ws.expert")).toEqual([]);
    expect(changes(frames)).toEqual(answered("SCR", "SCR"));
    expect([distinct(frames, "fcip.sof"), distinct(frames, "fcip.eof")]).toEqual([
      ["0x2e", "0x36"],
      ["0x41", "0x42"],
    ]);
    expect(distinct(frames, "fcels.logi.rcvsize")).toEqual(["2112"]);
    expect(distinct(frames, "fcdns.rply.portid")).toEqual(["01.01.00,01.01.01"]);
    expect(distinct(frames, "fcels.prlilo.type")).toEqual(["40"]);
    expect(distinct(frames, "fcdns.req.fc4type")).toEqual(["0x28"]);
    const portBytes = Number(port).toString(16).padStart(4, "0").replace(/../, "$&:");
    expect(column(frames, "fcels.npname")).toContainEqual(
      expect.stringMatching(`^30:01.*${portBytes}$`),
    );
    expect(frames.filter((each) => each["fc.r_ctl"] === "0x01").length).toBeGreaterThan(512);

    // One more frame, with a changed byte, shows that the check can fail.
    const segments = column(frames, "tcp.payload");
    const damaged = `${segments[0].slice(0, 200)}ff${segments[0].slice(202)}`;
    const checked = decode(asFcoe([...segments, damaged], join(folder, "moved.pcap")), [
      "fcoe.crc.status",
    ]);
    expect(column(checked, "fcoe.crc.status")).toEqual([...frames.map(() => "1"), "0"]);
  });
});

describe.each([
  ["fc", 1, LOGINS],
  ["fc", 0, ["FLOGI", "FLOGI", "ACC (FLOGI)", "ACC (FLOGI)", ...answered("PLOGI", "PRLI")]],
  ["fcoe", 1, LOGINS],
])("a capture of modelled %s with %i switches", (transport, switches, logins) => {
  test("decodes, with good CRCs, and shows ABTS after a loss", () => {
    const file = join(folder, `${transport}-${switches}.pcap`);
    outputOf(process.execPath, [
      ...[NVMEOF, "compare", "--transports", transport, "--pcap", file],
      ...["--set", `path.switches=${switches}`, "--set", "path.loss=0.005"],
      ...["--rw=write", "--bs=32k", "--size=1m", "--iodepth=2", "--verify=crc32c"],
    ]);
    const frames = decode(file, ["fcoe.crc.status", "fcels.logi.b2b"]);
    expect(services(frames).slice(0, logins.length).sort()).toEqual(logins.toSorted());
    expect(column(frames, "fcoe.crc.status")).toEqual(frames.map(() => "1"));
    expect(column(frames, "_ws.expert")).toEqual([]);
    expect(distinct(frames, "fcels.logi.b2b")).toEqual(["40"]);
    expect(column(frames, "_ws.col.Info")).toContain("ABTS");
  });
});

test("SCR and RSCN decode, with no malformed frame", () => {
  const clock = new VirtualClock();
  const fabric = new Fabric({ clock, terms: fcipTerms(0), sharesZone: () => true });
  const packets: Uint8Array[] = [];
  for (const serial of [1, 2]) {
    let receiver;
    const record = (frame) =>
      serial === 1 && packets.push(Buffer.concat([encodeFcoe(frame)].flat()));
    const port = fabric.addPort((frame) => {
      record(frame);
      receiver.onFrame(frame);
    });
    const send = (frame) => {
      record(frame);
      port.route(frame);
    };
    const link = { start: (given) => (receiver = given), send };
    const settings = { clock, terms: fcipTerms(serial), protocol: { type: 0x28, features: 1 } };
    runTask(new NodePort(link, settings, () => {}).join(), () => {});
  }
  fabric.ports[1].goOffline();

  const fields = [
    "fcels.scr.regn",
    "fcels.rscn.addrfmt",
    "fcels.rscn.evqual",
    "fcels.rscn.page_len",
    "fcels.rscn.payload_len",
    "fcels.rscn.domain",
    "fcels.rscn.area",
    "fcels.rscn.port",
  ];
  const file = writeCapture(packets, join(folder, "rscn.pcap"));
  const frames = decode(file, [...fields, "_ws.malformed", "fcoe.crc.status"]);
  expect(changes(frames)).toEqual(answered("SCR", "RSCN"));
  expect(fields.map((field) => column(frames, field).map(Number))).toEqual([
    [3],
    [0],
    [0],
    [4],
    [8],
    [1],
    [1],
    [1],
  ]);
  expect([...column(frames, "_ws.expert"), ...column(frames, "_ws.malformed")]).toEqual([]);
  expect(column(frames, "fcoe.crc.status")).toEqual(packets.map(() => "1"));
});
