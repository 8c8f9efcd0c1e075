import { spawnSync } from "node:child_process";
import {
  copyFileSync,
  linkSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startTarget } from "nvmeof";
import { nvmeof, scratchFolder } from "../support/command-line.js";
import { MIB, noise } from "../support/lab.js";

const LIBRARY = new URL("../../entry/index.js", import.meta.url);
const listen = ["tcp://127.0.0.1:0"];

async function serve(...namespaces) {
  const target = await startTarget({ listen, namespaces });
  onTestFinished(() => target.close());
  return target;
}

/** Runs a script that has the library, after `prelude` in a shell that `wrapper` starts. */
function runScript(wrapper, prelude, script) {
  const source = `import { connect, startTarget } from "${LIBRARY}"; ${script}`;
  const shell = ["sh", "-c", `${prelude} && exec "$0" --input-type=module -e "$1"`];
  const [command, ...args] = [...wrapper, ...shell, process.execPath, source];
  const { stdout, stderr } = spawnSync(command, args, { encoding: "utf8" });
  return stdout.trim() || stderr;
}
const opening = (namespace) =>
  `startTarget(${JSON.stringify({ listen, namespaces: [namespace] })})`;
const tryOpening = (namespace) =>
  `console.log(await ${opening(namespace)}.then((t) => t.close(), (error) => error.message));`;
const canUnshare = spawnSync("unshare", ["-rmn", "true"]).status === 0;

describe("an image that a target has open", () => {
  it("is refused to another, by any name, until it is closed", async () => {
    const folder = scratchFolder();
    const [file, soft, hard] = ["disk.img", "soft", "hard"].map((name) => join(folder, name));
    const first = await serve({ file, size: "1m" });
    symlinkSync(file, soft);
    linkSync(file, hard);
    for (const name of [file, soft, hard, `${folder}/./disk.img`])
      await expect(serve({ file: name, size: "2m" })).rejects.toMatchObject({
        code: "image-in-use",
      });
    expect(await nvmeof("target", `--listen=${listen}`, `--namespace=file=${hard}`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/hard is in use by another target/),
    });
    expect(statSync(file).size).toBe(MIB);
    await first.close();
    await serve({ file: soft });
  });

  it.runIf(canUnshare)("is refused to a target in another container", async () => {
    const file = join(scratchFolder(), "disk.img");
    await serve({ file, size: "1m" });
    expect(runScript(["unshare", "-rn"], "true", tryOpening({ file }))).toMatch(/is in use/);
  });

  it("goes to just one of the targets that start at once", async () => {
    const namespace = { file: join(scratchFolder(), "disk.img"), size: "1m" };
    const outcomes = await Promise.allSettled([1, 2, 3, 4].map(() => serve(namespace)));
    expect(outcomes.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    expect(statSync(namespace.file).size).toBe(MIB);
  });

  it("is let go by a target that fails to start", async () => {
    const [file, copy] = ["disk.img", "copy.img"].map((name) => join(scratchFolder(), name));
    await (await serve({ file, size: "1m" })).close();
    await expect(serve({ file }, { file })).rejects.toThrow(/is in use/);
    for (const suffix of ["", ".nvmeof.json"]) copyFileSync(file + suffix, copy + suffix);
    await expect(serve({ file }, { file: copy })).rejects.toThrow(/two namespaces have the UUID/);
    await serve({ file });
    await serve({ file: copy });
  });
});

describe("a creation that fails leaves nothing behind", () => {
  it("when the image is too large", () => {
    const folder = scratchFolder();
    const script = tryOpening({ file: join(folder, "disk.img"), size: "1g" });
    expect(runScript([], "ulimit -f 100", script)).toMatch(/disk.img: file too large/);
    expect(readdirSync(folder)).toEqual([]);
  });

  it("when its identity cannot be kept", async () => {
    const folder = scratchFolder();
    mkdirSync(join(folder, "disk.img.nvmeof.json"));
    await expect(serve({ file: join(folder, "disk.img"), size: "1m" })).rejects.toThrow(/cannot/);
    expect(readdirSync(folder)).toEqual(["disk.img.nvmeof.json"]);
  });
});

it.runIf(canUnshare)("fails the write that finds the disk full, and keeps the others", () => {
  const folder = scratchFolder();
  const script = `
    const visit = async (use) => {
      const target = await ${opening({ file: join(folder, "disk.img"), size: "8m" })};
      const host = await connect(target.url);
      await use(host.namespaces[0]);
      await host.close();
      await target.close();
    };
    const dataOf = (i) => Buffer.alloc(65536, i + 1);
    let written = 0, intact = 0, status;
    await visit(async (disk) => {
      try {
        for (; ; written++) await disk.write(written * 128, dataOf(written));
      } catch (error) {
        status = error.status;
      }
      await disk.write(0, dataOf(0));
      await disk.flush();
    });
    await visit(async (disk) => {
      for (let i = 0; i < written; i++) intact += dataOf(i).equals(await disk.read(i * 128, 128));
    });
    console.log(JSON.stringify({ written, intact, status }));`;
  const printed = runScript(["unshare", "-rm"], `mount -t tmpfs -o size=1m none ${folder}`, script);
  expect(JSON.parse(printed)).toEqual({ written: 15, intact: 15, status: 0x81 });
});

it.runIf(canUnshare)("serves a read-only image from a read-only mount, as the same disk", () => {
  const folder = scratchFolder();
  const file = join(folder, "disk.img");
  writeFileSync(file, noise(4096));
  const script = `
    for (const start of [1, 2]) {
      const target = await ${opening({ file, readOnly: true })};
      console.log((await target.status()).subsystems[0].namespaces[0].uuid);
      await target.close();
    }`;
  const printed = runScript(["unshare", "-rm"], `mount -o bind,ro ${folder} ${folder}`, script);
  expect(printed).toMatch(/^([\da-f-]{36})\n\1$/);
});
