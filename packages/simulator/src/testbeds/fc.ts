/** FC-NVMe on Fibre Channel's own links, and on Ethernet as FCoE. */

import {
  Fabric,
  FCOE_OVERHEAD_BYTES,
  FRAME_OVERHEAD_BYTES,
  type LinkDial,
  localNames,
  type LoginTerms,
  MAX_PAYLOAD_BYTES,
} from "@nvmeof/fibre-channel";
import { fcHostTransport, FcTargetPort } from "@nvmeof/transport-fc";
import { silentLog, UsageError } from "@nvmeof/wire";
import { Hba, type San } from "../fibre-channel/hba.js";
import { HbaQueue } from "../fibre-channel/hba-queue.js";
import { Outage } from "../fibre-channel/outage.js";
import { timedHostQueue, timedTargetQueue } from "../fibre-channel/timed-queues.js";
import { Machine } from "../hardware/cpu.js";
import { OffloadEngine } from "../hardware/offload-engine.js";
import { Holdups } from "../measure/gauges.js";
import { creditMedium } from "../network/credits.js";
import { checkUnrouted, Ethernet } from "../network/ethernet.js";
import { checkCabling, linkDelayNs, Network } from "../network/network.js";
import { ETHERNET_OVERHEAD_BYTES } from "../network/switch.js";
import { FC_FABRIC, FC_SPEEDS } from "../profiles.js";
import type { Scenario } from "../scenario.js";
import { targetTiming } from "./target-timing.js";
import {
  coreOfQueue,
  type HostEnd,
  type ModelledTransport,
  type Parts,
  plainDriver,
  type Testbed,
} from "./testbed.js";

/** No figure is known for what an HBA keeps on its chip, so none is charged. */
const ENGINE = { messageNs: FC_FABRIC.messageNs, cachedContexts: 1, contextMissNs: 0 };

interface Link {
  readonly overheadBytes: number;
  readonly maxPayloadBytes: number;
}

/** FC-NVMe's own code at both ends. An association has one pair of ports, so hosts are dealt out. */
class FcTestbed {
  readonly hosts: readonly HostEnd[];
  readonly #san: San;
  readonly #parts: Parts;
  readonly #maxPayloadBytes: number;

  constructor(parts: Parts, network: Network, { overheadBytes, maxPayloadBytes }: Link) {
    const { world, scenario } = parts;
    const { hosts, targets } = network;
    this.#parts = parts;
    this.#maxPayloadBytes = maxPayloadBytes;
    const targetOf = (host: number): number => hosts.length + (host % targets.length);
    const zones = new Map(
      hosts.map((_, host) => [this.#termsOf(host).wwpn, this.#termsOf(targetOf(host)).wwpn]),
    );
    const fabric = new Fabric({
      clock: world,
      terms: this.#termsOf(-1),
      sharesZone: (one, other) => zones.get(one) === other || zones.get(other) === one,
    });
    const isSwitched = scenario.path.switches > 0;
    const san: San = (this.#san = {
      world,
      overheadBytes,
      fabric: isSwitched ? fabric : undefined,
      serviceNs: 2 * (linkDelayNs(scenario) + hosts[0]!.fetchNs),
      hbas: [],
      damageChance: 0,
    });
    for (const adapter of [...hosts, ...targets]) san.hbas.push(new Hba(san, adapter));
    if (!isSwitched) {
      san.hbas.forEach((hba, index) => (hba.neighbour = san.hbas.at(index - hosts.length)));
    }

    const target = targets[0]!.machine;
    this.#serve(target, san.hbas.slice(hosts.length));
    const timing = targetTiming(target, scenario.ssd, target.stack.offloadTargetCommandNs);
    const byLoss = world.gauges.add("loss", new Holdups(world, hosts.length));
    this.hosts = parts.hosts.map(({ stack }, host) => ({
      transport: this.#transportOf(san.hbas[host]!, new Outage(world, byLoss)),
      subnqn: parts.addSubsystem(host, timing).nqn,
      driver: plainDriver(stack.offloadHostSubmitNs, stack.offloadHostCompleteNs),
    }));
  }

  /** A first connection is not retried, and no frame is sent twice, so damage waits until now. */
  onConnected(): void {
    this.#san.damageChance = this.#parts.scenario.path.loss;
    for (const { sent } of this.#san.hbas) sent.frames = sent.wireBytes = 0;
  }

  #termsOf(address: number): LoginTerms {
    const { credits } = this.#parts.scenario.fc;
    return { ...localNames(address + 1), credits, maxPayloadBytes: this.#maxPayloadBytes };
  }

  #serve(machine: Machine, hbas: readonly Hba[]): void {
    const { world, target } = this.#parts;
    let ioQueues = 0;
    for (const hba of hbas) {
      const engine = new OffloadEngine(world, ENGINE);
      const terms = this.#termsOf(hba.adapter.address);
      // The hosts' queue depths bound what the target holds.
      const settings = { clock: world, log: silentLog, terms, maxSolicitedBytes: Infinity };
      new FcTargetPort(settings, (description) => {
        const port = target.addPort(description);
        return {
          accept: (link, reached) =>
            timedTargetQueue(
              new HbaQueue(machine.core(0), engine),
              port.accept(link, reached),
              () => machine.core(ioQueues++),
            ),
        };
      }).attach(hba.openLink(), () => undefined);
    }
  }

  #transportOf(hba: Hba, outage: Outage): HostEnd["transport"] {
    const { world, capture } = this.#parts;
    const { machine, address } = hba.adapter;
    const engine = new OffloadEngine(world, ENGINE);
    hba.capture = capture;
    const dial: LinkDial = (settle) => {
      outage.onDial();
      const timer = world.after(0, () => settle({ value: hba.openLink() }));
      return () => timer.cancel();
    };
    const terms = this.#termsOf(address);
    const inner = fcHostTransport({ name: "the modelled target", clock: world, dial, terms });
    return {
      ...inner,
      openQueue: (queue, events) =>
        timedHostQueue(
          new HbaQueue(coreOfQueue(machine, queue.qid), engine),
          queue.qid === 0 ? events : outage.watch(events),
          (timed) => inner.openQueue(queue, timed),
        ),
    };
  }

  /** A frame takes a credit whatever its size, so this is the size that the credits count. */
  wireBytesPerCredit(): number {
    const most = (key: "frames" | "wireBytes"): number =>
      this.#san.hbas.reduce((max, { sent }) => Math.max(max, sent[key]), 1);
    return most("wireBytes") / most("frames");
  }
}

/** The HBAs damage frames themselves. */
const withoutLoss = (scenario: Scenario): Scenario => ({
  ...scenario,
  path: { ...scenario.path, loss: 0 },
});

function native(parts: Parts): Testbed {
  const { world, scenario } = parts;
  const { gfc, credits } = scenario.fc;
  const { gigabaud, bitsPerSymbol, dataBits, lineBits } = FC_SPEEDS[gfc];
  const medium = creditMedium(world, {
    gbps: (gigabaud * bitsPerSymbol * dataBits) / lineBits,
    credits,
    costOf: () => 1,
    forwardingNs: FC_FABRIC.forwardingNs,
  });
  const target = new Machine(world, "target", scenario.target);
  const network = new Network(withoutLoss(scenario), medium, parts.hosts, target);
  const link = { overheadBytes: FC_FABRIC.framingBytes, maxPayloadBytes: MAX_PAYLOAD_BYTES };
  const testbed = new FcTestbed(parts, network, link);
  return {
    hosts: testbed.hosts,
    onConnected: () => testbed.onConnected(),
    findings: () => ({ creditsToFillLink: network.framesToFillLink(testbed.wireBytesPerCredit()) }),
  };
}

function overEthernet(parts: Parts): Testbed {
  const { world, scenario } = parts;
  const target = new Machine(world, "target", scenario.target);
  const network = new Ethernet(world, withoutLoss(scenario), parts.hosts, target);
  const roomBytes = scenario.ethernet.mtu - FCOE_OVERHEAD_BYTES - FRAME_OVERHEAD_BYTES;
  const testbed = new FcTestbed(parts, network, {
    overheadBytes: ETHERNET_OVERHEAD_BYTES + FCOE_OVERHEAD_BYTES,
    maxPayloadBytes: Math.min(roomBytes & ~3, MAX_PAYLOAD_BYTES),
  });
  return {
    hosts: testbed.hosts,
    onConnected() {
      testbed.onConnected();
      network.startBackground();
    },
  };
}

export const fc: ModelledTransport = {
  check: checkCabling,
  build: native,
};

export const fcoe: ModelledTransport = {
  check(scenario) {
    checkCabling(scenario);
    checkUnrouted("FCoE", scenario);
    if (scenario.ethernet.pfc) return;
    throw new UsageError(
      "FCoE needs PFC: it has no credits and never sends a frame twice, so a frame that congestion drops ends an association; set ethernet.pfc=true",
    );
  },
  build: overEthernet,
};
