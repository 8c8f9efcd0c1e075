import { Writable } from "node:stream";
import { expect, it } from "vitest";
import { TraceFeed } from "../src/control/trace-feed.js";

it("a reader that stops loses commands, holds bounded memory, and is told where and how many", async () => {
  const notifications = [];
  let [isReading, resume] = [false, undefined];
  const socket = new Writable({
    write(line, _, done) {
      notifications.push(JSON.parse(line));
      if (isReading) done();
      else resume = done;
    },
  });
  const feed = new TraceFeed(socket, () => {});
  let described = 0;
  const take = (cid) => feed.take(() => ({ cid, described: ++described, host: "h".repeat(1000) }));
  for (let cid = 0; cid < 100_000; cid++) take(cid);
  expect(socket.writableLength).toBeLessThan(8.1 * 2 ** 20);
  expect(described).toBeLessThan(10_000);
  isReading = true;
  resume();
  await new Promise(setImmediate);
  take(100_000);
  feed.end("stopped");
  const shown = notifications.slice(0, -3).flatMap(({ params }) => params.commands);
  expect(shown.every(({ cid }, index) => cid === index)).toBe(true);
  expect(notifications.slice(-3)).toMatchObject([
    { method: "trace.lost", params: { lost: 100_000 - shown.length } },
    { method: "trace.commands", params: { commands: [{ cid: 100_000 }] } },
    { method: "trace.end", params: { reason: "stopped" } },
  ]);
});
