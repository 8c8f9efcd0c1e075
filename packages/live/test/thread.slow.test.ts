import { spawnSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { expect, it } from "vitest";
import { fileOf } from "../../../test/support/command-line.js";

const built = (name) => JSON.stringify(new URL(`../dist/${name}.js`, import.meta.url));

/** It says when it begins, and then spends all its time where koffi cannot bear to be ended. */
const BUSY_THREAD = `
  import { loadCLibrary } from ${built("c-library")};
  import { serveThread } from ${built("thread")};
  serveThread((_, log) => ({
    *work() {
      loadCLibrary();
      log.info({}, "under way");
      for (;;) loadCLibrary().func("int getpagesize()");
    },
  }));`;

it.runIf(process.platform === "linux").each([
  ["stop", "for (const thread of threads) await promised(thread.stop());"],
  ["an exit", "process.exit(0);"],
])("threads that are setting up the C library are ended by %s without an abort", (_, ending) => {
  const entry = JSON.stringify(pathToFileURL(fileOf(BUSY_THREAD, "thread.mjs")));
  const program = `
    import { promised } from ${built("promises")};
    import { startThread } from ${built("thread")};
    const start = () => new Promise((resolve) => {
      const thread = startThread(new URL(${entry}), {}, { info: () => resolve(thread) });
      promised(thread.remote.work()).catch(() => {});
    });
    const threads = await Promise.all([start(), start(), start(), start()]);
    ${ending}`;
  const ended = spawnSync(process.execPath, [fileOf(program, "main.mjs")], { encoding: "utf8" });
  expect(ended).toMatchObject({ status: 0, signal: null, stderr: "" });
});
