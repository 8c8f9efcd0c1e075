import { type Multipath, NamespaceChannel, type NamespaceRoute } from "@nvmeof/initiator";
import { MAX_IO_QUEUES } from "@nvmeof/nvme";
import { type Log, NvmeofError } from "@nvmeof/wire";
import {
  type BlockDevice,
  cloneCountOf,
  type PhaseResults,
  type Progress,
  queueDepthsOf,
  RunHistory,
  type RunningClones,
  type Share,
} from "@nvmeof/workload";
import { CleanUp } from "../clean-up.js";
import { type HostLink, openPaths, promised } from "../host/open-session.js";
import type { HostProfile } from "../host/options.js";
import { BufferRecycler } from "./buffer-recycler.js";
import { startLiveClones } from "./live-clones.js";
import type { TargetFacts } from "./placement.js";

class Disk extends NamespaceChannel implements BlockDevice {
  readonly #buffers: BufferRecycler;

  constructor(route: NamespaceRoute, qid: number, buffers: BufferRecycler) {
    super(route, qid, route.info);
    this.#buffers = buffers;
  }

  allocate(bytes: number): Uint8Array {
    return this.#buffers.take(bytes);
  }
}

/** One thread's part of a run: an association on each path, and the clones that drive them. */
export class Lane {
  readonly #cleanUp = new CleanUp();
  readonly #profile: HostProfile;
  readonly #subsystem: Multipath;
  readonly #buffers: BufferRecycler;
  /** By NSID, as they were when the run was planned: a job never moves to another disk. */
  #routes = new Map<number, NamespaceRoute>();
  #shares: readonly Share[] = [];
  #history!: RunHistory;
  #running: RunningClones | undefined;

  constructor(link: HostLink, log: Log) {
    this.#profile = link.profile;
    this.#subsystem = openPaths(link, log, this.#cleanUp);
    const { transport } = this.#subsystem.paths[0]!;
    this.#buffers = new BufferRecycler((bytes) => transport.allocate(bytes));
  }

  async identify(): Promise<TargetFacts> {
    await promised(this.#subsystem.identify());
    const { controller, isEmulator, routes, unidentified } = this.#subsystem;
    this.#routes = new Map(routes.map((route) => [route.info.nsid, route]));
    const namespaces = routes.map(({ info }) => info);
    return { subnqn: controller.subnqn, isEmulator, namespaces, unidentified };
  }

  /** Opens a queue for each clone while there are queues to give, on each path. Returns how many. */
  async prepare(shares: readonly Share[], runId: number, isOnlyLane: boolean): Promise<number> {
    this.#history = new RunHistory(runId, isOnlyLane);
    this.#shares = shares;
    const wanted = Math.min(cloneCountOf(shares), this.#profile.nrIoQueues ?? MAX_IO_QUEUES);
    await promised(this.#subsystem.openIoQueues(wanted, (granted) => this.#queueSizes(granted)));
    return this.#subsystem.paths.reduce((sum, { ioQueueCount }) => sum + ioQueueCount, 0);
  }

  run(phase: number): Promise<void> {
    const { ioQueueCount } = this.#subsystem;
    const { clones, nsids } = this.#shares[phase]!;
    const first = cloneCountOf(this.#shares.slice(0, phase));
    const deviceOf = (index: number, device: number): Disk => {
      const route = this.#routes.get(nsids[device]!);
      if (!route) throw new NvmeofError("no-namespace", `namespace ${nsids[device]!} has gone`);
      return new Disk(route, ((first + index) % ioQueueCount) + 1, this.#buffers);
    };
    this.#buffers.reclaim();
    return new Promise((resolve) => {
      this.#running = startLiveClones(
        clones,
        { deviceOf, historyOf: () => this.#history },
        resolve,
      );
    });
  }

  progress(): Progress | undefined {
    return this.#running?.progress();
  }

  stop(): void {
    this.#running?.stop();
  }

  results(): PhaseResults {
    return this.#running!.results();
  }

  close(): Promise<void> {
    return this.#cleanUp.run();
  }

  #queueSizes(queues: number): number[] {
    const { queueSize } = this.#profile;
    return queueDepthsOf(this.#shares, queues).map((depth) => queueSize ?? depth + 1);
  }
}
