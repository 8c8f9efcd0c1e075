import { describe, expect, it } from "vitest";
import { readSettings } from "../src/settings-file.js";

const read = (content) => readSettings("s.yaml", Buffer.from(content));
const YAML =
  "# a comment\nhost: &both\n  cores: 4\ntarget:\n  <<: *both\nssd:\npath: { loss: 1e-4 }\n";

it("gives each value as it was written, with its line", () => {
  expect(read(YAML)).toEqual([
    { key: "host.cores", text: "4", origin: "s.yaml:3" },
    { key: "target.cores", text: "4", origin: "s.yaml:3" },
    { key: "path.loss", text: "1e-4", origin: "s.yaml:7" },
  ]);
});

it.each([
  ["CRLF", YAML.replaceAll("\n", "\r\n")],
  ["CR", YAML.replaceAll("\n", "\r")],
  ["the no-break spaces of a web page", YAML.replace(/(?<=[:\n] ?) /g, "\u00a0")],
  ["a byte-order mark", `\ufeff${YAML}`],
  ["UTF-16", Buffer.from(`\ufeff${YAML}`, "utf16le")],
])("reads the same with %s", (_, content) => expect(read(content)).toEqual(read(YAML)));

it("reads JSON, dotted keys and an empty file", () => {
  expect(read('{\n\t"ethernet": {"pfc": false},\n\t"path.metres": 5\n}')).toMatchObject([
    { key: "ethernet.pfc", text: "false" },
    { key: "path.metres", text: "5", origin: "s.yaml:3" },
  ]);
  expect(read("")).toEqual([]);
});

it("reads JSON with comments, and leaves a URL alone", () => {
  const text = '// one\n{ /* two\n */ "a": "x // y", // three\n b: tcp://host }';
  expect(read(text)).toEqual([
    { key: "a", text: "x // y", origin: "s.yaml:3" },
    { key: "b", text: "tcp://host", origin: "s.yaml:4" },
  ]);
});

it("keeps each line in its place after a comment that begins one", () => {
  expect(read('{\n// one\n/* two */\n"a": 1}')).toEqual([
    { key: "a", text: "1", origin: "s.yaml:4" },
  ]);
});

it("lets a key beat a merged one, wherever it stands", () => {
  expect(read("a: &a {x: 1}\nb: {x: 2, <<: *a}").at(-1)).toMatchObject({ key: "b.x", text: "2" });
});

describe("refuses", () => {
  const level = (i) =>
    `l${i}: &l${i} {${[..."abcdefghi"].map((key) => `${key}: *l${i - 1}`).join(", ")}}`;
  it.each([
    ["a list", "host:\n  cores: [1, 2]", /s.yaml:2: host.cores must be a single value/],
    ["a key that stands twice", "a: 1\na: 2", /s.yaml:2: .*unique/],
    ["broken syntax", "a: 1\nb: {c: 1", /s.yaml:2/],
    ["plain text", "hello", /expected lines/],
    ["an alias of itself", "a: &a {b: *a}", /s.yaml:1: \*a names no value/],
    [
      "an alias bomb",
      ["l0: &l0 x", ...[1, 2, 3, 4, 5, 6, 7].map(level)].join("\n"),
      /passes the limit/,
    ],
    ["endless nesting", "[".repeat(60_000), /s.yaml:1: it passes the limit/],
    ["two documents", "a: 1\n---\na: 2", /s.yaml:2: a second document/],
    ["a Markdown fence", "```yaml\na: 1\n```", /take out Markdown/],
    ["tabs", "a:\n\tb: 1", /s.yaml:2: .*not tabs/],
    ["another encoding", Buffer.from("a: 1\nb: caf\xe9", "latin1"), /s.yaml:2: .*not UTF-8/],
    ["UTF-16 with no mark", Buffer.from(YAML, "utf16le"), /save it as UTF-8/],
    ["a huge file", "#".repeat(70_000), /larger than the limit/],
  ])("%s", (_, content, message) => expect(() => read(content)).toThrow(message));
});
