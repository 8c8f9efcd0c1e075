import { afterParts } from "@nvmeof/initiator";
import type { HardwareModel, ModelledIo } from "@nvmeof/target-runtime";
import { didYouMean, UsageError } from "@nvmeof/wire";
import type { BlockDevice } from "@nvmeof/workload";
import type { Deployment } from "../deployment.js";
import { deploy } from "../simulate.js";
import type { Simulation } from "../simulation.js";
import { FAILABLE, failablePartsOf } from "../topology/events.js";
import { answersTo, type Part } from "../topology/parts.js";
import type { World } from "../world.js";
import { copyCommandsOf } from "./copy-commands.js";
import { EvenLag } from "./even-lag.js";
import { Lag } from "./lag.js";
import { modelledOffsetOf, OPEN_NSID } from "./open-simulation.js";

/** The simulator's own hosts, network, targets and drives, which take their I/O from a live target. */
export class EmulatedHardware implements HardwareModel {
  readonly hostNames: readonly string[];
  readonly #deployment: Deployment;
  readonly #world: World;
  /** By host, and then by core. */
  readonly #disks: BlockDevice[][];
  readonly #bufferBytes: number;
  /** By host. The data itself goes to the real store, so all of a host's I/O shares one buffer. */
  readonly #buffers: Uint8Array[] = [];
  /** By host. */
  readonly #evenLags: readonly EvenLag[];
  #failed: ReadonlySet<Part> = new Set();
  #inFlight = 0;

  /** Takes what `openSimulationOf` gives. */
  constructor(simulation: Simulation) {
    const deployment = (this.#deployment = deploy(simulation));
    this.#world = deployment.model.world;
    deployment.model.testbed.crossing?.network.openShortcuts();
    this.#bufferBytes = simulation.phases[0]!.clones[0]!.bufferBytes;
    this.hostNames = deployment.hosts.map(({ part }) => part.name);
    this.#evenLags = deployment.hosts.map(() => new EvenLag());
    this.#disks = deployment.hosts.map((host) =>
      host.phases[0]!.clones.map((_, place) => host.diskAt(place, OPEN_NSID)),
    );
    this.#setQuiet(true);
  }

  get failed(): string[] {
    return [...this.#failed].map(({ name }) => name);
  }

  nowNs(): number {
    return this.#world.nowNs();
  }

  nextDueNs(): number {
    return this.#world.nextDueNs();
  }

  runTo(timeNs: number, mostSteps: number): void {
    const world = this.#world;
    const lastStep = world.steps + mostSteps;
    const wasBusy = this.#inFlight > 0;
    world.runUntil(
      () => world.steps > lastStep || world.nextDueNs() > timeNs || (wasBusy && !this.#inFlight),
    );
  }

  submit(io: ModelledIo): void {
    this.#inFlight++;
    this.#world.at(io.submittedNs + this.#evenLags[io.host]!.ns, this.#start, io);
  }

  setFailed(name: string, isFailed: boolean, atNs: number): void {
    const { model, targets } = this.#deployment;
    const { crossing } = model.testbed;
    if (!crossing) {
      const { transport } = model.simulation;
      throw new UsageError(`${transport} has no network to fail; emulate a fabric, or add a fault`);
    }
    const parts = failablePartsOf(model.topology);
    const named = parts.filter((part) => answersTo(part, name));
    if (named.length === 0) {
      const known = [...new Set(parts.flatMap((part) => [part.name, ...part.aliases]))];
      const problem = `the model has no ${FAILABLE} called "${name}"`;
      throw new UsageError(`${problem}; ${didYouMean(name, known)}`, "not-found");
    }
    if (named.every((part) => this.#failed.has(part) === isFailed))
      throw new UsageError(`${name} ${isFailed ? "has failed already" : "has not failed"}`);
    const failed = new Set(this.#failed);
    for (const part of named) failed[isFailed ? "add" : "delete"](part);
    this.#failed = failed;
    this.#world.at(atNs, () => {
      crossing.network.setFailed(failed);
      this.#world.start(targets.setFailed(failed));
    });
  }

  readonly #start = (io: ModelledIo): void => {
    const { kind, host, core, nsid, bytes } = io;
    const disks = this.#disks[host]!;
    const disk = disks[core % disks.length]!;
    const offset = modelledOffsetOf(nsid, io.offset);
    const world = this.#world;
    const startNs = world.nowNs();
    const lag = new Lag(startNs - io.submittedNs);
    const done = (error?: Error): void => {
      if (--this.#inFlight === 0) this.#setQuiet(true);
      this.#evenLags[host]!.onEnded(lag);
      io.onModelled(world.nowNs() - startNs + lag.regainedNs, lag.leftNs, error !== undefined);
    };
    this.#setQuiet(false);
    if (kind === "copy") {
      const commands = copyCommandsOf(io);
      const partDone = afterParts(commands.length, done);
      for (const [command, list] of commands) {
        this.#deployment.hosts[host]!.sendAt(core % disks.length, command, list, partDone);
      }
      // It gets no `lag`, which it would make up again at each of its visits to a drive.
      return;
    }
    if (kind === "flush") {
      disk.flush(done);
    } else if (kind === "trim") {
      disk.trim(offset, bytes, done);
    } else {
      const data = (this.#buffers[host] ??= disk.allocate(this.#bufferBytes)).subarray(0, bytes);
      if (kind === "read") disk.read(offset, data, done);
      else disk.write(offset, data, done, io.isDurable);
    }
    // The disk has just begun its journey.
    world.journey!.lag = lag;
  };

  #setQuiet(isQuiet: boolean): void {
    this.#deployment.model.testbed.crossing?.network.setQuiet?.(isQuiet);
  }
}
