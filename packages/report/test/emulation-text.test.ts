import { expect, it } from "vitest";
import { emulationLines } from "../src/emulation-text.js";

const punctual = { commands: 900, modelledUs: 585, lateUs: { mean: 1, p99: 20, max: 90 } };
const EMULATION = {
  ...{ transport: "fc", calibrated: false, typicalError: 0.09 },
  ...{ unloadedUs: { read: 585, write: 1023 }, livePathUs: 70, turnaroundUs: 75 },
  ...{ hosts: [], failed: [], seconds: 1, lateSeconds: 0, total: punctual, latest: punctual },
};
const textOf = (changes) => emulationLines({ ...EMULATION, ...changes }).join("\n");

it("keeps a host's NQN on its own line", () => {
  const hosts = [{ name: "host-1", hostnqns: ["nqn.a", "nqn.b\n  failed parts: isl"] }];
  expect(textOf({ hosts })).toContain('  host-1: nqn.a, "nqn.b\\n  failed parts: isl"\n');
});

it("does not say that all is on time while a host may see more than the modelled latency", () => {
  expect(textOf({})).toContain("in all, on time");
  const text = textOf({ turnaroundUs: 410, excessTurnaroundUs: 340 });
  expect(text).not.toContain("on time");
  expect(text).toMatch(/saw 340 us more .* --live-path-us 410\n.*CHECK THE HOST/);
});
