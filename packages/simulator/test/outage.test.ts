import { expect, it } from "vitest";
import { Outage } from "../dist/fibre-channel/outage.js";
import { LossCounter } from "../dist/measure/losses.js";

/** One command is lost at 1 s, another completes just before the first dial, and the host dials at each of `seconds`. */
function lossesAfterDialsAt(...seconds) {
  let nowNs = 1e9;
  const world = { nowNs: () => nowNs, losses: new LossCounter() };
  const ignore = () => undefined;
  const hardware = { ioTimeout: 30, keepAliveTmo: 0, reconnectDelay: 10 };
  const outage = new Outage(world, { addPast: ignore, change: ignore }, { hardware });
  let events;
  const queue = outage.watch({ onCompletion: ignore }, (watched) => {
    events = watched;
    return { submit: ignore };
  });
  queue.submit({ cid: 1 });
  nowNs = seconds[0] * 1e9 - 1000;
  queue.submit({ cid: 2 });
  events.onCompletion({ cid: 2 });
  for (const each of seconds) {
    nowNs = each * 1e9;
    outage.onDial();
  }
  return world.losses;
}

it("a host that dials again at once has waited for no timeout", () =>
  expect(lossesAfterDialsAt(1.001).timeouts).toBe(0));

it("a timeout is as long as its command waited, though others went on", () =>
  expect(lossesAfterDialsAt(31)).toMatchObject({ timeouts: 1, shortestTimeoutNs: 30e9 }));

it("the delays between dials that fail are one timeout", () =>
  expect(lossesAfterDialsAt(1.001, 11, 21)).toMatchObject({
    timeouts: 1,
    shortestTimeoutNs: 10e9,
  }));
