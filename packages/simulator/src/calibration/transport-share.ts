/** How much of a result would move if the transport's CPU and adapter costs were wrong. */

import { Direction } from "@nvmeof/workload";
import { Leg } from "../measure/journey.js";
import { FIBRE } from "../profiles.js";
import type { GroupOutcome } from "../simulate.js";
import type { Simulation } from "../simulation.js";

/**
 * The most that adapters which are not overloaded add to an I/O, over all its crossings. The rest of
 * its time in the network is light, bits on the wire, queues and recovery from loss.
 */
const ADAPTERS_NS = 6000;
/** With I/Os this large, what fills in an adapter is its PCIe slot, whose rate is known. */
const SLOT_BOUND_BYTES = 32 * 1024;
/** Hardware that idles for this share of the time or more does not set the pace. */
const SLACK = 0.15;

/** From 0 for hardware that has slack, to 1 for hardware that is never idle. */
const fullnessOf = (utilisation: number): number => Math.max(1 - (1 - utilisation) / SLACK, 0);

const roundTripNs = (metres: number): number => 2 * metres * FIBRE.nsPerMetre;

/** A job that keeps to its rate, or to one I/O at a time, feels every delay, whoever fills a device. */
const isUnhurried = ({ offeredIops, fallsBehind, meanInFlight, hosts }: GroupOutcome): boolean =>
  (offeredIops !== undefined && !fallsBehind) || Math.round(meanInFlight / hosts) <= 1;

/** The share of the mean latency that is spent in CPUs and adapters, or waiting for them. */
function shareOfLatency({ scenario }: Simulation, outcome: GroupOutcome): number {
  const { legsNs, directions, ios } = outcome;
  const writes = directions[Direction.write]!.latNs.count / ios;
  // The wait for a mirror is booked to the target, but only what outlasts the drive.
  const mirrorNs = writes * roundTripNs(scenario.mirror?.metres ?? 0) - legsNs[Leg.ssd]!;
  const targetNs = legsNs[Leg.target]! - Math.max(mirrorNs, 0);
  const ownNs =
    legsNs[Leg.host]! + Math.max(targetNs, 0) + Math.min(legsNs[Leg.network]!, ADAPTERS_NS);
  return ownNs / legsNs.reduce((sum, each) => sum + each);
}

/**
 * An I/O of many commands seems to be in a machine for as long as any of them waits there for the
 * link. It can have spent no more on CPUs than their work, and the queues that their load makes.
 */
function mostShareOf({ cpuNs, ios, utilisation, legsNs }: GroupOutcome): number {
  const inNs = (role: "host" | "target"): number =>
    cpuNs[role] / ios / Math.max(1 - utilisation[`${role}-cpu`], SLACK);
  return (inNs("host") + inNs("target") + ADAPTERS_NS) / legsNs.reduce((sum, each) => sum + each);
}

/**
 * From 0 to 1: the share of a result, whether bound by latency or by throughput, that the transport's
 * fitted or assumed costs decide. The drive, the speed of light, a link's rate and the rules of flow
 * control decide the rest.
 */
export function transportShareOf(simulation: Simulation, outcome: GroupOutcome): number {
  const { ios, directions, bottleneck, utilisation } = outcome;
  if (ios === 0) return 0;
  const share = shareOfLatency(simulation, outcome);
  const bytes = directions.reduce((sum, each) => sum + each.bytes, 0);
  const behindDevice = (device: "ssd" | "link" | "adapter"): number => {
    // Time that is saved on the way to a full device is only spent in its queue.
    const felt = isUnhurried(outcome)
      ? Math.min(share, mostShareOf(outcome))
      : share * (1 - fullnessOf(utilisation[device]));
    // Beside a core that is full too, higher costs would show and lower ones would not.
    const cpu = fullnessOf(Math.max(utilisation["host-cpu"], utilisation["target-cpu"]));
    return Math.max(felt, cpu / 2);
  };
  switch (bottleneck) {
    case "host-cpu":
    case "target-cpu":
      return 1;
    case "adapter":
      return bytes / ios < SLOT_BOUND_BYTES ? 1 : behindDevice(bottleneck);
    case "ssd":
    case "link":
      return behindDevice(bottleneck);
    case "queue-depth":
    case "rate":
      return share;
    // A sender that is held up waits in its machine, but not for the CPU.
    case "credits":
    case "pauses":
    case "loss":
      return share * (1 - Math.max(utilisation[bottleneck], utilisation.link));
  }
}
