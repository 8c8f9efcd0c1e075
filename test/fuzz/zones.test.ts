import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { TRANSPORTS } from "../support/transports.js";
import { Campaign } from "./support/campaign.js";
import { expectOutcomes, IS_FULL_RUN, seeds } from "./support/seeds.js";
import { zoneScript } from "./support/zone-script.js";

const NAME = "a zoned namespace";

it(`${NAME} survives damage to each of its commands`, { timeout: 0 }, async () => {
  const reached = { append: 0, write: 0, zeroes: 0, read: 0, send: 0, receive: 0 };
  const storyOf = (...given) => zoneScript(...given, (name) => reached[name]++);
  const sites = /host commands|identify data|zone report|completions/;
  const campaign = new Campaign(NAME, Object.fromEntries(TRANSPORTS).TCP, { sites, storyOf });
  for (const seed of seeds(3)) {
    campaign.run(seed);
    await setImmediate();
  }
  expectOutcomes(NAME, campaign.outcomes, 8);
  if (process.env.FUZZ_CASES) console.info(reached);
  if (IS_FULL_RUN) expect(Math.min(...Object.values(reached))).toBeGreaterThan(16);
});
