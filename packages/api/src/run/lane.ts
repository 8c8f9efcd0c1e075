import { NamespaceChannel, type NamespaceInfo, type Session } from "@nvmeof/initiator";
import { wallClock } from "@nvmeof/live";
import { MAX_IO_QUEUES } from "@nvmeof/nvme";
import { type Log, NvmeofError } from "@nvmeof/wire";
import {
  type BlockDevice,
  cloneCountOf,
  type PhaseResults,
  type Progress,
  queueDepthsOf,
  type RunningClones,
  type Share,
  startClones,
} from "@nvmeof/workload";
import { CleanUp } from "../clean-up.js";
import { createSession, type HostLink, promised } from "../host/open-session.js";
import type { HostProfile } from "../host/options.js";
import { BufferRecycler } from "./buffer-recycler.js";
import type { TargetFacts } from "./placement.js";

class Disk extends NamespaceChannel implements BlockDevice {
  readonly #buffers: BufferRecycler;

  constructor(session: Session, qid: number, namespace: NamespaceInfo, buffers: BufferRecycler) {
    super(session, qid, namespace);
    this.#buffers = buffers;
  }

  allocate(bytes: number): Uint8Array {
    return this.#buffers.take(bytes);
  }
}

/** One thread's part of a run: an association, and the clones that drive it. */
export class Lane {
  readonly #cleanUp = new CleanUp();
  readonly #profile: HostProfile;
  readonly #session: Session;
  readonly #buffers: BufferRecycler;
  #shares: readonly Share[] = [];
  #running: RunningClones | undefined;

  constructor(link: HostLink, log: Log) {
    this.#profile = link.profile;
    this.#session = createSession(link, log, this.#cleanUp);
    this.#buffers = new BufferRecycler((bytes) => this.#session.transport.allocate(bytes));
  }

  async identify(): Promise<TargetFacts> {
    await promised(this.#session.identify());
    const { controller, isEmulator, namespaces } = this.#session;
    return { subnqn: controller.subnqn, isEmulator, namespaces };
  }

  /** Opens a queue for each clone while there are queues to give, and returns how many it has. */
  async prepare(shares: readonly Share[]): Promise<number> {
    this.#shares = shares;
    const wanted = Math.min(cloneCountOf(shares), this.#profile.nrIoQueues ?? MAX_IO_QUEUES);
    await promised(this.#session.openIoQueues(wanted, (granted) => this.#queueSizes(granted)));
    return this.#session.ioQueueCount;
  }

  run(phase: number): Promise<void> {
    const session = this.#session;
    const { clones, nsids } = this.#shares[phase]!;
    const first = cloneCountOf(this.#shares.slice(0, phase));
    const namespaces = new Map(session.namespaces.map((namespace) => [namespace.nsid, namespace]));
    const diskOf = (index: number): Disk => {
      const namespace = namespaces.get(nsids[index]!);
      if (!namespace) throw new NvmeofError("no-namespace", `namespace ${nsids[index]!} has gone`);
      return new Disk(
        session,
        ((first + index) % session.ioQueueCount) + 1,
        namespace,
        this.#buffers,
      );
    };
    this.#buffers.reclaim();
    return new Promise((resolve) => {
      this.#running = startClones(clones, diskOf, wallClock, resolve);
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
