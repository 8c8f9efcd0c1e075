import { expect, it } from "vitest";
import { fixedLivePath, LivePath } from "../src/emulation/live-path.js";

const US = 1000;
const queue = { entries: 128 };

/** One command after another. Each takes 500 us at the target, and the next comes `gapUs` later. */
function drive(path, count, gapUs, cidOf = () => 0) {
  for (let index = 0, nowNs = 0; index < count; index++) {
    path.turnarounds.onArrival(queue, cidOf(index), nowNs);
    path.turnarounds.onCompletion(queue, cidOf(index), (nowNs += 500 * US));
    nowNs += gapUs(index) * US;
  }
}

it("knows a tag of Linux's under each count of its uses", () => {
  const path = new LivePath(fixedLivePath(70 * US));
  drive(
    path,
    200,
    () => 20,
    (index) => (index % 16) * 0x1000 + 5,
  );
  expect(path.ns).toBe(20 * US);
});

it("allows for no less on account of a command that no completion led to", () => {
  const path = new LivePath(fixedLivePath(70 * US));
  drive(
    path,
    2000,
    () => 1,
    (index) => index % 100,
  );
  expect([path.ns, path.excessNs]).toEqual([70 * US, 0]);
});

it("takes neither waits for a core nor a bad spell for a slow path", () => {
  const path = new LivePath(fixedLivePath(70 * US));
  drive(path, 1000, (index) => (index > 800 ? 400 : index % 3 === 0 ? 3000 : 60));
  expect([path.ns, path.excessNs]).toEqual([70 * US, 0]);
});

it("follows a host that has become slower", () => {
  const path = new LivePath(fixedLivePath(70 * US));
  drive(path, 2000, (index) => (index < 1000 ? 15 : 110));
  expect([path.ns, path.excessNs]).toEqual([70 * US, 40 * US]);
});
