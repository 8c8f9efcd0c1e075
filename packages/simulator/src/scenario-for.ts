import { TRANSPORTS } from "@nvmeof/config";
import type { Scenario } from "./scenario.js";
import type { Simulation } from "./simulation.js";

/**
 * The hardware as one transport finds it. A driver's own factors and delay are folded into the
 * machines' and the path's, and Ethernet's usable share into its rates.
 */
export function scenarioFor({ transport, scenario }: Simulation): Scenario {
  const { driver } = TRANSPORTS[transport];
  if (!driver) return scenario;
  const { hostCpuFactor = 1, targetCpuFactor = 1, delayUs = 0 } = scenario[driver];
  const { host, groups, target, path, ethernet } = scenario;
  const { gbps, targetGbps, usableShare = 1 } = ethernet;
  const ownHosts = Object.entries(groups ?? {}).map(([name, group]) => {
    const cpuFactor = (group.cpuFactor ?? host.cpuFactor) * hostCpuFactor;
    return [name, { ...group, cpuFactor }] as const;
  });
  return {
    ...scenario,
    host: { ...host, cpuFactor: host.cpuFactor * hostCpuFactor },
    ...(groups && { groups: Object.fromEntries(ownHosts) }),
    target: { ...target, cpuFactor: target.cpuFactor * targetCpuFactor },
    path: { ...path, delayUs: (path.delayUs ?? 0) + delayUs },
    ethernet: { ...ethernet, gbps: gbps * usableShare, targetGbps: targetGbps * usableShare },
  };
}
