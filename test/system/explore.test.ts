import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { compare } from "nvmeof";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { fileOf, nvmeof, scratchFolder } from "../support/command-line.js";
import { P4800X, report } from "../support/fio-reports.js";
import { exploring } from "../support/explorer.js";

const TCP = "transports=tcp";
let explorer, close;
beforeAll(async () => (explorer = await exploring({}, {}, (end) => (close = end))));
afterAll(() => close());

async function statusOf(url, options = {}) {
  const [response] = await once(request(url, options).end(), "response");
  return response.resume().statusCode;
}

describe("the command", () => {
  it.each([
    ["--html=a.html", /--html is for nvmeof compare/],
    ["--port=70000", /--port must be/],
    ["--hostnqn=nqn.2026-12.a:b", /--hostnqn needs --live/],
    ["missing.fio", /missing.fio/],
  ])("refuses %s before it serves", async (flag, message) =>
    expect(await nvmeof("explore", flag)).toEqual({
      ...{ status: 2, stdout: "" },
      stderr: expect.stringMatching(message),
    }),
  );

  it("says so if its port is taken", async () => {
    const { stdout } = await nvmeof("explore", "--json", `--port=${explorer.url.port}`);
    expect(JSON.parse(stdout).error.code).toBe("address-in-use");
  });
});

describe("the server", () => {
  it("listens on loopback, and lets in only its token under its own name", async () => {
    const { url, base } = explorer;
    const as = (host) => ({ headers: { host } });
    expect(url.hostname).toBe("127.0.0.1");
    expect(await statusOf(url)).toBe(200);
    expect(await statusOf(url, as("localhost:9"))).toBe(200);
    expect(await statusOf(url, as(`127.0.0.1.invalid:${url.port}`))).toBe(403);
    expect(await statusOf(new URL("results", base), as("other.invalid"))).toBe(403);
    for (const path of ["/", "/?token=0", "/results", "/0/results", "/0/browser/main.js"])
      expect(await statusOf(new URL(path, url))).toBe(403);
  });

  it("serves its own scripts, and no other file", async () => {
    const at = (name) => statusOf(explorer.url, { path: explorer.base.pathname + name });
    expect(await at("browser/main.js")).toBe(200);
    for (const name of ["browser/../index.js", "browser/..%2findex.js", "browser/main.d.ts"])
      expect(await at(name)).toBe(404);
  });

  it("refuses a file that is too large before it has come", async () => {
    const headers = { "content-length": 2 ** 30, connection: "close" };
    expect(await statusOf(new URL("file", explorer.base), { method: "POST", headers })).toBe(400);
  });

  it("calls off work that the page no longer waits for", async () => {
    // Its one thread would be busy for hours.
    const { get, page, drop } = await exploring({ ios: 1e9 });
    const gone = new AbortController();
    const { body } = await get("results", TCP, { signal: gone.signal });
    for await (const bytes of body.values({ preventCancel: true }))
      if (Buffer.from(bytes).includes("0 of 1 done")) break;
    gone.abort();
    expect((await page(await drop("a.fio", "[a]\nsize=1m", TCP))).outcome).toBe("done");
  });
});

describe("the figures", () => {
  it("are those of compare, and the scenario that is saved gives them again", async () => {
    const address = "preset=database&transports=tcp&mirror=80 km&hosts.backup=2&size=8k";
    const { results, scenario } = await explorer.figures(address);
    const options = { transports: ["tcp"], ios: 200 };
    const set = { "mirror.metres": 80_000, "groups.backup.count": 2, bs: "8k" };
    expect(results).toEqual((await compare({ ...options, scenario: "database", set })).results);

    const saved = fileOf(await (await explorer.get("scenario.yaml", address)).text());
    const jobs = ["log", "backup"].map((name) => ({ name }));
    const again = await compare({ transports: ["tcp"], ios: 10, scenario: saved, jobs });
    expect(again.scenario).toEqual(scenario);
  });

  it("stand beside a pinned result, with what differs", async () => {
    const { text } = await explorer.page({ transports: "tcp", distance: "2 km", pin: TCP });
    expect(text(".pinned span")).toBe("Distance: 6 m, now 2 km.");
  });

  it("are not shown for an address with a mistake", async () => {
    const { outcome, parts, text } = await explorer.page("depth=deep");
    expect([outcome, parts.charts]).toEqual(["stopped", undefined]);
    expect(text("#control-depth .mistake")).toMatch(/"deep" is not understood/);
    expect((await explorer.get("report.html", "depth=deep")).status).toBe(400);
  });
});

describe("a file that is dropped in", () => {
  const pageWith = async (name, text) => explorer.page(await explorer.drop(name, text, TCP));

  it("gives the jobs, whose names stay text", async () => {
    const name = "<img src=x onerror=alert(1)>";
    const { document, text } = await pageWith(`${name}.fio`, `[${name}]\nrw=write\nbs=16k`);
    expect(document.querySelector("img")).toBeNull();
    expect(document.querySelector("#field-size").getAttribute("value")).toBe("16 KiB");
    expect(text(".chip span")).toBe(`Jobs: ${name}.fio`);
    expect(text("#command")).toContain(`compare '${name}.fio' `);
  });

  it("is never looked for by its name", async () => {
    const { figures, drop } = explorer;
    const path = fileOf("[on-disk]", "job.fio");
    const { results, command } = await figures(await drop(path, "[dropped]", TCP));
    expect([results[0].job, command.split(" ")[2]]).toEqual(["dropped", "job.fio"]);
  });

  it("includes no other file, and reads no variable", async () => {
    const included = await pageWith("a.fio", `[a]\ninclude ${fileOf("bs=8k", "b.fio")}`);
    expect(included.text("#mistake-jobs")).toMatch(/^a.fio:2: this file may not include/);
    vi.stubEnv("PRIVATE", "swordfish");
    const { parts } = await pageWith("a.fio", "[a]\ndescription=${PRIVATE}\nrw=${PRIVATE}");
    vi.unstubAllEnvs();
    expect(parts.form).toContain("cannot be read from this file");
    expect(JSON.stringify(parts)).not.toContain("swordfish");
  });

  it("replays no log, though the command line's job may", async () => {
    const log = fileOf("fio version 2 iolog\nd read 0 4096\n", "app.log");
    const { text } = await pageWith("a.fio", `[a]\nread_iolog=${log}`);
    expect(text("#mistake-jobs")).toMatch(/^a.fio:1: .* may not open another with read_iolog/);
    const own = await exploring({}, { options: [{ name: "read_iolog", value: log }] });
    expect((await own.page(TCP)).outcome).toBe("done");
    expect((await own.figures(TCP)).results).toMatchObject([{ ios: 1, wholeReplay: true }]);
  });

  it("writes no log", async () => {
    const folder = scratchFolder();
    expect((await pageWith("a.fio", `[a]\nwrite_lat_log=${folder}/a`)).outcome).toBe("done");
    expect(readdirSync(folder)).toEqual([]);
  });

  it("gives the scenario, or the line that is wrong", async () => {
    const address = await explorer.drop("own.yaml", "host:\n  count: 3", `${TCP}&hosts=8`);
    expect((await explorer.figures(address)).scenario.host.count).toBe(3);
    const { text } = await pageWith("own.yaml", "host:\n  cuont: 3");
    expect(text("#mistake-scenario")).toMatch(/^own.yaml:2: .*did you mean host.count\?$/);
  });

  it("gives a baseline under any name, or says why it cannot", async () => {
    const runs = JSON.stringify({ "fio version": "fio-3.33", ...report(P4800X[0]) });
    const address = await explorer.drop("runs.txt", runs, "transports=pcie&depth=1&hosts=1");
    const { results } = await explorer.figures(address);
    expect(results[0].latencyUs.mean).toBeCloseTo(8.9, 0);
    expect((await pageWith("runs.json", "{}")).text("#mistake-baseline")).toMatch(/^runs.json/);
  });
});
