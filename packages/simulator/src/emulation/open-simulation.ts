/** A simulation whose I/O is not known beforehand, because real hosts will issue it. */

import { FOR_EVER, type TransportName } from "@nvmeof/config";
import type { Scenario } from "../scenario.js";
import type { Simulation } from "../simulation.js";
import { singleJob } from "../single-job.js";
import { topologyOf } from "../topology/topology.js";

export const OPEN_NSID = 1;
/** Room for the blocks of many real namespaces, side by side. */
const OPEN_NAMESPACE_BYTES = 2 ** 52;
/** Each real namespace has this much of the modelled one. Only a block's place among its neighbours matters. */
const REGION_BYTES = 2 ** 42;
const REGIONS = OPEN_NAMESPACE_BYTES / REGION_BYTES - 1;

/** Where a byte of a real namespace lies in the modelled one. */
export function modelledOffsetOf(nsid: number, offset: number): number {
  return (nsid % REGIONS) * REGION_BYTES + (offset % REGION_BYTES);
}

/** Each modelled queue holds the most, unless all of them together would then hold more than `ofAll`. */
const COMMANDS = { most: 1023, least: 32, ofAll: 2 ** 16 };

export interface Hardware {
  readonly transport: TransportName;
  readonly scenario: Scenario;
  readonly seed: number;
  /** Whether the `host` section's own hosts are there beside those of any groups. */
  readonly hasPlainHosts: boolean;
  /** The longest read or write that a real host may send. */
  readonly maxTransferBytes: number;
}

/**
 * A host that has given up fails its I/O, but goes on trying to connect, as someone would make it.
 * Otherwise nothing that is restored would ever be used again.
 */
function persistent(host: Scenario["host"]): Scenario["host"] {
  const limits = [host.ctrlLossTmo, host.fastIoFailTmo].filter((each) => each !== FOR_EVER);
  const fastIoFailTmo = limits.length > 0 ? Math.min(...limits) : FOR_EVER;
  return { ...host, ctrlLossTmo: FOR_EVER, fastIoFailTmo };
}

/** Each host has a clone for each core, and so a queue for each, as Linux does. No clone is ever started. */
export function openSimulationOf(hardware: Hardware): Simulation {
  const { transport, seed, hasPlainHosts, maxTransferBytes } = hardware;
  const { host, groups } = hardware.scenario;
  const ownJobs = Object.entries(groups ?? {}).map(([name, group]) => {
    const own = { ...persistent({ ...host, count: 1, ...group }), jobs: [`groups.${name}`] };
    return [name, own] as const;
  });
  const scenario: Scenario = {
    ...hardware.scenario,
    host: persistent(host),
    groups: groups && Object.fromEntries(ownJobs),
    events: undefined,
  };
  const jobNames = [...(hasPlainHosts ? ["host"] : []), ...ownJobs.flatMap(([, { jobs }]) => jobs)];
  const { hosts } = topologyOf(scenario, jobNames);
  const cores = hosts.reduce((sum, each) => sum + each.hardware.cores, 0);
  const fitting = Math.max(Math.floor(COMMANDS.ofAll / cores), COMMANDS.least);
  const iodepth = Math.min(fitting, COMMANDS.most);
  const usual = singleJob(transport, { rw: "randrw", iodepth }).phases[0]!.clones[0]!;
  const clones = jobNames.flatMap((name) => {
    const clone = { ...usual, job: { ...usual.job, name }, bufferBytes: maxTransferBytes };
    const { cores } = hosts.find(({ section }) => section === name)!.hardware;
    return Array.from({ length: cores }, () => clone);
  });
  return {
    ...{ transport, scenario, seed },
    phases: [{ clones, nsids: clones.map(() => OPEN_NSID) }],
    namespaces: [{ nsid: OPEN_NSID, sizeBytes: OPEN_NAMESPACE_BYTES }],
  };
}
