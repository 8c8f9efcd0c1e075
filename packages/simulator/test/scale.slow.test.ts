import { expect, it } from "vitest";
import { model } from "../../../test/support/model.js";

it("65,535 NVMe/TCP queues connect and do I/O", () => {
  const outcome = model("tcp", {
    rw: "randread",
    bs: 512,
    size: "1m",
    numjobs: 65_535,
    number_ios: 1,
    norandommap: 1,
  });
  expect(outcome).toMatchObject({ ios: 65_535, errors: 0, endedBy: "job" });
}, 240_000);
