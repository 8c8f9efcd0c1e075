/** Files for both targets to serve. */

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const folders: string[] = [];

/** An empty image in a new folder under `parent`, which lasts until `removeImages`. */
export function makeImage(parent: string, mib: number): string {
  const folder = mkdtempSync(join(parent, "nvmeof-bench-"));
  folders.push(folder);
  const path = join(folder, "disk.img");
  writeFileSync(path, "");
  truncateSync(path, mib * 1024 * 1024);
  return path;
}

export function removeImages(): void {
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true });
}

/** Writes an image out and drops it from the page cache, which needs no root. */
export function evict(path: string): void {
  execFileSync("dd", [`of=${path}`, "oflag=nocache", "conv=notrunc,fdatasync", "count=0"], {
    stdio: "ignore",
  });
}
