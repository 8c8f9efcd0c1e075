/** What the two sides of a run agree on. */

/** It exists only inside the network namespace that linux-peer makes. */
export const ADDRESS = "192.0.2.1";

/** Tests add listeners on the ports that follow the target's. */
export const PORTS = { witness: 4400, control: 4401, target: 4420 } as const;

/** In a test's folder of results, what the target saw. */
export const SIGHTINGS_FILE = "target.json";
