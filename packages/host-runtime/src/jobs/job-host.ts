import type { HostProfile } from "@nvmeof/config";
import {
  MAX_RETRIES,
  type Multipath,
  NamespaceChannel,
  type NamespaceRoute,
  type SessionState,
  Submission,
  ZoneChannel,
  ZonedSink,
} from "@nvmeof/initiator";
import { type Command, MAX_IO_QUEUES } from "@nvmeof/nvme";
import { CleanUp, finished, NvmeofError, type Task, untilCalled } from "@nvmeof/wire";
import {
  type BlockDevice,
  DiskZones,
  type IoCallback,
  type IologWriter,
  type JobProtection,
  type PhaseResults,
  type Progress,
  RunHistory,
  type RunningClones,
  startClones,
  type ZoneManager,
} from "@nvmeof/workload";
import { type HostLink, openPaths } from "../open-paths.js";
import type { JobPlatform } from "../platform.js";
import { type Assignment, cloneCountOf, queueDepthsOf, queueOf } from "./assignments.js";
import { BufferRecycler } from "./buffer-recycler.js";
import type { TargetFacts } from "./placement.js";
import { zoneManagerOf } from "./zone-manager.js";

/** A host as the leader of a run sees it. Every call is a task, so it may be on another thread. */
export interface JobRunner {
  /** The first step: brings a controller up on each path, and finds the namespaces. */
  identify(): Task<TargetFacts>;
  /**
   * The second step: opens a queue for each clone while there are queues to give, on each path, and
   * says how many it opened. `isOnlyWriter` is whether no other host touches these namespaces.
   */
  prepare(phases: readonly Assignment[], runId: number, isOnlyWriter: boolean): Task<number>;
  /** Ends when the phase's clones have. */
  run(phase: number): Task<void>;
  progress(): Task<Progress | undefined>;
  /** Issues no more I/O. */
  stop(): Task<void>;
  /** Of the latest phase, so far. */
  results(): Task<PhaseResults>;
  close(): Task<void>;
}

class Disk extends NamespaceChannel implements BlockDevice {
  readonly zones: ZoneManager | undefined;
  readonly #buffers: BufferRecycler;

  constructor(
    route: NamespaceRoute,
    qid: number,
    buffers: BufferRecycler,
    protection?: JobProtection,
  ) {
    const { info } = route;
    super(info.zoning ? new ZonedSink(route, info) : route, qid, info, protection);
    this.zones = info.zoning && zoneManagerOf(new ZoneChannel(route, qid, info), info);
    this.#buffers = buffers;
  }

  allocate(bytes: number): Uint8Array {
    return this.#buffers.take(bytes);
  }
}

/** A host that runs jobs: a controller on each path, and the clones that drive them. */
export class JobHost implements JobRunner {
  readonly #platform: JobPlatform;
  readonly #cleanUp: CleanUp;
  readonly #profile: HostProfile;
  readonly #subsystem: Multipath;
  readonly #buffers: BufferRecycler;
  /** By NSID, as they were when the run was planned: a job never moves to another disk. */
  #routes = new Map<number, NamespaceRoute>();
  #phases: readonly Assignment[] = [];
  #history!: RunHistory;
  /** By NSID, for `zonemode=zbd`. */
  readonly #zones = new Map<number, DiskZones>();
  readonly #iologWriters = new Map<string, IologWriter>();
  #running: RunningClones | undefined;

  constructor(platform: JobPlatform, link: HostLink) {
    this.#platform = platform;
    this.#cleanUp = new CleanUp(platform.clock);
    this.#profile = link.profile;
    this.#subsystem = openPaths(platform, link, this.#cleanUp);
    const { transport } = this.#subsystem.paths[0]!;
    this.#buffers = new BufferRecycler((bytes) => transport.allocate(bytes));
  }

  /** In the order of the link's paths. */
  get pathStates(): SessionState[] {
    return this.#subsystem.paths.map(({ state }) => state);
  }

  *identify(): Task<TargetFacts> {
    yield* this.#subsystem.identify();
    const { controller, isEmulator, routes, unidentified } = this.#subsystem;
    this.#routes = new Map(routes.map((route) => [route.info.nsid, route]));
    const namespaces = routes.map(({ info }) => info);
    return { subnqn: controller.subnqn, isEmulator, namespaces, unidentified };
  }

  *prepare(phases: readonly Assignment[], runId: number, isOnlyWriter: boolean): Task<number> {
    const { maxIoQueues = MAX_IO_QUEUES } = this.#platform;
    const { nrIoQueues = MAX_IO_QUEUES } = this.#profile;
    this.#history = new RunHistory(runId, isOnlyWriter);
    this.#phases = phases;
    const wanted = Math.min(cloneCountOf(phases), nrIoQueues, maxIoQueues);
    yield* this.#subsystem.openIoQueues(wanted, (granted) => this.#queueSizes(granted));
    for (const plan of phases.flatMap(({ clones }) => clones.flatMap((c) => c.zonePlans ?? []))) {
      if (this.#zones.has(plan.disk)) continue;
      this.#zones.set(plan.disk, yield* DiskZones.survey(plan, this.diskOf(plan.disk, 0)));
    }
    return this.#subsystem.paths.reduce((sum, { ioQueueCount }) => sum + ioQueueCount, 0);
  }

  /** Starts the phase's clones, or `clones` in their places. `done` follows when all have ended. */
  start(phase: number, done: () => void, clones = this.#phases[phase]!.clones): RunningClones {
    const platform = this.#platform;
    const { nsids } = this.#phases[phase]!;
    const first = cloneCountOf(this.#phases.slice(0, phase));
    const deviceOf = (index: number, device: number): BlockDevice => {
      const [nsid, place] = [nsids[device]!, first + index];
      const disk = this.diskOf(nsid, place, clones[index]!.job.protection);
      const { maxTransferBytes } = this.#routes.get(nsid)!;
      const use = { clone: clones[index]!, place, nsid, maxTransferBytes };
      return platform.wrapDisk?.(disk, use) ?? disk;
    };
    const hosting = {
      ...{ deviceOf, history: this.#history, zones: this.#zones },
      ...{ readIolog: platform.readIolog, iologWriters: this.#iologWriters },
    };
    const clock = platform.clockFor?.(clones) ?? platform.clock;
    this.#buffers.reclaim();
    return (this.#running = startClones(clones, hosting, clock, done, platform.logSink));
  }

  /** A namespace, through the queue of the clone at `place`. */
  diskOf(nsid: number, place: number, protection?: JobProtection): BlockDevice {
    return new Disk(this.#routeTo(nsid), this.#qidAt(place), this.#buffers, protection);
  }

  /** Sends a command that a disk has no method for, through the queue of the clone at `place`. */
  submit(place: number, command: Command, data: Uint8Array, done: IoCallback): void {
    const submission = new Submission(command, data, done, MAX_RETRIES);
    this.#routeTo(command.nsid).submit(this.#qidAt(place), submission);
  }

  run(phase: number): Task<void> {
    return untilCalled((done) => this.start(phase, done));
  }

  progress(): Task<Progress | undefined> {
    return finished(this.#running?.progress());
  }

  stop(): Task<void> {
    this.#running?.stop();
    return finished(undefined);
  }

  results(): Task<PhaseResults> {
    return finished(this.#running!.results());
  }

  close(): Task<void> {
    return this.#cleanUp.run();
  }

  #routeTo(nsid: number): NamespaceRoute {
    const route = this.#routes.get(nsid);
    if (!route) throw new NvmeofError("no-namespace", `namespace ${nsid} has gone`);
    return route;
  }

  #qidAt(place: number): number {
    return queueOf(place, this.#subsystem.ioQueueCount) + 1;
  }

  /** A queue holds one command fewer than it has entries. */
  #queueSizes(queues: number): number[] {
    const { maxQueueEntries = Infinity } = this.#platform;
    const { queueSize } = this.#profile;
    const { maxTransferBytes } = this.#subsystem;
    return queueDepthsOf(this.#phases, queues, maxTransferBytes).map(
      (depth) => queueSize ?? Math.min(depth + 1, maxQueueEntries),
    );
  }
}
