// The same lines, given to the guest's nvme-cli and to `nvmeof nvme`, for one target.

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { errorLog } from "@nvmeof/host-runtime/inspection";
import { exactJson, formatErrorLog } from "@nvmeof/report/nvme";
import { finished, runTask } from "@nvmeof/wire";
import { describe, expect, test } from "vitest";
import { noise } from "../../support/lab.js";
import type { LinuxPeer } from "./linux-peer.js";
import { outputOf } from "./tools.js";

const HOSTID = "00000000-0000-4000-8000-0000000000d1";
const HOST = [`--hostid=${HOSTID}`, `--hostnqn=nqn.2014-08.org.nvmexpress:uuid:${HOSTID}`];
/** Past 2^53, where a double would round it. */
const KEY = "0xfedcba9876543211";

/** These leave the target as they found it, apart from its counters. */
const CHANGES = [
  "write -n 1 -s 0x40 -c 7 -z 4096 -d pattern --force-unit-access",
  "dsm -n 1 --ad --slbs=64,68 --blocks=1,2",
  "read -n 1 --start-block=64 --data-size=4Ki",
  "io-passthru -n 1 -O 2 --cdw10=65 -l 512 -r",
  "read -n 1 -s 0x7fffffffffffffff -z 512",
  "io-passthru -n 1 --opcode=0x80",
  `resv-register -n 1 --nrkey=${KEY}`,
  `resv-acquire -n 1 --crkey=${KEY} --rtype=1`,
  "resv-report -n 1 -o json",
  "resv-report -n 1 --eds",
  "resv-release -n 1 -c 1 -t 1",
  `resv-release -n 1 -c ${KEY} -t 1 -a 1`,
  "set-feature -f 0x0b -V 0x900",
  "format -n 1 --lbaf=0 --force",
];

/** nvme-cli exits with 1 after this, since the last feature that it tries does not exist. */
const ALL_FEATURES = "get-feature -n 1 -o json";

const inBothForms = (line: string) => [line, `${line} -o json`];
const PAGES = [
  ...["id-ctrl", "id-ns -n 1", "list-ns", "ns-descs -n 1", "smart-log"].flatMap(inBothForms),
  ...["ana-log", "effects-log", "smart-log -n 1 -H", "get-feature -f 6 -H"].flatMap(inBothForms),
  ...[
    ALL_FEATURES,
    "get-feature -f 7 -s 3 -o json",
    "get-feature -f 0x0b -o json",
    "get-feature -f 0x81 -c 1",
  ],
  ...["id-ns -n 1 -b", "ns-descs -n 1 -v", "ana-log -g", "effects-log -c 0 -H"],
  ...["get-log -i 3 -l 512", "get-log -i 5 -l 44", "admin-passthru -O 6 -n 1 -l 4096 -r"],
];
const ERROR_LOGS = ["error-log -e 4 -b", "error-log -e 4 -o json", "error-log -e 4"];

/** The keys that may differ, as docs/nvme.md lists them, and the lines of text that have them. */
const OWN_KEYS = /^(cntlid|num_err_log_entries|gen|[Ff]eature: 0x0[7b]|Asymmetric .* device)$/;
const OWN_LINES = /^ *(cntlid|num_err_log_entries|gen)\s.*/gm;

/** Even where the values may differ, the keys under them may not. */
const blanked = (value) =>
  typeof value === "object" ? Object.entries(value).map(([key, each]) => [key, blanked(each)]) : "";

/** Each number becomes the text of its digits, so that none is rounded. */
function parsed(json: string) {
  const quoted = json.replace(/(?<=": ?)\d+(?=,?$)/gm, '"#$&"');
  return JSON.parse(quoted, (key, value) => (OWN_KEYS.test(key) ? blanked(value) : value));
}

/** A status has its title, without nvme-cli's sentence after it. */
const withTitlesOnly = (text: string) =>
  text
    .replace(/^(?:nvmeof: )?(NVMe status: [^:(]*?)(?::.*| )(\(0x\w+\))$/gm, "$1 $2")
    .replace(/^(status_field.*?\([^:]*):.*\)$/gm, "$1)");

export class VerbComparison {
  readonly #linux: LinuxPeer;
  readonly #url: string;
  readonly #folder: string;
  /** The guest reads its pages last, and we first, so that both see the same counters. */
  readonly #theirLines = [...CHANGES, ...PAGES, ...ERROR_LOGS];
  readonly #ourLines = [...PAGES, ...ERROR_LOGS, ...CHANGES];

  constructor(linux: LinuxPeer, url: string) {
    this.#linux = linux;
    this.#url = url;
    this.#folder = join(linux.folder, "verbs");
  }

  /** Leaves the lines for the guest, and returns the script that must be the boot's first client. */
  prepare(): [script: string, folder: string] {
    mkdirSync(this.#folder);
    const write = (name, content) => writeFileSync(join(this.#folder, name), content);
    const theirs = this.#theirLines.map((line, number) => {
      const kind = /^(read|write|dsm|resv|io-)/.test(line) ? "namespace" : "controller";
      return `${number} ${kind} ${line}\n`;
    });
    const ours = this.#ourLines.map((line) => {
      const [verb, ...flags] = line.split(" ");
      const leave = CHANGES.includes(line) ? ["--allow-writes"] : [];
      return ["nvme", verb, this.#url, ...flags, ...HOST, ...leave];
    });
    write("lines", theirs.join(""));
    write("ours.json", JSON.stringify(ours));
    write("host", HOST.join(" "));
    write("pattern", noise(4096));
    return [fileURLToPath(new URL("run-verbs.js", import.meta.url)), this.#folder];
  }

  /** `refused` matches the lines that the target fails, which both must then report. */
  addTests(refused: RegExp, { canListFeatures = true } = {}): void {
    const lines = [...CHANGES, ...PAGES].filter((line) => canListFeatures || line !== ALL_FEATURES);
    describe("nvmeof nvme does what nvme-cli does", () => {
      test.each(lines)("%s", (line) => {
        const [theirs, ours] = [this.#theirs(line), this.#ours(line)];
        const status = refused.test(line) ? 1 : 0;
        expect(theirs.status, theirs.stderr).toBe(line === ALL_FEATURES ? 1 : status);
        expect(ours.status, ours.stderr).toBe(status);
        if (!line.endsWith("-o json")) {
          const plain = (text) => text.replace(OWN_LINES, "").replace(this.#url, "nvme0");
          expect(plain(ours.stdout)).toBe(plain(theirs.stdout));
          expect(withTitlesOnly(ours.stderr.replace(/^note: .*\n/gm, ""))).toBe(
            withTitlesOnly(theirs.stderr),
          );
        } else if (status === 0) {
          expect(parsed(ours.stdout)).toEqual(parsed(theirs.stdout));
        }
      });

      // A controller has its own error log, so ours must make the same of the guest's bytes.
      test("error-log", () => {
        const [binary, json, text] = ERROR_LOGS.map((line) => this.#theirs(line).stdout);
        const bytes = Buffer.from(binary, "latin1");
        const admin = ({ data }) => finished(data.set(bytes));
        let page;
        const sender = { identity: { elpe: 255 }, maxTransferBytes: 4096, admin };
        runTask(errorLog(sender, 4), ({ value }) => (page = value));
        expect(page.data.errors.some(({ status_field }) => status_field > 0)).toBe(true);
        expect(parsed(exactJson(page.data))).toEqual(parsed(json));
        expect(formatErrorLog(bytes, "nvme0")).toBe(withTitlesOnly(text));

        const keysOf = (output) => parsed(output).errors.map(Object.keys);
        expect(keysOf(this.#ours(ERROR_LOGS[1]).stdout)).toEqual(keysOf(json));
      });
    });
  }

  #isUnpacked = false;

  #theirs(line: string) {
    if (!this.#isUnpacked)
      outputOf("tar", ["xf", join(this.#folder, "theirs.tar"), "-C", this.#folder]);
    this.#isUnpacked = true;
    const read = (suffix) =>
      readFileSync(join(this.#folder, `${this.#theirLines.indexOf(line)}.${suffix}`), "latin1");
    return { status: Number(read("status")), stdout: read("stdout"), stderr: read("stderr") };
  }

  #ours(line: string) {
    return this.#linux.json("first-client")[this.#ourLines.indexOf(line)];
  }
}
