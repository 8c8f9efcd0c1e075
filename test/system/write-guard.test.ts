import { readFileSync } from "node:fs";
import { runJobs } from "nvmeof";
import { describe, expect, it, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { fileOf, nvmeof } from "../support/command-line.js";
import { foreignProxy } from "../support/foreign-proxy.js";
import { MIB, noise } from "../support/lab.js";

const DATA = noise(MIB);

function imageWithData() {
  const file = fileOf(DATA, "disk.img");
  return { file, isIntact: () => readFileSync(file).equals(DATA) };
}

describe("a job that changes data", () => {
  it.each([
    ["run", "--rw=randrw"],
    ["run", "--rw=trim"],
    ["run", "--rw=write", "--threads=2", "--numjobs=2"],
    ["run", "--rw=write", "--verify=crc32c"],
    ["compare", "--live", "--rw=write"],
  ])("leaves an image alone: %s %s %s", async (...args) => {
    const { file, isIntact } = imageWithData();
    const { url } = await startTarget({ namespaces: [{ file }] });
    const { status, stdout } = await nvmeof(...args, `--target=${url}`, "--size=1m", "--json");
    expect([status, isIntact()]).toEqual([2, true]);
    expect(JSON.parse(stdout).error).toEqual({
      code: "writes-refused",
      message: expect.stringMatching(/namespace 1 .* not scratch; .* add --allow-writes/),
    });
  });

  it.each([
    [",scratch", []],
    ["", ["--allow-writes"]],
  ])("writes to an image with %j and %j", async (spec, flags) => {
    const { file, isIntact } = imageWithData();
    const { url } = await startTarget({ namespaces: [`file=${file}${spec}`] });
    const { status } = await nvmeof("run", `--target=${url}`, "--rw=write", ...flags);
    expect([status, isIntact()]).toEqual([0, false]);
  });

  it("is judged by each namespace that it uses, before any job starts", async () => {
    const { file, isIntact } = imageWithData();
    const target = await startTarget({ namespaces: ["size=1m", { file }] });
    const run = (...jobs) => runJobs({ target: target.url, jobs });
    const [first, second] = ["a", "b"].map((filename) => ({ filename, rw: "write" }));
    await expect(run(first, { ...second, stonewall: true })).rejects.toMatchObject({
      code: "writes-refused",
    });
    expect((await target.status()).subsystems[0].counters.writeCommands).toBe(0);
    const { jobs } = await run(first, { ...second, rw: "read" });
    expect([jobs.map(({ error }) => error), isIntact()]).toEqual([[0, 0], true]);
  });

  it("takes no other target's word that a namespace is scratch", async () => {
    const target = await foreignProxy(await startTarget());
    await expect(runJobs({ target, jobs: [{ rw: "write", size: "4k" }] })).rejects.toThrow(
      /not this emulator/,
    );
  });
});

it("hosts are told which namespaces are scratch, and the library writes to any", async () => {
  const [kept, expendable] = [imageWithData(), imageWithData()];
  const images = [{ file: kept.file }, { file: expendable.file, scratch: true }];
  const { url } = await startTarget({ namespaces: [...images, "size=1m", "null,size=1m"] });
  const { namespaces } = await connect(url);
  expect(namespaces.map(({ scratch }) => scratch)).toEqual([false, true, true, true]);
  await namespaces[0].write(0, Buffer.alloc(512));
  expect(kept.isIntact()).toBe(false);
});

describe("a write job whose target gives way to another", () => {
  async function replaceTarget(before, after, options) {
    const first = await startTarget({ namespaces: [before] });
    const { url } = first;
    const jobs = [{ rw: "write", size: "1m", rate_iops: 100, number_ios: 100 }];
    const running = runJobs({ target: url, jobs, reconnectDelay: 0.05, ...options });
    await vi.waitUntil(async () => (await first.status()).subsystems[0].counters.writeCommands, {
      timeout: 20_000,
    });
    await first.close();
    const second = await startTarget({ listen: [url], namespaces: [after] });
    const { error } = (await running).jobs[0];
    return { error, writes: (await second.status()).subsystems[0].counters.writeCommands };
  }

  it.each([false, true])("stays off an image (allowWrites: %s)", async (allowWrites) => {
    const { file, isIntact } = imageWithData();
    expect(await replaceTarget("size=1m", { file }, { allowWrites })).toEqual({
      error: 5,
      writes: 0,
    });
    expect(isIntact()).toBe(true);
  });

  it("stays off the same image, once that is no longer scratch", async () => {
    const { file } = imageWithData();
    expect(await replaceTarget({ file, scratch: true }, { file })).toEqual({ error: 5, writes: 0 });
  });

  it("does not take memory for the image that it had", async () => {
    const { file } = imageWithData();
    const { error } = await replaceTarget({ file }, "size=1m", { allowWrites: true });
    expect(error).toBe(5);
  });

  it("goes on where scratch replaces scratch, or the same image returns", async () => {
    const { file } = imageWithData();
    const outcomes = [
      await replaceTarget("size=1m", "size=1m"),
      await replaceTarget({ file }, { file }, { allowWrites: true }),
    ];
    expect(outcomes.map(({ error, writes }) => [error, writes > 0])).toEqual([
      [0, true],
      [0, true],
    ]);
  });
});
