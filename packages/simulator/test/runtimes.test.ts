import { describe, expect, it } from "vitest";
import { simulate, singleJob } from "@nvmeof/simulator";
import { silentLog } from "@nvmeof/wire";

const MS = 1e6;
const BLOCKS = 512;
const VERIFIED = { rw: "randwrite", bs: "4k", iodepth: 8, size: BLOCKS * 4096, verify: "crc32c" };
/** More than any job here does, so that each is measured to its own end. */
const ALL_IOS = 1e6;

/** Runs a verified job, and makes each change to the target half a millisecond after it starts. */
function run(transport, paths, changes, keys = {}) {
  const warnings = [];
  const shape = { "host.ports": paths, "target.ports": paths, "path.fabrics": paths };
  const [outcome] = simulate(
    {
      ...singleJob(transport, { ...VERIFIED, ...shape, ...keys }),
      ios: ALL_IOS,
      changes: changes.map(([verb, argument]) => ({ atNs: 0.5 * MS, verb, argument })),
    },
    { log: { ...silentLog, warn: (_, message) => warnings.push(message) } },
  );
  return { ...outcome, seconds: outcome.measuredNs / 1e9, warnings: warnings.join("\n") };
}

const WHOLE = { errors: 0, failures: [], ios: 2 * BLOCKS, endedBy: "job" };

describe.each(["tcp", "roce", "iwarp", "ib", "fc"])("a modelled host on %s", (transport) => {
  it("fails over when a path's controller is reset, long before it would reconnect", () => {
    const outcome = run(transport, 2, [["addFault", "kind=reset,listener=port-1,count=1"]]);
    expect(outcome).toMatchObject({ ...WHOLE, warnings: expect.stringMatching(/reconnecting/) });
    expect(outcome.seconds).toBeLessThan(1);
  });

  it("fails over when a listener goes for good, where a host with one path gives up", () => {
    const [two, one] = [2, 1].map((paths) => run(transport, paths, [["removeListener", "port-1"]]));
    expect(two).toMatchObject({ ...WHOLE, warnings: expect.stringMatching(/reconnecting/) });
    expect(one.failures[0]).toMatch(/gave up/);
  });

  it("holds back the writes of a silent path until that path can no longer land them", () => {
    const outcome = run(transport, 2, [["addFault", "kind=silence,listener=port-1"]]);
    expect(outcome).toMatchObject(WHOLE);
    // Two keep-alive timeouts of 5 s.
    expect(outcome.seconds).toBeGreaterThan(10);
  });

  it("leaves a path that ANA makes inaccessible, with no stall", () => {
    const outcome = run(transport, 2, [
      ["setAna", "listener=port-1,state=inaccessible"],
      // Any read that still took that path would fail the job.
      ["addFault", "status=unrecovered-read-error,opcode=read,listener=port-1"],
    ]);
    expect(outcome).toMatchObject({ ...WHOLE, warnings: "" });
    expect(outcome.seconds).toBeLessThan(0.1);
  });
});

describe("the modelled target", () => {
  it.each(["port-1", "port-2"])("gets some of a host's reads through %s", (listener) => {
    const fault = `status=unrecovered-read-error,opcode=read,listener=${listener}`;
    expect(run("tcp", 2, [["addFault", fault]]).failures[0]).toMatch(/unrecovered-read-error/);
  });

  it.each(["pcie", "tcp"])("corrupts data on %s, which the job then finds", (transport) => {
    const outcome = run(transport, 1, [["addFault", "kind=corrupt-data,opcode=read,count=1"]]);
    expect(outcome).toMatchObject({
      errors: 1,
      failures: [expect.stringMatching(/verify failed/)],
    });
  });

  it("shrinks a namespace under a job", () => {
    const outcome = run("tcp", 1, [["resizeNamespace", "nsid=1,size=4k"]]);
    expect(outcome.failures[0]).toMatch(/lba-out-of-range/);
  });

  it.each([
    [["removeListener", "port-9"], /there is no listener port-9/],
    [["addNamespace", "file=disk.img"], /cannot have a file namespace/],
    [["allowHost", "nqn.2026-12.a:b,dhchap-secret=env:KEY"], /the model has no authentication/],
  ])("ends the simulation with a verb that it refuses: %j", (change, message) => {
    expect(() => run("tcp", 1, [change])).toThrow(message);
  });

  it("flushes after each write that has Force Unit Access", () => {
    const writes = { rw: "randwrite", bs: "4k", size: "256k" };
    const microseconds = (keys) => {
      const [{ directions }] = simulate(singleJob("tcp", { ...writes, ...keys }));
      return directions[1].latNs.mean / 1000;
    };
    expect(microseconds({ sync: 1 })).toBeGreaterThan(microseconds({}) + 1);
  });
});
