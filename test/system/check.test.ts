import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DOMParser } from "linkedom";
import { check } from "nvmeof";
import { expect, it } from "vitest";
import { HOST_SECRET, TLS_KEY } from "../fixtures/secrets.js";
import { startTarget } from "../support/closing.js";
import { nvmeof, scratchFolder, start } from "../support/command-line.js";
import { C2H_DATA, editingProxy } from "../support/editing-proxy.js";

const only = (...names) => [
  "--only",
  names[0],
  ...(names.length > 1 ? ["--only", names.slice(1).join()] : []),
];
const unpassed = ({ checks }) =>
  checks.filter(({ result }) => result === "fail" || result === "warn");

it("passes on our target over every fabric", async () => {
  const listen = ["tcp", "roce", "iwarp", "ib", "fc"].map(
    (scheme) => `${scheme}://127.0.0.1:0${scheme === "roce" ? "?udp=0" : ""}`,
  );
  const { urls } = await startTarget({ listen });
  const some = only("discovery.entries", "connect.duplicate-queue", "reset.clears-ready", "queues");
  for (const url of urls) {
    const { status, stdout } = await nvmeof("check", url, "--json", ...some);
    const report = JSON.parse(stdout);
    expect([status, unpassed(report)], url).toEqual([0, []]);
    expect(report.checks.map(({ result }) => result)).toEqual(Array(8).fill("pass"));
    expect(Object.keys(report.checks[0])).toEqual(["id", "title", "rule", "result", "detail"]);
  }
});

it("authenticates each queue, inside TLS, and says what is missing without the secrets", async () => {
  const hostnqn = "nqn.2026-12.com.example:alice";
  const secrets = {
    dhchapSecret: HOST_SECRET,
    tlsKey: TLS_KEY,
  };
  const listen = [{ url: "tcp://127.0.0.1:0", tls: true }];
  const { url, subsystems } = await startTarget({ listen, hosts: [{ nqn: hostnqn, ...secrets }] });
  const options = { hostnqn, only: ["discovery.entries", "connect", "queues"] };
  const report = await check(url, { ...options, ...secrets });
  expect(unpassed(report)).toEqual([]);
  expect(report.checks.filter(({ result }) => result === "pass").length).toBeGreaterThan(15);
  await expect(
    check(`${url}/${subsystems[0]}`, { ...options, tlsKey: secrets.tlsKey }),
  ).rejects.toMatchObject({
    code: "authentication-failed",
  });
});

it("shows a failure as text and as JUnit's XML, and exits with 1", async () => {
  const url = await editingProxy(await startTarget(), ({ type, bytes }, command) => {
    // Identify Controller's KAS, after the PDU's header.
    if (type === C2H_DATA && command[0] === 0x06) bytes.writeUInt16LE(0, 24 + 320);
  });
  const file = join(scratchFolder(), "results.xml");
  const chosen = only("keep-alive.supported", "connect.twice", "connect.queue-size-limit");
  const { status, stdout } = await nvmeof("check", url, "--junit", file, ...chosen);
  expect(status).toBe(1);
  expect(stdout).toMatch(
    /FAIL {2}keep-alive.supported .*\n +rule .*[^]* +sent +Identify Controller\n +expected +KAS above 0\n +received +KAS 0\n/,
  );
  expect(stdout).toContain("3 checks: 1 passed, 1 failed, 0 warnings, 1 skipped\n");

  const xml = new DOMParser().parseFromString(readFileSync(file, "utf8"), "text/xml");
  const cases = [...xml.querySelectorAll("testcase")];
  expect(cases.map((each) => [each.getAttribute("name"), each.firstElementChild.tagName])).toEqual([
    ["connect.twice", "system-out"],
    ["connect.queue-size-limit", "skipped"],
    ["keep-alive.supported", "failure"],
  ]);
  expect(xml.documentElement.getAttribute("failures")).toBe("1");
});

it("gives the results so far after Ctrl-C, and no JUnit file that looks like a pass", async () => {
  const { url } = await startTarget();
  const file = join(scratchFolder(), "results.xml");
  const flags = ["--allow-writes", "--junit", file, ...only("keep-alive")];
  const { child, ended } = start(["check", url, ...flags]);
  await once(child.stdout, "data");
  child.kill("SIGINT");
  expect(await ended).toMatchObject({
    status: 130,
    stdout: expect.stringContaining("Interrupted after"),
    stderr: expect.stringContaining("a second Ctrl-C"),
  });
  expect(readFileSync(file, "utf8")).toMatch(/<testsuites [^>]*errors="1"[^]*<error /);
});

it("lists its checks with no target, and refuses a name that is none of them", async () => {
  const { checks } = JSON.parse(
    (await nvmeof("check", "--list", "--json", ...only("reset"))).stdout,
  );
  expect(checks[0]).toMatchObject({ id: "reset.clears-ready", severity: "fail", writes: false });
  await expect(check("tcp://127.0.0.1:1", { only: ["rest"] })).rejects.toThrow(
    "did you mean reset?",
  );
  await expect(check("tcp://127.0.0.1:1", { only: "reset" })).rejects.toThrow("must be a list");
});
