import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./work-tree.js";

interface Entry {
  readonly resolved?: string;
  readonly hasInstallScript?: boolean;
  readonly optional?: boolean;
  readonly dependencies?: Record<string, string>;
  readonly peerDependencies?: Record<string, string>;
  readonly optionalDependencies?: Record<string, string>;
}

const lockfile = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
const entries = Object.entries<Entry>(lockfile.packages);

test("the lockfile names no registry", () => {
  const sources = entries.flatMap(([, { resolved }]) => resolved ?? []);
  expect(sources.filter((source) => !source.startsWith("packages/"))).toEqual([]);
});

// npm installs only what the lockfile lists, and drops other systems' binaries from it easily.
test("the lockfile has every system's prebuilt binaries", () => {
  const optional = entries.flatMap(([, entry]) => Object.keys(entry.optionalDependencies ?? {}));
  const isListed = (name: string) =>
    entries.some(([path]) => path.endsWith(`node_modules/${name}`));
  expect(optional).toContain("@node-rs/crc32-darwin-arm64");
  expect(optional.filter((name) => !isListed(name))).toEqual([]);
});

test("no package that is needed has an install script, which might call a compiler", () => {
  const building = entries.filter(([, entry]) => entry.hasInstallScript && !entry.optional);
  expect(building.map(([path]) => path)).toEqual([]);
});

// npm takes whatever a bundled package depends on, even as a peer, to be part of the bundle: it
// packs a dependency, and under -g it leaves a peer uninstalled.
test("only the root declares dependencies", () => {
  const workspaces = entries.filter(([path]) => path.startsWith("packages/"));
  const declaring = workspaces.filter(([, entry]) => entry.dependencies ?? entry.peerDependencies);
  expect(workspaces).not.toEqual([]);
  expect(declaring.map(([path]) => path)).toEqual([]);
});
