import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { bundle } from "./bundle.js";

/** Bundles the command once for a whole run, for `start` in `command-line.ts`. */
export async function setup(project: TestProject) {
  const folder = mkdtempSync(join(tmpdir(), "nvmeof-bundle-"));
  const entry = join(project.config.root, "entry/nvmeof.js");
  project.provide("bundledCommand", await bundle(entry, folder));
  return () => rmSync(folder, { recursive: true });
}
