import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { TRANSPORTS } from "../support/transports.js";
import { Campaign } from "./support/campaign.js";
import { formatScript, FORMATTED_NSID } from "./support/format-script.js";
import { expectOutcomes, IS_FULL_RUN, seeds } from "./support/seeds.js";

const NAME = "protection";

it(`${NAME} survives damage, which reaches formats and checks`, { timeout: 0 }, async () => {
  let world;
  const storyOf = (...given) => formatScript((world = given[0]), ...given.slice(1));
  const sites = /host commands|command data|identify data|stream/;
  const campaign = new Campaign(NAME, Object.fromEntries(TRANSPORTS).TCP, { sites, storyOf });
  const reached = { formats: 0, failedChecks: 0 };
  for (const seed of seeds(3)) {
    campaign.run(seed);
    reached.formats += world.subsystem.formats.changes;
    reached.failedChecks += world.subsystem.namespaces.get(FORMATTED_NSID)?.usage.mediaErrors ?? 0;
    await setImmediate();
  }
  expectOutcomes(NAME, campaign.outcomes, 8);
  if (process.env.FUZZ_CASES) console.info(reached);
  if (IS_FULL_RUN) expect(Math.min(...Object.values(reached))).toBeGreaterThan(16);
});
