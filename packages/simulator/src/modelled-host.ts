import { type Endpoint, hostProfileOf, LOCAL_DRIVE } from "@nvmeof/config";
import { DEFAULT_LIMITS } from "@nvmeof/controller";
import { type Assignment, type DiskUse, JobHost, type JobPlatform } from "@nvmeof/host-runtime";
import type { SessionState } from "@nvmeof/initiator";
import type { Command } from "@nvmeof/nvme";
import { pcieHostTransport } from "@nvmeof/transport-pcie";
import { gather, type Task } from "@nvmeof/wire";
import type { BlockDevice, IoCallback } from "@nvmeof/workload";
import type { Machine } from "./hardware/cpu.js";
import { hostnqnOf, subnqnOf } from "./modelled-targets.js";
import { readNoSecret, type SharedModel } from "./shared-model.js";
import { verifies } from "./simulation.js";
import { StripedDisk } from "./striped-disk.js";
import { portNumberOf } from "./testbeds/queue-ends.js";
import { TimedDisk } from "./timed-disk.js";
import type { HostPart, PathPart } from "./topology/parts.js";

/** Modelled disks start empty, so no run's data need be told from an earlier run's. */
const RUN_ID = 1;

/** The real host, on one of a topology's machines. */
export class ModelledHost {
  readonly part: HostPart;
  readonly phases: readonly Assignment[];
  /** Those to its first target come first. */
  readonly paths: readonly PathPart[];
  /** One for each of its targets. The first runs the jobs, and the others lend it their disks. */
  readonly #jobHosts: readonly JobHost[];
  readonly #model: SharedModel;
  readonly #machine: Machine;
  /** If no job looks at its data, all clones use the same buffers: on a fabric, those of all hosts. */
  readonly #buffersBySize: Map<number, Uint8Array> | undefined;

  constructor(model: SharedModel, part: HostPart, machine: Machine, phases: readonly Assignment[]) {
    const { topology, testbed, simulation, newUuid } = model;
    const { crossing } = testbed;
    this.part = part;
    this.phases = phases;
    this.paths = crossing ? topology.paths.filter(({ host }) => host === part) : [];
    this.#model = model;
    this.#machine = machine;
    this.#buffersBySize = verifies(simulation)
      ? undefined
      : crossing
        ? model.buffersBySize
        : new Map();
    const { ioQueues: nrIoQueues, iopolicy, keepAliveTmo, reconnectDelay } = part.hardware;
    const { ctrlLossTmo, fastIoFailTmo, ioTimeout } = part.hardware;
    const timers = { keepAliveTmo, reconnectDelay, ctrlLossTmo, fastIoFailTmo, ioTimeout };
    const profile = hostProfileOf(
      { hostnqn: hostnqnOf(part), nrIoQueues, iopolicy, ...timers },
      { readSecret: readNoSecret, newUuid },
    );
    const endpoints = new Map(
      this.paths.map((path): [Endpoint, PathPart] => {
        const { portal } = path;
        const place = { host: portal.controller.target.name, port: portNumberOf(portal) };
        return [{ scheme: crossing!.scheme, ...place, subnqn: subnqnOf(part) }, path];
      }),
    );
    const platform = this.#platformOf(endpoints);
    const ways = crossing
      ? part.targets.map(({ name }) => [...endpoints.keys()].filter(({ host }) => host === name))
      : ([LOCAL_DRIVE] as const);
    this.#jobHosts = ways.map((paths) => new JobHost(platform, { profile, paths }));
  }

  get runner(): JobHost {
    return this.#jobHosts[0]!;
  }

  /** In the order of `paths`. */
  get pathStates(): SessionState[] {
    return this.#jobHosts.flatMap(({ pathStates }) => pathStates);
  }

  identify(): Task<unknown> {
    return gather(this.#jobHosts.map((host) => host.identify()));
  }

  openQueues(): Task<unknown> {
    return gather(this.#jobHosts.map((host) => host.prepare(this.phases, RUN_ID, true)));
  }

  /** The disk of the clone at `place`, for a caller who issues that clone's I/O itself. */
  diskAt(place: number, nsid: number): BlockDevice {
    return this.#timed(this.runner.diskOf(nsid, place), this.#useAt(place, nsid));
  }

  /**
   * Sends a command whose data is a list of ranges, through that clone's queue. It takes the place of
   * a trim of its first block, as it costs the host as much, and goes to the same target.
   */
  sendAt(place: number, command: Command, list: Uint8Array, done: IoCallback): void {
    const [first, ...others] = this.#jobHosts.map((host) => {
      const disk = host.diskOf(command.nsid, place);
      disk.trim = (_offset, _length, ended) => host.submit(place, command, list, ended);
      return disk;
    });
    const disk = this.#timed(first!, this.#useAt(place, command.nsid), others);
    disk.trim(command.slba * disk.blockBytes, disk.blockBytes, done);
  }

  #useAt(place: number, nsid: number): DiskUse {
    const clone = this.phases[0]!.clones[place]!;
    return { clone, place, nsid, maxTransferBytes: DEFAULT_LIMITS.maxTransferBytes };
  }

  #platformOf(endpoints: ReadonlyMap<Endpoint, PathPart>): JobPlatform {
    const { world, testbed, simulation, log, logSink, readIolog } = this.#model;
    const { maxIoQueues, drives } = testbed.hosts[this.part.index]!;
    return {
      ...{ clock: world, log, logSink, maxIoQueues, maxQueueEntries: this.part.hardware.queueSize },
      readIolog,
      dial: ({ endpoint }) => testbed.crossing!.dial(endpoints.get(endpoint)!),
      attachDrive: () => pcieHostTransport(drives!.host, world),
      clockFor: () => (simulation.scenario.events ? world.jobClock : world),
      wrapDisk: (disk, use) => this.#timed(disk, use),
    };
  }

  #timed(
    first: BlockDevice,
    { clone, place, nsid, maxTransferBytes }: DiskUse,
    others = this.#jobHosts.slice(1).map((host) => host.diskOf(nsid, place)),
  ): BlockDevice {
    const { testbed, census, ignoresData } = this.#model;
    const { index } = this.part;
    const disk = others.length > 0 ? new StripedDisk([first, ...others], index + nsid) : first;
    const allocate = (bytes: number): Uint8Array => {
      const buffer = this.#buffersBySize?.get(bytes) ?? disk.allocate(bytes);
      this.#buffersBySize?.set(bytes, buffer);
      return buffer;
    };
    const { driver } = testbed.hosts[index]!;
    const source = census.sourceOf(clone, index);
    const core = this.#machine.core(place);
    return new TimedDisk({
      disk,
      maxTransferBytes,
      core,
      driver,
      census,
      source,
      ignoresData,
      allocate,
    });
  }
}
