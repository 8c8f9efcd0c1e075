import type { Counters } from "../world.js";
import { type Resource, RESOURCES, type Usage } from "./gauges.js";
import { Leg } from "./journey.js";

export type Bottleneck = Resource | "queue-depth" | "rate";

const DEVICES: readonly Resource[] = ["ssd", "link", "adapter"];
const HARDWARE: readonly Resource[] = [...DEVICES, "target-cpu", "host-cpu"];
const FLOW_CONTROL: readonly Resource[] = ["loss", "credits", "pauses"];

/** A device this busy is the limit even beside a busier CPU, which could still batch more. */
const FULL = 0.97;
/** Hardware that is this busy has no more to give. */
const SATURATED = 0.85;
/** Senders that are held up for this share of the time are losing throughput to it. */
const HELD_UP = 0.3;
/** Once this share of all frames are repeats, they are what fills a link or empties a queue. */
const WASTEFUL = 0.1;

/** A group that runs beside others is limited by something only if it spends this share of its time there. */
const QUEUED = 1 / 3;

const LEGS_OF: Readonly<Record<Resource, readonly Leg[]>> = {
  "host-cpu": [Leg.host],
  link: [Leg.network],
  adapter: [Leg.network],
  pauses: [Leg.network],
  "target-cpu": [Leg.target],
  ssd: [Leg.ssd],
  // What a TCP sender holds back waits in its machine.
  credits: [Leg.host, Leg.network, Leg.target],
  loss: [Leg.host, Leg.network, Leg.target],
};

/** What other groups fill is no limit for one whose I/Os hardly wait for it. Light's flight is no wait. */
export function feltBy(
  legsNs: readonly number[],
  flightNs: number,
  utilisation: Record<Resource, number>,
  busiest: Usage["busiest"],
): Record<Resource, number> {
  const totalNs = legsNs.reduce((sum, each) => sum + each, 0);
  const felt = { ...utilisation };
  for (const resource of RESOURCES) {
    // A mirror is a link that the target waits for.
    const legs = busiest[resource] === "mirror" ? [Leg.target] : LEGS_OF[resource];
    const spentNs = Math.max(
      ...legs.map((leg) => legsNs[leg]! - (leg === Leg.network ? flightNs : 0)),
    );
    if (spentNs < QUEUED * totalNs) felt[resource] = 0;
  }
  return felt;
}

/** `isPaced`: the job has a rate limit, and it is that which keeps its queue from filling. */
export function bottleneckOf(
  utilisation: Record<Resource, number>,
  { frames, retransmits }: Counters,
  isPaced: boolean,
): Bottleneck {
  const busiest = (among: readonly Resource[], from: number): Resource | undefined =>
    among
      .toSorted((a, b) => utilisation[b] - utilisation[a])
      .find((each) => utilisation[each] >= from);
  // Behind a full device, some clones wait with full queues, though the others keep their rate.
  if (isPaced && !busiest(DEVICES, FULL)) return "rate";
  const limit =
    busiest(DEVICES, FULL) ??
    busiest(HARDWARE, SATURATED) ??
    busiest(FLOW_CONTROL, HELD_UP) ??
    "queue-depth";
  const isWasted = retransmits > WASTEFUL * frames && (limit === "link" || limit === "queue-depth");
  return isWasted ? "loss" : limit;
}
