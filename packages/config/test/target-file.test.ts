import { describe, expect, it } from "vitest";
import { readTargetFile } from "../src/target/read-target-file.js";

const read = (content) => readTargetFile("t.yaml", Buffer.from(content), {});

const YAML = `version: 1
listen: tcp://127.0.0.1:0
subsystems:
  - nqn: nqn.a
    serial: 0012
    allowedHosts:
    namespaces:
      - &disk { size: 1g, readOnly: Yes, nsid: "7" }
      - { <<: *disk, nsid: 0x8, null: true, nguid: 00000000000000000000000000000001 }
hosts:
  - { nqn: nqn.h, dhchapSecret: "env:KEY", dhchapGroup: null }
faults:
  - { kind: Delay, duration: 50, chance: .5 }
limits:
`;

it("reads each key as its own kind", () => {
  const disk = { size: "1g", readOnly: true, nsid: 7 };
  const nguid = "00000000000000000000000000000001";
  const namespaces = [disk, { ...disk, nsid: 8, null: true, nguid }];
  expect(read(YAML).options).toEqual({
    listen: ["tcp://127.0.0.1:0"],
    subsystems: [{ nqn: "nqn.a", serial: "0012", allowedHosts: [], namespaces }],
    hosts: [{ nqn: "nqn.h", dhchapSecret: "env:KEY", dhchapGroup: "null" }],
    faults: [{ kind: "delay", duration: 50, chance: 0.5 }],
    limits: {},
  });
});

it.each([
  ["CRLF", YAML.replaceAll("\n", "\r\n")],
  ["a byte-order mark", `\ufeff${YAML}`],
  ["UTF-16", Buffer.from(`\ufeff${YAML}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${YAML}`, "utf16le").swap16()],
  ["spaces at the ends of lines", YAML.replaceAll("\n", " \t\n")],
  ["document markers", `---\n${YAML}...\n`],
  ["JSON", JSON.stringify(read(YAML).options, null, "\t")],
])("reads the same with %s", (_, content) => {
  expect(read(content).options).toEqual(read(YAML).options);
});

describe("refuses", () => {
  const bomb = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((i) => `l${i}: &l${i} [${`*l${i - 1},`.repeat(9)}]`);
  it.each([
    ["seed: 1\nlisen: []", 't.yaml:2: unknown key "lisen"; did you mean listen?'],
    ["namespaces:\n- size: 1g\n  block-size: 512", /t.yaml:3: .*did you mean blockSize\?/],
    ["listen:\n- uri: tcp://a", /t.yaml:2: .*did you mean url\?/],
    ["listen:\n- name: a", "t.yaml:2: url is missing"],
    ["listen:\n- url: a\n  ana: {1: optimised}", /t.yaml:3: .*did you mean optimized\?/],
    ["listen:\n- url: a\n  ana: {one: optimized}", 't.yaml:3: "one" must be a number'],
    ["faults:\n- count: many", 't.yaml:2: count must be a whole number, not "many"'],
    ["poll: perhaps", 't.yaml:1: poll must be true or false, not "perhaps"'],
    ["namespaces:\n- file:", "t.yaml:2: file needs a value"],
    ["nqn: [a]", "t.yaml:1: nqn must be text"],
    ["subsystems:\n- nqn.a", /t.yaml:2: each of subsystems must be keys with their values/],
    ["version: 2\nnovelty: 1", /t.yaml:1: .*newer nvmeof/],
    ["# nothing\n", "t.yaml: it is empty"],
    ["nqn: {{ name }}", /t.yaml:1: .*unfilled template/],
  ])("%j", (content, message) => expect(() => read(content)).toThrow(message));

  it.each([
    ["an alias bomb", ["l0: &l0 x", ...bomb].join("\n"), /t.yaml:7: .*limit of 262144 values/],
    ["a huge file", "#".repeat(2 ** 23 + 1), /limit of 8388608 bytes/],
    ["a huge value", `seed: ${"1".repeat(5000)}`, /t.yaml:1: .*limit of 4096 characters/],
  ])("%s", (_, content, message) => expect(() => read(content)).toThrow(message));

  it.each([
    "hosts:\n- nqn: a\n  dhchapSecret: DHHC-1:00:c2VjcmV0:\n",
    "hosts:\n- nqn: a\n  DHHC-1:00:c2VjcmV0: x",
    "hosts: [NVMeTLSkey-1:01:c2VjcmV0]",
  ])("%j without showing the secret", (content) => {
    expect(() => read(content)).toThrow(/^t.yaml:\d: (?![^]*c2VjcmV0)/);
  });
});
