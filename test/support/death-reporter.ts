// When a test file's process dies, vitest says neither which file it was nor how it died, and the
// process's last words are far up the log. This puts all three at the end.

import { subscribe } from "node:diagnostics_channel";
import type { Reporter } from "vitest/node";

const LAST_WORDS_CHARACTERS = 4000;

export function deathReporter(): Reporter {
  const deaths: string[] = [];
  // Vitest does not show its processes, but Node announces each one.
  subscribe("child_process", ({ process: child }) => {
    let words = "";
    child.once("spawn", () =>
      child.stderr?.on("data", (text) => (words = (words + text).slice(-LAST_WORDS_CHARACTERS))),
    );
    child.once("close", (status, signal) => {
      if (child.killed || status === 0) return;
      deaths.push(`A process ended with ${signal ?? `status ${status}`}. It last said:\n${words}`);
    });
  });

  return {
    onTestRunEnd(files, errors) {
      const unfinished = files.filter((file) => ["queued", "pending"].includes(file.state()));
      const told = deaths.splice(0);
      if (errors.length === 0 || unfinished.length === 0) return;
      for (const death of told) console.error(death);
      for (const file of unfinished) {
        const [first] = file.children.allTests("pending");
        // Results are sent ten times a second, so those of the last few tests may be lost.
        const where = first ? `, in or soon after "${first.fullName}"` : "";
        console.error(`${file.relativeModuleId} did not finish${where}`);
      }
    },
  };
}
