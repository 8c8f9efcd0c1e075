// A transport that gives up on a silent peer knows nothing of that peer, so a write stays in doubt.

import { expect, it } from "vitest";
import { GatedStore, noise, SECOND } from "../support/lab.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";

/** The keep-alive timeout is so long that each transport reaches its own limit first. */
const KEEP_ALIVE_NS = 600 * SECOND;
const FABRICS = TRANSPORTS.filter(([name]) => /TCP|FCIP|iWARP|RoCE|InfiniBand/.test(name));

it.each(FABRICS)("%s holds a write back after its retries have run out", (_, { join }) => {
  const world = new World({ store: new GatedStore() });
  const timers = { keepAliveNs: KEEP_ALIVE_NS, ioTimeoutNs: KEEP_ALIVE_NS, controllerLossNs: 0 };
  const { session, disk } = world.connect({ transport: join(world), timers });
  let failure;
  disk.write(0, noise(512), (error) => (failure = error));
  world.settle();
  world.isSilent = true;
  // The first stream is the admin queue's. With none, a Keep Alive uses up the adapter's retries.
  world.streams?.[0].host.timeOut();
  world.until(() => session.state === "failed");
  expect(session.refusal).toMatchObject({
    code: "timeout",
    message: expect.stringMatching(/connection timed out|stopped acknowledging/),
  });
  world.clock.advance(2 * KEEP_ALIVE_NS - SECOND);
  expect(failure).toBeUndefined();
  world.until(() => failure);
  expect(failure).toBe(session.refusal);
});
