import { TRANSPORTS } from "@nvmeof/config";
import { describe, expect, it } from "vitest";
import { model } from "../support/model.js";

function verified(transport, bs, blocks, scenario) {
  const size = blocks * bs;
  const job = { rw: "randwrite", bs, size, offset_increment: size, iodepth: 8, numjobs: 2 };
  const outcome = model(transport, { ...job, verify: "crc32c", ...scenario });
  expect(outcome).toMatchObject({ failures: [], errors: 0, endedBy: "job" });
  const each = 2 * blocks * (scenario["host.count"] ?? 1);
  expect(outcome.directions.map(({ latNs }) => latNs.count)).toEqual([each, each, 0]);
  return outcome;
}

describe.each(Object.entries(TRANSPORTS))("modelled %s", (name, { isFabric }) => {
  it.each([512, 4096, 131_072])("passes a verified job of %i-byte blocks on two hosts", (bs) => {
    verified(name, bs, 16, { "host.count": 2 });
  });

  it.runIf(isFabric)("passes one on a path that loses frames", () => {
    const { counters } = verified(name, 32_768, 128, { "path.loss": 0.002 });
    expect(counters.drops).toBeGreaterThan(0);
  });
});
