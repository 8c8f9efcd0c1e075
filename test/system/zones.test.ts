// Zoned namespaces as a user meets them: in the library, in jobs, and in a running target.

import { compare, runJobs } from "nvmeof";
import { describe, expect, it } from "vitest";
import { connect, startTarget } from "../support/closing.js";

const SPEC = "size=8m,zoned,zone-size=1m,zone-capacity=768k,max-open=2,max-active=3";

async function serve(...namespaces) {
  const target = await startTarget({ namespaces });
  const connection = await connect(target.url);
  return { target, connection, zoned: connection.namespaces[0] };
}

it("the library writes, appends to, manages and reports zones, and a trace shows where", async () => {
  const { target, connection, zoned } = await serve(SPEC, "size=1m");
  const traced = [];
  target.on(
    "command",
    ({ opcode, lba, zoneAction }) => opcode.startsWith("zone") && traced.push([lba, zoneAction]),
  );
  expect(zoned.zones).toEqual({
    count: 8,
    zoneSize: 2 ** 20,
    maxOpen: 2,
    maxActive: 3,
    maxAppendSize: 2 ** 20,
  });
  // The long one must be fetched, and the short one would pass it.
  await Promise.all([zoned.write(0, Buffer.alloc(65_536)), zoned.write(128, Buffer.alloc(512))]);
  expect(await zoned.append(0, Buffer.alloc(512))).toBe(129);
  await zoned.openZone(2048);
  await zoned.closeZone("all");
  await zoned.finishZone(2048);
  expect(await zoned.reportZones({ count: 2 })).toEqual([
    { lba: 0, capacity: 1536, writePointer: 130, state: "closed" },
    { lba: 2048, capacity: 1536, writePointer: null, state: "full" },
  ]);
  await zoned.resetZone(0);
  expect(await zoned.reportZones({ state: "empty" })).toHaveLength(7);
  expect(traced.slice(0, 3)).toEqual([
    [129, undefined],
    [2048, "open"],
    [null, "close"],
  ]);

  await expect(zoned.write(8, Buffer.alloc(512))).rejects.toMatchObject({
    statusName: "zone-invalid-write",
  });
  await expect(zoned.resetZone(8)).rejects.toThrow("lba 8 is not the start of a zone");
  await expect(zoned.append(0, Buffer.alloc(2 ** 21))).rejects.toThrow("cannot be split");
  await expect(zoned.reportZones({ state: "ful" })).rejects.toThrow(/did you mean "?full/);
  await expect(connection.namespaces[1].reportZones()).rejects.toThrow("is not zoned");
  await expect(target.resizeNamespace("nsid=1,size=16m")).rejects.toThrow("cannot be resized");
});

it("jobs verify zones that an earlier host left open, and only with zonemode=zbd", async () => {
  const { target, zoned } = await serve(`${SPEC},metadata=8,protection=1`);
  await zoned.append(2048, Buffer.alloc(512));
  const job = {
    rw: "randwrite",
    bs: "80k",
    iodepth: 8,
    numjobs: 2,
    verify: "crc32c",
    group_reporting: true,
  };
  await expect(runJobs({ target: target.url, jobs: [job] })).rejects.toThrow("add zonemode=zbd");
  const { jobs } = await runJobs({ target: target.url, jobs: [{ ...job, zonemode: "zbd" }] });
  const moved = { io_bytes: 8 * 720 * 1024 };
  expect(jobs).toMatchObject([{ error: 0, zone_resets: 1, write: moved, read: moved }]);
  expect(await zoned.reportZones({ state: "full" })).toHaveLength(8);
});

it("the model refuses a job of zones", async () => {
  const jobs = [{ rw: "write", zonemode: "zbd", zonesize: "1m" }];
  await expect(compare({ jobs })).rejects.toThrow("the model's drives have no zones");
});

describe("a SPEC", () =>
  it.each([
    ["zoned", "needs a zone size"],
    ["max-open=2", "only a zoned namespace has zones"],
    ["zoned,zone-size=3m", "a power of two"],
    ["zoned,zone-size=2g", "is not one or more zones"],
    ["zoned,zone-size=4k", "may have 131072"],
    ["zoned,zone-size=1m,zone-capacity=2m", "up to the zone's size"],
    ["zoned,zone-size=1m,max-open=3,max-active=2", "an open zone is active too"],
    ["zoned,zone-size=512m,max-active=3", "has only 2 zones"],
    ["zoned,zone-size=1m,file=never-made.img", "no place for write pointers"],
    ["zoned,zone-size=1m,null", "keeps nothing"],
    ["zoned,zone-size=1m,volatile-cache", "holes before a write pointer"],
  ])("of %s is refused", (spec, reason) => expect(serve(spec)).rejects.toThrow(reason)));
