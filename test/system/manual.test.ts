import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { nvmeof, scratchFolder } from "../support/command-line.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PAGES = ["README.md", "CHANGELOG.md"].concat(
  readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
);

const textOf = (page) => readFileSync(join(ROOT, page), "utf8");
const proseOf = (page) => textOf(page).replace(/^```[^]*?^```/gm, "");
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, inner]) => inner);

/** As GitHub makes them from the headings. */
const anchorsOf = (page) =>
  matches(proseOf(page), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

it.each(PAGES)("each link in %s leads somewhere", (page) => {
  const broken = matches(proseOf(page), /\]\((?!https?:)(.*?)\)/g).filter((link) => {
    const [file, anchor] = link.split("#");
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

it("the README leads to every page", () => {
  const linked = matches(textOf("README.md"), /\]\(([\w/-]+\.md)/g);
  expect(PAGES.filter((page) => !linked.includes(page))).toEqual(["README.md"]);
});

it.each([
  ["target", "target"],
  ["connect", "command-line"],
  ["run", "command-line"],
  ["check", "check"],
  ["ctl", "ctl"],
  ["compare", "compare"],
  ["explore", "explore", "compare"],
])("the manual has each flag of %s", async (command, ...pages) => {
  const flags = matches((await nvmeof(command, "--help")).stdout, /^ {2}(?:-\w, )?(--[\w-]+)/gm);
  const documented = matches(
    ["command-line", ...pages].map((page) => textOf(`docs/${page}.md`)).join(),
    /(--[\w-]+)/g,
  );
  expect(flags).toContain("--json");
  expect(flags.filter((flag) => !documented.includes(flag))).toEqual([]);
});

it.each([
  ["README.md", "unrecovered-read-error\n"],
  ["docs/library.md", ""],
  ["docs/zoned-namespaces.md", ""],
  ["docs/replay.md", ""],
])("the JavaScript in %s runs as one program", async (page, printed) => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules", "nvmeof"));
  writeFileSync(join(folder, "job.fio"), "[job]\nrw=read\nsize=64k\n");
  writeFileSync(join(folder, "page.mjs"), matches(textOf(page), /^```js\n([^]*?)^```/gm).join(""));
  const { stdout } = await promisify(execFile)(process.execPath, ["page.mjs"], { cwd: folder });
  expect(stdout).toBe(printed);
});
