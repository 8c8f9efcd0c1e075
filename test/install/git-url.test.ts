// npm builds the package for each install from git, so these run beside the other install tests.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe } from "vitest";
import { installedSuite } from "./installed.js";
import { commitWorkTreeTo } from "./work-tree.js";

const scratch = mkdtempSync(join(tmpdir(), "nvmeof-install-"));
const repository = join(scratch, "repository");

beforeAll(() => commitWorkTreeTo(repository));
afterAll(() => rmSync(scratch, { recursive: true }));

describe("elsewhere", () => {
  describe("from a git URL", () => {
    installedSuite(scratch, () => `git+${pathToFileURL(repository).href}`);
  });
});
