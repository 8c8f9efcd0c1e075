// Each subcommand once, from the modules that are shipped. The slow tests go into the detail.

import { join } from "node:path";
import { expect, it } from "vitest";
import { nvmeof, scratchFolder, targetProcess } from "../support/command-line.js";

async function json(...args) {
  const { status, stdout, stderr } = await nvmeof(...args, "--json");
  expect(status, stderr).toBe(0);
  return JSON.parse(stdout);
}

it("a target is discovered, connected to, written to, asked for its status and stopped", async () => {
  const control = `--control=${join(scratchFolder(), "control.sock")}`;
  const { url, ready, child, ended } = await targetProcess(control);
  const [subnqn] = ready.subsystems;
  expect((await json("discover", url)).records).toMatchObject([
    { trtype: "tcp", subnqn },
    { subtype: "current discovery subsystem" },
  ]);
  expect((await json("connect", url)).controller).toMatchObject({ subnqn });
  const job = ["--rw=randwrite", "--size=64k", "--verify=crc32c"];
  expect((await json("run", `--target=${url}`, ...job)).jobs).toMatchObject([
    { error: 0, read: { total_ios: 16 }, write: { total_ios: 16 } },
  ]);
  expect((await json("ctl", control, "status")).subsystems).toMatchObject([
    { counters: { writeCommands: 16 } },
  ]);
  child.kill("SIGTERM");
  expect((await ended).status).toBe(0);
});

it("compare prints a row for each modelled transport", async () => {
  const { status, stdout } = await nvmeof("compare", "--size=64k", "--transports=pcie,tcp");
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^ {2}pcie [^]*^ {2}tcp /m)]);
});

it("a mistake is one line, and status 2", async () => {
  expect(await nvmeof("validate", "no-such-study")).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringMatching(/^nvmeof: .*no-such-study.*\n$/),
  });
});
