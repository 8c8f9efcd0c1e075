/** FC-NVMe on Fibre Channel's own links, and on Ethernet as FCoE. */

import {
  FCOE_OVERHEAD_BYTES,
  FRAME_OVERHEAD_BYTES,
  MAX_PAYLOAD_BYTES,
} from "@nvmeof/fibre-channel";
import { NS_PER_MS, UsageError } from "@nvmeof/wire";
import { creditFindings, creditMedium, type CreditSettings } from "../network/credits.js";
import { checkUnrouted, Ethernet } from "../network/ethernet.js";
import { Network } from "../network/network.js";
import { byFlow } from "../network/routing.js";
import { ETHERNET_OVERHEAD_BYTES } from "../network/switch.js";
import { FC_FABRIC } from "../profiles.js";
import { FcCrossing } from "./fc-crossing.js";
import { type ModelledTransport, plainDriver, type Site, type Testbed } from "./testbed.js";

/** The HBAs damage frames themselves, so their network loses none for `path.loss`. */
const NO_LOSS = 0;

function testbedOf(site: Site, crossing: FcCrossing): Testbed {
  return {
    hosts: site.hosts.map(({ stack }) => ({
      driver: plainDriver(stack.offloadHostSubmitNs, stack.offloadHostCompleteNs),
    })),
    crossing,
    onConnected: () => crossing.onConnected(),
  };
}

function native(site: Site): Testbed {
  const settings: CreditSettings = {
    name: "fc",
    rerouteNs: FC_FABRIC.linkFailureMs * NS_PER_MS,
    spread: byFlow,
    creditsOf: ({ credits = site.scenario.fc.credits }) => credits,
    costOf: () => 1,
    creditBytes: MAX_PAYLOAD_BYTES,
    forwardingNs: FC_FABRIC.forwardingNs,
  };
  const network = new Network(site, creditMedium(site.world, settings), NO_LOSS);
  const framing = { overheadBytes: FC_FABRIC.framingBytes, maxPayloadBytes: MAX_PAYLOAD_BYTES };
  const crossing = new FcCrossing(site, network, framing);
  return {
    ...testbedOf(site, crossing),
    findings: () => creditFindings(network, settings, crossing.wireBytesPerCredit(), 1),
  };
}

function overEthernet(site: Site): Testbed {
  const network = new Ethernet(site, NO_LOSS);
  const roomBytes = site.scenario.ethernet.mtu - FCOE_OVERHEAD_BYTES - FRAME_OVERHEAD_BYTES;
  const crossing = new FcCrossing(site, network, {
    overheadBytes: ETHERNET_OVERHEAD_BYTES + FCOE_OVERHEAD_BYTES,
    maxPayloadBytes: Math.min(roomBytes & ~3, MAX_PAYLOAD_BYTES),
  });
  return { ...testbedOf(site, crossing), findings: () => network.findings() };
}

export const fc: ModelledTransport = { build: native };

export const fcoe: ModelledTransport = {
  check(scenario) {
    checkUnrouted("FCoE", scenario);
    if (scenario.ethernet.pfc) return;
    throw new UsageError(
      "FCoE needs PFC: it has no credits and never sends a frame twice, so a frame that congestion drops ends an association; set ethernet.pfc=true",
    );
  },
  build: overEthernet,
};
