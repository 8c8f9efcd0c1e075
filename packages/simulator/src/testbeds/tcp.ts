import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { silentLog } from "@nvmeof/wire";
import { Machine } from "../hardware/cpu.js";
import { Ethernet } from "../network/ethernet.js";
import { checkCabling } from "../network/network.js";
import { onCore } from "../tcp/processor.js";
import { queueEnds, transportByQueue } from "./queue-ends.js";
import { targetTiming } from "./target-timing.js";
import { TcpConnections } from "./tcp-connections.js";
import {
  type ModelledTransport,
  plainDriver,
  portsForPaths,
  type Site,
  type Testbed,
} from "./testbed.js";

/** NVMe/TCP's own code at both ends, on modelled sockets, adapters and switches. */
function build(site: Site): Testbed {
  const { world, scenario } = site;
  const { inCapsuleBytes, hdrDigest: headerDigest, dataDigest } = scenario.tcp;
  const target = new Machine(world, "target", scenario.target);
  const ethernet = new Ethernet(world, scenario, site.hosts, target);
  const connections = new TcpConnections(site, ethernet, (core) => onCore(core, dataDigest));
  const settings = { ...DEFAULT_TCP_TARGET, inCapsuleBytes, clock: world, log: silentLog };
  const timing = targetTiming(target, scenario.ssd, target.stack.tcpTargetCommandNs);
  return {
    hosts: site.hosts.map(({ stack }) => ({
      driver: plainDriver(stack.tcpHostSubmitNs, stack.tcpHostCompleteNs),
      timing,
    })),
    crossing: {
      scheme: "tcp",
      portsOf: portsForPaths(site),
      listen(port, addPort) {
        const serve = serveTcp({ host: "0.0.0.0", port }, settings, addPort);
        return connections.listen(port, (stream) => serve(stream));
      },
      dial: (host, port) =>
        transportByQueue((qid) => {
          const dial = connections.dial(queueEnds(site, ethernet, host, qid), port);
          const name = "the modelled target";
          return tcpHostTransport({ name, dial, headerDigest, dataDigest, hpda: 0 });
        }),
    },
    onConnected: () => ethernet.startBackground(),
  };
}

export const tcp: ModelledTransport = {
  check: checkCabling,
  build,
};
