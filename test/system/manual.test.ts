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
import { optionNames } from "@nvmeof/workload";
import { expect, it } from "vitest";
import { nvmeof, scratchFolder, start } from "../support/command-line.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PAGES = ["README.md", "CHANGELOG.md"].concat(
  readdirSync(join(ROOT, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
);

const textOf = (page) => readFileSync(join(ROOT, page), "utf8");
const proseOf = (page) => textOf(page).replace(/^```[^]*?^```/gm, "");
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, inner]) => inner);

const blocksOf = (page, language) =>
  matches(textOf(page), new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, "gm"));

/** The arguments of each use of a command in the guides. */
const usesOf = (command) =>
  PAGES.filter((page) => page.startsWith("docs/guides/"))
    .flatMap((page) => blocksOf(page, "sh"))
    .flatMap((block) => matches(block.replaceAll("\\\n", ""), /^npx nvmeof (.*)/gm))
    .map((line) => line.split(/ +/))
    .filter(([name]) => name === command);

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
])("the manual has each flag of %s, and the guides no other", async (command, ...pages) => {
  const flags = matches((await nvmeof(command, "--help")).stdout, /^ {2}(?:-\w, )?(--[\w-]+)/gm);
  const documented = matches(
    ["command-line", ...pages].map((page) => textOf(`docs/${page}.md`)).join(),
    /(--[\w-]+)/g,
  );
  expect(flags).toContain("--json");
  expect(flags.filter((flag) => !documented.includes(flag))).toEqual([]);

  const known = [...flags, ...optionNames().map((name) => `--${name}`)];
  const used = matches(usesOf(command).flat().join(" "), / (--[\w-]+)/g);
  expect(used.filter((flag) => !known.includes(flag))).toEqual([]);
});

it("the guides' comparisons are sound, on the files that they have the reader make", async () => {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "database.fio"), blocksOf("docs/guides/choose-a-transport.md", "ini")[0]);
  writeFileSync(join(cwd, "site.yaml"), (await nvmeof("presets", "array")).stdout);
  const runs = usesOf("compare")
    // A dry run writes no report.
    .map((args) => args.filter((arg) => !arg.endsWith("html")))
    .map((args) => start([...args, "--dry-run"], { cwd }).ended);
  expect(await Promise.all(runs)).toMatchObject(Array(3).fill({ status: 0, stderr: "" }));
});

it.each([
  ["docs/guides/test-your-software.md", /pass 1\n/],
  ["docs/library.md", /^$/],
  ["docs/zoned-namespaces.md", /^$/],
  ["docs/replay.md", /^$/],
])("the JavaScript in %s runs as one program", async (page, printed) => {
  const folder = scratchFolder();
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "node_modules", "nvmeof"));
  writeFileSync(join(folder, "job.fio"), "[job]\nrw=read\nsize=64k\n");
  writeFileSync(join(folder, "page.mjs"), blocksOf(page, "js").join(""));
  const { stdout } = await promisify(execFile)(process.execPath, ["page.mjs"], { cwd: folder });
  expect(stdout).toMatch(printed);
});
