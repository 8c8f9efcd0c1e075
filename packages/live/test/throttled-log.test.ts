import { expect, it, onTestFinished, vi } from "vitest";
import { ThrottledLog } from "../src/target/throttled-log.js";

it("a flood of one warning is counted, and hides no other", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const lines = [];
  const log = new ThrottledLog({ warn: (_, message) => lines.push(message) });
  for (let i = 0; i < 100; i++) log.warn({}, `no subsystem "${"x".repeat(i)}" at ${i}`);
  log.warn({}, "another");
  expect(lines.slice(9)).toEqual(['no subsystem "xxxxxxxxx" at 9', "another"]);
  vi.advanceTimersByTime(10_000);
  log.warn({}, 'no subsystem "" at 0');
  expect(lines.slice(11)).toEqual([
    expect.stringMatching(/^and 90 more like: no subsystem/),
    'no subsystem "" at 0',
  ]);
});
