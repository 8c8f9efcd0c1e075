import { describe, expect, it } from "vitest";
import { NQN, SECOND } from "../../../test/support/lab.js";
import { packed } from "../../../test/support/pdus.js";
import { read, write } from "../../../test/support/raw-host.js";
import { startInLab } from "../../../test/support/target-lab.js";

const BLOCK = Buffer.alloc(512);
const FLUSH = { opcode: 0x00, nsid: 1 };
/** Eight blocks at 100, and two at 300. */
const TRIM = {
  ...{ opcode: 0x09, nsid: 1, cdw10: 1, cdw11: 4 },
  data: packed(32, [4, 4, 8], [8, 4, 100], [20, 4, 2], [24, 4, 300]),
};

function record(filter?, namespaces = ["size=1m", "size=1m"]) {
  const { lab, target, ask, host } = startInLab({ namespaces });
  const queue = host();
  const seen = { lines: [], timesNs: [] };
  const stop = target.monitor.record(filter, {
    take({ timeNs, deviceName, action, offset, length }) {
      seen.lines.push(`${deviceName} ${action} ${offset} ${length}`);
      seen.timesNs.push(timeNs);
    },
    end: (reason, summary) => Object.assign(seen, { reason, summary }),
  });
  return { lab, ask, queue, seen, stop };
}

describe("a recording", () => {
  it("has the commands in the order and at the times of their arrival, however they end", () => {
    const { lab, ask, queue, seen, stop } = record();
    ask("addFault", "kind=delay,duration=3s,opcode=write");
    ask("addFault", "kind=delay,duration=2s,opcode=dataset-management");
    queue.post(write(7, BLOCK), TRIM);
    lab.clock.advance(SECOND);
    queue.post({ ...read(9, 2), nsid: 2 }, FLUSH);
    expect(seen.lines).toEqual(["nvme0n1 write 3584 512"]);
    lab.clock.advance(3 * SECOND);
    stop();
    expect(seen.lines).toEqual([
      "nvme0n1 write 3584 512",
      "nvme0n1 trim 51200 4096",
      "nvme0n1 trim 153600 1024",
      "nvme0n2 read 4608 1024",
      "nvme0n1 sync 0 0",
    ]);
    const seconds = seen.timesNs.map((ns) => Math.round((ns - seen.timesNs[0]) / SECOND));
    expect(seconds).toEqual([0, 0, 0, 1, 1]);
    expect(seen.summary).toEqual({
      ...{ ios: 5, leftOut: {}, fuaWrites: 0 },
      devices: { nvme0n1: { subsystem: NQN, nsid: 1 }, nvme0n2: { subsystem: NQN, nsid: 2 } },
    });
  });

  it("counts what a log cannot hold", () => {
    const { ask, queue, seen, stop } = record();
    queue.post({ opcode: 0x08, nsid: 1 }, read(2047, 2), { ...read(0, 1), nsid: 9 });
    queue.post({ ...TRIM, cdw11: 0 }, { ...write(0, BLOCK), cdw12: 1 << 30 });
    ask("addFault", "kind=delay,duration=2s,opcode=dataset-management");
    queue.post(TRIM, read(1, 1));
    stop();
    expect(seen.lines).toEqual(["nvme0n1 write 0 512", "nvme0n1 read 512 512"]);
    expect(seen.summary).toMatchObject({
      leftOut: { "write-zeroes": 1, read: 2, "dataset-management": 2 },
      fuaWrites: 1,
    });
  });

  it("cuts a trim that is too long for one line", () => {
    const { queue, seen } = record(undefined, ["size=8g,null"]);
    queue.post({ ...TRIM, cdw10: 0, data: packed(16, [4, 4, 2 ** 23]) });
    expect(seen.lines).toEqual([`nvme0n1 trim 0 ${2 ** 31}`, `nvme0n1 trim ${2 ** 31} ${2 ** 31}`]);
  });

  it("takes a filter, and ends at its count once the last command is known", () => {
    const { queue, seen } = record("nsid=1,skip=1,count=2");
    queue.post(read(0, 1), { ...read(1, 1), nsid: 2 }, read(2, 1), TRIM, read(3, 1));
    expect(seen.lines.map((line) => line.split(" ")[2])).toEqual(["1024", "51200", "153600"]);
    expect(seen.reason).toBe("count");
    expect(() => record("chance=0.5")).toThrow("leave out chance");
  });
});
