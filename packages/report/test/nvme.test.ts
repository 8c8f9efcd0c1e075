import { idCtrl, idNs, smartLog } from "@nvmeof/host-runtime/inspection";
import { finished, runTask } from "@nvmeof/wire";
import { expect, it } from "vitest";
import { noise } from "../../../test/support/lab.js";
import { exactJson, formatIdCtrl, formatIdNs, formatSmartLog } from "../src/nvme/index.js";

/** What a reader makes of a controller that answers with `bytes`. */
function pageOf(reader, bytes, ...args) {
  let outcome;
  const sender = { maxTransferBytes: 4096, admin: ({ data }) => finished(data.set(bytes)) };
  runTask(reader(sender, ...args), (ended) => (outcome = ended));
  if (outcome.error) throw outcome.error;
  return outcome.value;
}

it("keeps every digit of a counter of 128 bits, and lists only the sensors that there are", () => {
  const bytes = Buffer.alloc(512).fill(0xff, 128, 144);
  bytes.writeUInt16LE(300, 204);
  const { data } = pageOf(smartLog, bytes);
  expect(exactJson(data)).toContain('"power_on_hours": 340282366920938463463374607431768211455,');
  expect(Object.keys(data).filter((key) => key.includes("sensor"))).toEqual([
    "temperature_sensor_3",
  ]);
  expect(formatSmartLog(bytes, "x", 1, false)).toContain(
    "Temperature Sensor 3\t\t\t: 27 °C (300 K)\n",
  );
});

it("shows any bytes at all as text that cannot steer a terminal, and as JSON", () => {
  const style = { isHuman: true, withVendorBytes: true };
  for (let seed = 1; seed <= 20; seed++) {
    const bytes = noise(4096, seed);
    const [controller, namespace] = [pageOf(idCtrl, bytes), pageOf(idNs, bytes, 1)];
    const texts = [
      formatIdCtrl(controller, style),
      formatIdNs(namespace, 1, style),
      exactJson(controller.data),
    ];
    expect(texts.join("")).not.toMatch(/(?![\n\t])\p{Cc}|undefined|NaN/u);
    expect(JSON.parse(texts[2]).subnqn).toBe(controller.data.subnqn);
  }
});
