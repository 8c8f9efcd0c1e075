import { TRANSPORTS } from "@nvmeof/config";
import { NS_PER_MS, NS_PER_S, type Random } from "@nvmeof/wire";
import type { Simulation } from "../simulation.js";
import type { Group } from "./groups.js";

/** In fibre, there and back. */
const ROUND_TRIP_NS_PER_METRE = 10;
/** What TCP loses while a cut window grows back, and the least that RDMA waits for an ACK. */
const ROUND_TRIPS = { tcp: 50, rdma: 3 };

export interface LossCounts {
  /** How many frames random loss takes on average, of those that were exposed to it. */
  readonly expected: number;
  /** The same for losses whose repair is lost as well: the request for the frame, or the frame again. */
  readonly expectedTwice: number;
  readonly timeouts: number;
}

/** A run can be too short to meet a loss, so it counts the chances of one as well as their effects. */
export class LossCounter implements LossCounts {
  expected = 0;
  expectedTwice = 0;
  timeouts = 0;
  /** Of the timeouts that have expired. */
  shortestTimeoutNs = Infinity;

  /** Whether random loss takes this frame. */
  strikes(chance: number, random: Random): boolean {
    this.expected += chance;
    this.expectedTwice += 2 * chance * chance;
    return chance > 0 && random.fraction() < chance;
  }

  /** A transport has waited this long for something that was lost. */
  onTimeout(waitedNs: number): void {
    this.timeouts++;
    this.shortestTimeoutNs = Math.min(this.shortestTimeoutNs, waitedNs);
  }
}

/** The worst that one lost frame does: it stops one of so many `senders` for so long. */
export interface LossCost {
  readonly stallNs: number;
  readonly senders: number;
  /** InfiniBand's transport asks for a lost packet once, and waits for its timer if that fails. */
  readonly asksOnce: boolean;
}

export function lossCostOf(
  { transport, scenario }: Simulation,
  groups: readonly Group[],
): LossCost {
  const roundTripNs = scenario.path.metres * ROUND_TRIP_NS_PER_METRE;
  const { driver } = TRANSPORTS[transport];
  if (driver === "fc") {
    // All the queues of an association go together.
    const { ioTimeout, reconnectDelay } = scenario.host;
    const senders = new Set(groups.flatMap(({ hosts }) => hosts)).size;
    return { stallNs: (ioTimeout + reconnectDelay) * NS_PER_S, senders, asksOnce: false };
  }
  const isOnTcp = driver === "tcp" || transport === "iwarp";
  const stallNs = isOnTcp
    ? scenario.tcp.minTimeoutMs * NS_PER_MS + ROUND_TRIPS.tcp * roundTripNs
    : scenario.rdma.ackTimeoutMs * NS_PER_MS + ROUND_TRIPS.rdma * roundTripNs;
  const senders = groups.reduce((sum, { clones }) => sum + clones.length, 0);
  return { stallNs, senders, asksOnce: !isOnTcp };
}
