import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { fileOf, nvmeof, scratchFolder, start, targetProcess } from "../support/command-line.js";
import { P4800X, report, saved } from "../support/fio-reports.js";
import { noise } from "../support/lab.js";

it("a host on one fabric waits for another that is far away, and for its repair", async () => {
  const control = join(scratchFolder(), "ctl.sock");
  const { url, ready } = await targetProcess(
    ...["--listen=iwarp://127.0.0.1:0", `--control=${control}`, "--metrics=127.0.0.1:0"],
    ...["--emulate=tcp", "--set=path.metres=2000000", "--live-path-us=0"],
  );
  const ctl = async (...words) => (await nvmeof("ctl", "--control", control, ...words)).stdout;
  const [disk] = (await connect(url)).namespaces;
  const startMs = performance.now();
  await disk.write(0, noise(4096));
  // Light alone takes 19.6 ms, and a busy machine can only add to that.
  expect(performance.now() - startMs).toBeGreaterThan(19.6);

  expect(await ctl("model", "fail", "target-1-port-1")).toBe("failed parts: target-1-port-1\n");
  let data;
  const read = disk.read(0, 8).then((bytes) => (data = bytes));
  expect(await ctl("status")).toMatch(
    /Emulating tcp \(modelled; typical error \d+%\)\n.* a read takes 19\d{3} us[^]* host-1: nqn/,
  );
  expect(data).toBeUndefined();
  expect(await ctl("model", "restore", "target-1-port-1")).toBe("failed parts: none\n");
  expect(await read).toEqual(noise(4096));
  expect(await (await fetch(ready.metrics)).text()).toContain("emulation_commands_total 2\n");
});

it("starts with no listener, and serves through one that is added", async () => {
  const control = join(scratchFolder(), "ctl.sock");
  const target = await startTarget({ listen: [], control, emulate: "tcp", livePathUs: 0 });
  const { url } = await target.addListener("tcp://127.0.0.1:0");
  const [disk] = (await connect(url)).namespaces;
  await disk.write(0, noise(4096));
  expect(await disk.read(0, 8)).toEqual(noise(4096));
});

it("takes the hardware from files beside its configuration, and says what it cannot do", async () => {
  const config = fileOf(
    "listen: tcp://127.0.0.1:0\nemulate: pcie\nscenario: site.yaml\nbaseline: bs=4k.json\nlivePathUs: 100\nset:\n  host.ghz: 4",
  );
  writeFileSync(join(dirname(config), "site.yaml"), "events:\n  - fail: target-1");
  writeFileSync(join(dirname(config), "bs=4k.json"), JSON.stringify(report(P4800X[0])));
  const said = [];
  const log = { debug() {}, info() {}, warn: (_, message) => said.push(message) };
  const target = await startTarget({ config, log, onNote: (note) => said.push(note) });
  const { emulation } = await target.status();
  // The drive's own 8.9 us, and a wake-up that fio's loop does not have.
  expect(emulation.unloadedUs.read).toSatisfy((us) => us > 8.4 && us < 10.4);
  expect(emulation.baselineError).toBeLessThan(0.05);
  expect(said.join("\n")).toMatch(/events are not run[^]*small reads will be at least 9\d us late/);
});

it.each([
  [["--scenario=metro"], /--scenario needs --emulate/],
  [["--emulate=tpc"], /did you mean tcp/],
  [["--emulate=tcp", "--set=path.meters=5"], /did you mean path.metres/],
  [["--emulate=tcp", "--set=iodepth=4"], /iodepth is an option of a job/],
  [["--emulate=fcoe", "--set=ethernet.pfc=false"], /FCoE needs PFC/],
  [["--emulate=tcp", "--live-path-us=-1"], /--live-path-us must be a number of microseconds/],
])("refuses %j", async (flags, message) =>
  expect(await nvmeof("target", "--listen=tcp://127.0.0.1:0", ...flags)).toEqual({
    ...{ status: 2, stdout: "" },
    stderr: expect.stringMatching(message),
  }),
);

it("refuses a baseline with no run, and a failure where there is no model", async () => {
  await expect(startTarget({ emulate: "tcp", baseline: [saved(report())] })).rejects.toThrow(
    /drive.json/,
  );
  await expect((await startTarget()).failInModel("isl")).rejects.toThrow(/has no model/);
});

it("ends at a Ctrl-C while it builds the model, and never serves", async () => {
  const scenario = fileOf("events:\n  - fail: target-1", "site.yaml");
  const { child, ended } = start([
    ...["target", "--listen=tcp://127.0.0.1:0", "--emulate=tcp", `--scenario=${scenario}`],
  ]);
  // The note about the events.
  await once(child.stderr, "data");
  child.kill("SIGINT");
  expect((await ended).stdout).toBe("");
  expect(child.signalCode).toBe("SIGINT");
});
