import { execFileSync } from "node:child_process";
import {
  chmodSync,
  linkSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startTarget } from "../support/closing.js";
import { scratchFolder, start } from "../support/command-line.js";
import { noise } from "../support/lab.js";

const FILES = {
  "disk.img": noise(8192),
  "job.fio": "[job]\nrw=read\nsize=4k\n",
  "outer.job": "[job]\ninclude inner.txt\n",
  "inner.txt": "rw=read\nsize=4k\n",
  "t.conf": "listen: [tcp://127.0.0.1:0]\n",
  "scenario.txt": "ssd: { count: 2 }\n",
  "saved.json": '{\n  "subsystems": []\n}\n',
  "notes.txt": "Buy drives.\n",
};
const RUN = "run --rw=read --size=4k";
const COMPARE = "compare --rw=read --transports=pcie --ios=100";

function workingFolder() {
  const cwd = scratchFolder();
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(cwd, name), content);
  symlinkSync("inner.txt", join(cwd, "soft"));
  linkSync(join(cwd, "scenario.txt"), join(cwd, "hard.html"));
  return {
    cwd,
    run: (line) => start(line.split(" "), { cwd }).ended,
    contents: () => readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), "hex")]),
  };
}

it.each([
  ["compare --live --transports=tcp --pcap disk.img", /something other than a capture/],
  ["target t.conf --pcap notes.txt", /something other than a capture/],
  [`${RUN} --output disk.img`, /something other than text/],
  [`${RUN} --output disk.img.nvmeof.json`, /identity file/],
  [`${RUN} --output job.fio`, /looks like a job file/],
  [`${RUN} --output saved.json`, /looks like a job file, a configuration/],
  ["run job.fio --output ./job.fio", /job file/],
  ["run outer.job --output soft", /would replace the job file .*inner.txt/],
  [`${RUN} --output new --pcap ./new`, /would replace the output/],
  [`${RUN} --write_lat_log=x --output x_lat.1.log`, /would replace the log/],
  [`${COMPARE} --scenario scenario.txt --html hard.html`, /would replace the input scenario.txt/],
  [`${COMPARE} --output new --html new`, /would replace the output/],
  ["target t.conf --pcap t.conf", /something other than a capture/],
  ["target t.conf --namespace file=t.conf,size=1m", /is the configuration/],
  ["target t.conf --namespace file=new.img,size=1m --pcap new.img", /new.img/],
])("%s is refused, and changes nothing", async (line, reason) => {
  const { run, contents } = workingFolder();
  const before = contents();
  expect(await run(line)).toMatchObject({ status: 2, stderr: expect.stringMatching(reason) });
  expect(contents()).toEqual(before);
});

it("an image that holds only text is known by its identity file, or by its lock", async () => {
  const { cwd, run } = workingFolder();
  const file = join(cwd, "text.img");
  writeFileSync(file, "text\n".repeat(1024));
  const target = await startTarget({ namespaces: [{ file, readOnly: true }] });
  expect((await run(`${RUN} --output text.img`)).stderr).toMatch(/a running target/);
  await target.close();
  await (await startTarget({ namespaces: [{ file }] })).close();
  expect((await run(`${RUN} --output text.img`)).stderr).toMatch(/it is an image/);
  expect(statSync(file).size).toBe(5120);
});

it("a capture to a pipe is refused, where it would hang", async () => {
  const { cwd, run } = workingFolder();
  execFileSync("mkfifo", ["pipe"], { cwd });
  expect((await run("target t.conf --pcap pipe")).stderr).toMatch(/it is a pipe/);
});

it("a result replaces a result, and a capture a capture, which only its owner can read", async () => {
  const { cwd, run } = workingFolder();
  const { url } = await startTarget();
  const pcap = join(cwd, "trace");
  for (const bytes of [8192, 4096]) {
    const line = `run --target=${url} --rw=read --size=${bytes} --json --output=result --pcap=trace`;
    expect((await run(line)).status).toBe(0);
    expect(JSON.parse(readFileSync(join(cwd, "result"))).jobs[0].read.io_bytes).toBe(bytes);
    expect(statSync(pcap).mode & 0o777).toBe(0o600);
    chmodSync(pcap, 0o644);
  }
});
