import { describe, expect, test, vi } from "vitest";
import { FakeDevice, KIB, readFlags, run } from "../../../test/support/workload.js";

describe("ramp_size", () => {
  test("is moved first, and left out of the figures", () => {
    const { device, report } = run("size=64k ramp_size=16k startdelay=1");
    expect(device.log).toHaveLength(4 + 16);
    expect(report.jobs[0]).toMatchObject({
      job_start: 1e12 + 1000,
      read: { total_ios: 16, runtime: 2 },
    });
  });

  test("is each clone's own, or else its group's", () => {
    const rampIos = (options: string) =>
      run(`size=64k ramp_size=32k numjobs=2 ${options}`.trim()).device.log.length - 32;
    // When one clone ends the group's ramp, the other has an I/O in flight.
    expect(["", "group_reporting"].map(rampIos)).toEqual([16, 8 + 1]);
  });

  test("comes before the runtime, and counts as elapsed", () => {
    const { report } = run("time_based runtime=1 rate=40k ramp_size=80k");
    expect(report.jobs[0]).toMatchObject({
      elapsed: 3,
      job_runtime: 1000,
      read: { total_ios: 10 },
    });
  });

  test("ends though every I/O fails", () => {
    const device = new FakeDevice();
    device.tamper = () => new Error("no");
    expect(run("size=16k ramp_size=1m continue_on_error=all", device).report.jobs[0].error).toBe(5);
  });
});

test.each([
  ["readfua=1", true, false],
  ["writefua=1 sync=0", false, true],
])("%s asks for Force Unit Access", (options, onReads, onWrites) => {
  const device = new FakeDevice();
  const spies = [vi.spyOn(device, "read"), vi.spyOn(device, "write")];
  run(`rw=rw size=64k ${options}`, device);
  expect(spies.map((spy) => spy.mock.lastCall[3])).toEqual([onReads, onWrites]);
});

test("end_syncfs ends with a flush", () => {
  expect(run("rw=write size=8k end_syncfs=1").device.log.at(-1).kind).toBe("flush");
});

test.each([
  [0, [2, 0, 1, 2, 0, 1]],
  [1, [2, 0, 1, 5, 3, 4]],
])("a sequence with random_sequence_stride=%i reads the blocks %j", (stride, blocks) => {
  const options = `random_distribution=sequence:2,0,1 random_sequence_stride=${stride}`;
  const { device } = run(`rw=randread size=24k ${options}`);
  expect(device.offsets("read").map((offset) => offset / 4096)).toEqual(blocks);
});

test("verify_pattern_interval gives each interval its own offset", () => {
  const options = "rw=write size=8k verify=pattern verify_pattern=%o verify_pattern_interval";
  const { device, failures } = run(`${options}=1k`, new FakeDevice({ stores: true }));
  const numberAt = (at: number) => new DataView(device.bytes.buffer).getUint32(at, true);
  expect([failures, numberAt(5 * KIB), numberAt(6 * KIB - 8)]).toEqual([[], 5 * KIB, 5 * KIB]);
  expect(() => run(`${options}=1000`)).toThrow("must divide 4096");
});

test("a steady latency ends a job", () => {
  const latencyNs = ({ atNs }) => (atNs < 3e9 ? 4e7 - atNs / 100 : 1e7);
  const options = "time_based runtime=60 steadystate=lat:50us ss_dur=2";
  const [job] = run(options, new FakeDevice({ latencyNs })).report.jobs;
  expect(job.steadystate).toMatchObject({
    ss: "lat:50000.000000",
    attained: 1,
    data: { lat_mean: 1e7, lat_ns: [1e7, 1e7] },
  });
  expect(job.elapsed).toBe(6);
});

test("a log has the time of issue, or both a window's mean and its peak", () => {
  const lastLine = (options: string) => {
    const device = new FakeDevice({ latencyNs: ({ offset }) => 1000 + offset });
    return run(`size=8k write_lat_log=x ${options}`, device)
      .logs["x_clat.1.log"].split("\n")
      .at(-2);
  };
  expect(lastLine("log_offset=1 log_issue_time=1")).toBe("0, 5096, 0, 4096, 4096, 0, 1000");
  expect(lastLine("log_avg_msec=10 log_window_value=both")).toBe("0, 3048, 5096, 0, 0, 0");
});

test.each([
  ["zonemode=strided", "needs zonesize"],
  ["zonemode=strided zonesize=4k nrfiles=2", "works on one file"],
  ["ramp_size=1m ramp_time=1", "cannot go with ramp_time"],
  ["group_reporting name=a ramp_size=1m name=b", "differs from that of a"],
  ["log_issue_time=1 write_lat_log", "needs write_lat_log and log_offset"],
])("%s is refused", (options, problem) => expect(() => readFlags(options)).toThrow(problem));

test("an option that fio no longer heeds is ignored, with a note", () => {
  expect(readFlags("verifysort=1 num_range=1").notes).toEqual([
    "ignored, having no effect here: verifysort",
  ]);
});
