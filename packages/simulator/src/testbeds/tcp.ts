import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { silentLog } from "@nvmeof/wire";
import { Machine } from "../hardware/cpu.js";
import { Ethernet } from "../network/ethernet.js";
import { checkCabling } from "../network/network.js";
import { onCore } from "../tcp/processor.js";
import { NVME_PORT, queueEnds, transportByQueue } from "./queue-ends.js";
import { targetTiming } from "./target-timing.js";
import { TcpConnections } from "./tcp-connections.js";
import { type ModelledTransport, type Parts, plainDriver, type Testbed } from "./testbed.js";

/** NVMe/TCP's own code at both ends, on modelled sockets, adapters and switches. */
function build(parts: Parts): Testbed {
  const { world, scenario } = parts;
  const { inCapsuleBytes, hdrDigest: headerDigest, dataDigest } = scenario.tcp;
  const target = new Machine(world, "target", scenario.target);
  const ethernet = new Ethernet(world, scenario, parts.hosts, target);
  const connections = new TcpConnections(parts, ethernet, (core) => onCore(core, dataDigest));
  const serve = serveTcp(
    { host: "0.0.0.0", port: NVME_PORT },
    { ...DEFAULT_TCP_TARGET, inCapsuleBytes, clock: world, log: silentLog },
    (port) => parts.target.addPort(port),
  );
  const timing = targetTiming(target, scenario.ssd, target.stack.tcpTargetCommandNs);
  return {
    hosts: parts.hosts.map(({ stack }, host) => ({
      transport: transportByQueue((qid) => {
        const dial = connections.dial(queueEnds(parts, ethernet, host, qid), serve);
        const name = "the modelled target";
        return tcpHostTransport({ name, dial, headerDigest, dataDigest, hpda: 0 });
      }),
      subnqn: parts.addSubsystem(host, timing).nqn,
      driver: plainDriver(stack.tcpHostSubmitNs, stack.tcpHostCompleteNs),
    })),
    onConnected: () => ethernet.startBackground(),
  };
}

export const tcp: ModelledTransport = {
  check: checkCabling,
  build,
};
