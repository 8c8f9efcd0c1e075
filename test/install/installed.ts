import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { ROOT, run } from "./work-tree.js";

const TSC = join(ROOT, "node_modules/typescript/bin/tsc6");

/** The local drive is a worker thread, and needs files that no import leads to. */
function expectToRunJobs(scratch: string, command: string): void {
  const job = ["--rw=randwrite", "--size=1m", "--verify=crc32c", "--numjobs=2", "--threads=2"];
  const flags = ["--target=pcie://", "--offset_increment=1m", "--json"];
  const { jobs, nvmeof } = JSON.parse(run(scratch, command, "run", ...job, ...flags));
  const verified = { error: 0, read: { io_bytes: 2 ** 20 }, write: { io_bytes: 2 ** 20 } };
  expect(nvmeof.transport).toBe("pcie");
  expect(jobs).toMatchObject([verified, verified]);
  // The model needs its profiles, its presets and its worker pool.
  const model = ["--size=64k", "--scenario=rack", "--set=host.count=1", "--transports=pcie,tcp"];
  const { results } = JSON.parse(run(scratch, command, "compare", ...model, "--json"));
  expect(results).toMatchObject([
    { transport: "pcie", ios: 16 },
    { transport: "tcp", ios: 16 },
  ]);
}

/** The page's scripts are files that no import of the server's leads to. */
async function expectToExplore(command: string): Promise<void> {
  const child = spawn(command, ["explore", "--json", "--transports=tcp", "--ios=100"]);
  onTestFinished(() => void child.kill());
  const url = new URL(JSON.parse((await once(createInterface(child.stdout), "line"))[0]).url);
  const get = async (name) =>
    (await fetch(new URL(`/${url.searchParams.get("token")}/${name}`, url))).text();
  expect(await get("browser/updates.js")).toContain('from "idiomorph"');
  expect(await get("browser/idiomorph.js")).toContain("Idiomorph");
  expect(await get("results")).toMatch(/<svg[^]*"outcome":"done"/);
}

/** What must work once npm has installed the package from `source()`, somewhere in `scratch`. */
export function installedSuite(scratch: string, source: () => string): void {
  test("a project gets the command and the typed library", async () => {
    const project = mkdtempSync(join(scratch, "project-"));
    cpSync(join(ROOT, "test/install/consumer"), project, { recursive: true });
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    run(project, "npm", "install", source());
    expectToRunJobs(scratch, join(project, "node_modules/.bin/nvmeof"));
    await expectToExplore(join(project, "node_modules/.bin/nvmeof"));

    expect(existsSync(join(project, "node_modules/@types/node"))).toBe(false);
    run(project, process.execPath, TSC);
    const printed = JSON.parse(run(project, process.execPath, "main.js"));
    expect(printed).toEqual(["tcp", 7, "function", "function", [1, 8]]);
  });

  test("npm install -g gives the command", () => {
    const prefix = mkdtempSync(join(scratch, "prefix-"));
    run(scratch, "npm", "install", "-g", "--prefix", prefix, source());
    expectToRunJobs(scratch, join(prefix, "bin/nvmeof"));
  });
}
