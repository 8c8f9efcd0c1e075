import { type Action, Fifo } from "@nvmeof/wire";
import type { Core, Machine } from "../hardware/cpu.js";
import { Pipe } from "../hardware/pipe.js";
import { claim } from "../measure/cpu-time.js";
import type { Journey } from "../measure/journey.js";
import { localHost } from "./pcie.js";
import type { Driver, ModelledTransport } from "./testbed.js";

/** One shallow queue for all cores, behind a lock on which they spin. */
class SingleQueue implements Driver {
  readonly #host: Machine;
  readonly #lock: Pipe;
  readonly #waiting = new Fifo<{ journey: Journey | undefined; send: () => void }>();
  #room: number;

  constructor(host: Machine) {
    this.#host = host;
    this.#lock = host.world.gauges.add("host-cpu", new Pipe(), host.place);
    this.#room = host.stack.scsiQueueDepth;
  }

  submit<T>(core: Core, costNs: number, commands: number, send: Action<T>, io: T): void {
    const { stack, world } = this.#host;
    this.#locked(core, costNs + commands * (stack.driveSubmitNs + stack.scsiCommandNs), () => {
      this.#waiting.push({ journey: world.journey, send: () => send(io) });
      this.#sendNext();
    });
  }

  complete<T>(core: Core, costNs: number, _commands: number, done: Action<T>, io: T): void {
    this.#locked(core, costNs, () => {
      done(io);
      this.#room++;
      this.#sendNext();
    });
  }

  #locked(core: Core, costNs: number, done: () => void): void {
    const { stack, world } = this.#host;
    const withLock = (): number =>
      costNs + this.#lock.book(world.nowNs(), stack.scsiLockNs) - world.nowNs();
    claim(core, world.journey, costNs);
    core.application.run(withLock, done);
  }

  #sendNext(): void {
    const next = this.#room > 0 ? this.#waiting.shift() : undefined;
    if (!next) return;
    this.#room--;
    this.#host.world.journey = next.journey;
    next.send();
  }
}

/** The queueing of a legacy SCSI stack, not its protocol: the drives and commands are NVMe's. */
export const scsi: ModelledTransport = {
  build: (site) => ({
    hosts: site.hosts.map((host) => ({
      ...localHost(site, host),
      driver: new SingleQueue(host),
      maxIoQueues: 1,
    })),
  }),
};
