import type { ServedNamespace, NvmeTarget, WatchedCommand } from "@nvmeof/controller";
import { IoOpcode } from "@nvmeof/nvme";
import type { StatisticsStatus } from "./statistics-status.js";
import { TallyTable } from "./tally-table.js";
import { OPERATIONS, Tally } from "./tally.js";

const OPCODES = [IoOpcode.read, IoOpcode.write, IoOpcode.flush, IoOpcode.datasetManagement];
/** For each opcode, its place in `OPERATIONS`. */
const OPERATION_OF = Uint8Array.from({ length: 256 }, (_, opcode) =>
  OPCODES.includes(opcode) ? OPCODES.indexOf(opcode) : OPERATIONS.indexOf("other"),
);
OPERATION_OF[IoOpcode.zoneAppend] = OPERATION_OF[IoOpcode.write]!;

/** The tallies as they stand. They go on counting, so read them at once. */
export interface Tallies {
  readonly total: Tally;
  readonly namespaces: { subsystem: string; nsid: number; tally: Tally }[];
  readonly otherNamespaces: Tally;
  readonly hosts: { nqn: string; connected: boolean; tally: Tally }[];
  readonly otherHosts: Tally;
}

/** Counts I/O commands, once for their namespace and once for their host. */
export class Statistics {
  readonly #target: NvmeTarget;
  readonly #namespaces: TallyTable<ServedNamespace>;
  readonly #hosts: TallyTable<string>;
  /** For each host that is connected, how many controllers it has. */
  readonly #controllers = new Map<string, number>();

  constructor(target: NvmeTarget, maxSeries: number) {
    this.#target = target;
    this.#namespaces = new TallyTable(maxSeries);
    this.#hosts = new TallyTable(maxSeries);
  }

  count(watched: WatchedCommand, latencyNs: number): void {
    const { namespace, status, weight, bytes } = watched;
    const operation = OPERATION_OF[watched.command.opcode]!;
    const namespaces = this.#namespaces;
    const isThere = namespace !== undefined && !namespace.isRemoved;
    const tally = isThere ? namespaces.tallyOf(namespace) : namespaces.others;
    const ofNamespace = tally.counters[operation]!;
    const ofHost = this.#hosts.tallyOf(watched.queue.path.hostnqn ?? "").counters[operation]!;
    ofNamespace.count(status, bytes);
    ofHost.count(status, bytes);
    if (weight === 0 || status === undefined) return;
    ofNamespace.time(latencyNs, weight);
    ofHost.time(latencyNs, weight);
  }

  controllerAdmitted(hostnqn: string): void {
    this.#controllers.set(hostnqn, (this.#controllers.get(hostnqn) ?? 0) + 1);
    this.#hosts.arrive(hostnqn);
  }

  controllerEnded(hostnqn: string): void {
    const others = this.#controllers.get(hostnqn)! - 1;
    if (others > 0) {
      this.#controllers.set(hostnqn, others);
    } else {
      this.#controllers.delete(hostnqn);
      this.#hosts.depart(hostnqn);
    }
  }

  /** A removed namespace's NSID may go to another disk, which must start from nothing. */
  foldRemoved(): void {
    for (const namespace of this.#namespaces.keys) {
      if (namespace.isRemoved) this.#namespaces.fold(namespace);
    }
  }

  tallies(): Tallies {
    const subsystems = new Map<ServedNamespace, string>();
    for (const { nqn, namespaces } of this.#target.subsystems) {
      for (const namespace of namespaces.values()) subsystems.set(namespace, nqn);
    }
    // A subsystem that is being removed goes before its namespaces do.
    for (const each of this.#namespaces.keys)
      if (!subsystems.has(each)) this.#namespaces.fold(each);
    const namespaces = this.#namespaces
      .entries(subsystems.keys())
      .map(([each, tally]) => ({ subsystem: subsystems.get(each)!, nsid: each.nsid, tally }))
      .sort((a, b) => a.subsystem.localeCompare(b.subsystem) || a.nsid - b.nsid);
    const hosts = this.#hosts
      .entries(this.#controllers.keys())
      .map(([nqn, tally]) => ({ nqn, connected: this.#controllers.has(nqn), tally }));
    const [otherNamespaces, otherHosts] = [this.#namespaces.others, this.#hosts.others];
    const total = new Tally();
    for (const { tally } of [...hosts, { tally: otherHosts }]) total.absorb(tally);
    return { total, namespaces, otherNamespaces, hosts, otherHosts };
  }

  describe(): StatisticsStatus {
    const { total, namespaces, otherNamespaces, hosts, otherHosts } = this.tallies();
    return {
      total: total.describe(),
      namespaces: namespaces.map(({ tally, ...names }) => ({ ...names, ...tally.describe() })),
      otherNamespaces: otherNamespaces.describe(),
      hosts: hosts.map(({ tally, ...names }) => ({ ...names, ...tally.describe() })),
      otherHosts: otherHosts.describe(),
    };
  }
}
