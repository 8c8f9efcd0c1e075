/** FC-NVMe on Fibre Channel's own links, and on Ethernet as FCoE. */

import { DEFAULT_PORT } from "@nvmeof/config";
import {
  Fabric,
  FCOE_OVERHEAD_BYTES,
  FRAME_OVERHEAD_BYTES,
  type LinkDial,
  localNames,
  type LoginTerms,
  MAX_PAYLOAD_BYTES,
} from "@nvmeof/fibre-channel";
import type { HostTransport } from "@nvmeof/nvme";
import { fcHostTransport, FcTargetPort } from "@nvmeof/transport-fc";
import { assert, silentLog, UsageError } from "@nvmeof/wire";
import { HbaQueue } from "../fibre-channel/hba-queue.js";
import { Hba, type San } from "../fibre-channel/hba.js";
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
  type AddPort,
  coreOfQueue,
  type Crossing,
  type HostEnd,
  type ModelledTransport,
  plainDriver,
  type Site,
  type Testbed,
} from "./testbed.js";

/** No figure is known for what an HBA keeps on its chip, so none is charged. */
const ENGINE = { messageNs: FC_FABRIC.messageNs, cachedContexts: 1, contextMissNs: 0 };

interface Link {
  readonly overheadBytes: number;
  readonly maxPayloadBytes: number;
}

/** An HBA has one login to the target at a time, so a host has an HBA for each of its paths. */
const hbaOwnersOf = ({ hosts, paths }: Site): Machine[] =>
  Array.from({ length: paths }, () => hosts).flat();

/**
 * FC-NVMe's own code at both ends. Each of the target's HBAs is a listener. An association has one
 * pair of ports, so the hosts' HBAs are dealt out to them.
 */
class FcTestbed implements Crossing {
  readonly scheme = "fc";
  readonly hosts: readonly HostEnd[];
  readonly #network: Network;
  readonly #byLoss: Holdups;
  readonly #san: San;
  readonly #site: Site;
  readonly #maxPayloadBytes: number;
  #ioQueues = 0;

  constructor(site: Site, network: Network, { overheadBytes, maxPayloadBytes }: Link) {
    const { world, scenario } = site;
    const { hosts, targets } = network;
    this.#site = site;
    this.#maxPayloadBytes = maxPayloadBytes;
    this.#network = network;
    assert(site.paths <= targets.length, "each of a host's paths has a target port of its own");
    const targetOf = (hba: number): number => hosts.length + this.#listenerOf(hba);
    const zones = new Map(
      hosts.map((_, hba) => [this.#termsOf(hba).wwpn, this.#termsOf(targetOf(hba)).wwpn]),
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
    const timing = targetTiming(target, scenario.ssd, target.stack.offloadTargetCommandNs);
    this.#byLoss = world.gauges.add("loss", new Holdups(world, hosts.length));
    this.hosts = site.hosts.map(({ stack }) => ({
      driver: plainDriver(stack.offloadHostSubmitNs, stack.offloadHostCompleteNs),
      timing,
    }));
  }

  /** A first connection is not retried, and no frame is sent twice, so damage waits until now. */
  onConnected(): void {
    this.#san.damageChance = this.#site.scenario.path.loss;
    for (const { sent } of this.#san.hbas) sent.frames = sent.wireBytes = 0;
  }

  #termsOf(address: number): LoginTerms {
    const { credits } = this.#site.scenario.fc;
    return { ...localNames(address + 1), credits, maxPayloadBytes: this.#maxPayloadBytes };
  }

  /** The target port, counted from 0, that a host's HBA is zoned to. */
  #listenerOf(hba: number): number {
    const { length } = this.#site.hosts;
    return ((hba % length) + Math.floor(hba / length)) % this.#network.targets.length;
  }

  portsOf(host: number): number[] {
    const { hosts, paths } = this.#site;
    const portOf = (path: number): number =>
      DEFAULT_PORT + this.#listenerOf(path * hosts.length + host);
    return Array.from({ length: paths }, (_, path) => portOf(path));
  }

  listen(port: number, addPort: AddPort): () => void {
    const { world } = this.#site;
    const { machine, address } = this.#network.targets[port - DEFAULT_PORT]!;
    const engine = new OffloadEngine(world, ENGINE);
    const terms = this.#termsOf(address);
    // The hosts' queue depths bound what the target holds.
    const settings = { clock: world, log: silentLog, terms, maxSolicitedBytes: Infinity };
    const link = this.#san.hbas[address]!.openLink();
    new FcTargetPort(settings, (description) => {
      const entrance = addPort(description);
      return {
        accept: (queueLink, reached) =>
          timedTargetQueue(
            new HbaQueue(machine.core(0), engine),
            entrance.accept(queueLink, reached),
            () => machine.core(this.#ioQueues++),
          ),
      };
    }).attach(link, () => undefined);
    return () => link.close();
  }

  dial(host: number, port: number): HostTransport {
    const { world, hosts, capture } = this.#site;
    const hba = this.#san.hbas[this.portsOf(host).indexOf(port) * hosts.length + host]!;
    const outage = new Outage(world, this.#byLoss);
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

function native(site: Site): Testbed {
  const { world, scenario } = site;
  const { gfc, credits } = scenario.fc;
  const { gigabaud, bitsPerSymbol, dataBits, lineBits } = FC_SPEEDS[gfc];
  const medium = creditMedium(world, {
    gbps: (gigabaud * bitsPerSymbol * dataBits) / lineBits,
    credits,
    costOf: () => 1,
    forwardingNs: FC_FABRIC.forwardingNs,
  });
  const target = new Machine(world, "target", scenario.target);
  const network = new Network(withoutLoss(scenario), medium, hbaOwnersOf(site), target);
  const link = { overheadBytes: FC_FABRIC.framingBytes, maxPayloadBytes: MAX_PAYLOAD_BYTES };
  const testbed = new FcTestbed(site, network, link);
  return {
    hosts: testbed.hosts,
    crossing: testbed,
    onConnected: () => testbed.onConnected(),
    findings: () => ({ creditsToFillLink: network.framesToFillLink(testbed.wireBytesPerCredit()) }),
  };
}

function overEthernet(site: Site): Testbed {
  const { world, scenario } = site;
  const target = new Machine(world, "target", scenario.target);
  const network = new Ethernet(world, withoutLoss(scenario), hbaOwnersOf(site), target);
  const roomBytes = scenario.ethernet.mtu - FCOE_OVERHEAD_BYTES - FRAME_OVERHEAD_BYTES;
  const testbed = new FcTestbed(site, network, {
    overheadBytes: ETHERNET_OVERHEAD_BYTES + FCOE_OVERHEAD_BYTES,
    maxPayloadBytes: Math.min(roomBytes & ~3, MAX_PAYLOAD_BYTES),
  });
  return {
    hosts: testbed.hosts,
    crossing: testbed,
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
