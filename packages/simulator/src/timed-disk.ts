import { Fifo } from "@nvmeof/wire";
import { type BlockDevice, Direction, type IoCallback } from "@nvmeof/workload";
import type { Core } from "./hardware/cpu.js";
import { type Source, Leg, Journey } from "./measure/journey.js";
import type { Census } from "./measure/census.js";
import type { Driver } from "./testbeds/testbed.js";

export interface DiskSettings {
  readonly disk: BlockDevice;
  readonly maxTransferBytes: number;
  readonly core: Core;
  readonly driver: Driver;
  readonly census: Census;
  readonly source: Source;
  readonly ignoresData: boolean;
  readonly allocate: (bytes: number) => Uint8Array;
}

interface Io {
  /** Undefined for a flush. */
  readonly direction: Direction | undefined;
  readonly offset: number;
  readonly bytes: number;
  /** What its job counts it as. */
  readonly countedBytes: number;
  readonly data: Uint8Array | undefined;
  /** Whether it has Force Unit Access. */
  readonly durable: boolean;
  readonly commands: number;
  readonly journey: Journey;
  readonly done: IoCallback;
  hasEnded: boolean;
  error: Parameters<IoCallback>[0];
}

/** A clone's disk. It charges its core for submitting and reaping, and times each I/O. */
export class TimedDisk implements BlockDevice {
  readonly sizeBytes: number;
  readonly blockBytes: number;
  readonly ignoresData: boolean;
  readonly #settings: DiskSettings;
  /** Polled io_uring, from Linux 5.16, reports no I/O while an older one is outstanding. */
  readonly #turns: Fifo<Io> | undefined;
  #countedBytes: number | undefined;

  constructor(settings: DiskSettings) {
    this.sizeBytes = settings.disk.sizeBytes;
    this.blockBytes = settings.disk.blockBytes;
    this.ignoresData = settings.ignoresData;
    this.#settings = settings;
    this.#turns = settings.core.machine.scenario.stack === "kernel-polled" ? new Fifo() : undefined;
  }

  allocate(bytes: number): Uint8Array {
    return this.#settings.allocate(bytes);
  }

  read(offset: number, into: Uint8Array, done: IoCallback, durable?: boolean): void {
    this.#submit(Direction.read, offset, into.length, into, done, durable);
  }

  write(offset: number, from: Uint8Array, done: IoCallback, durable?: boolean): void {
    this.#submit(Direction.write, offset, from.length, from, done, durable);
  }

  trim(offset: number, length: number, done: IoCallback): void {
    this.#submit(Direction.trim, offset, length, undefined, done);
  }

  flush(done: IoCallback): void {
    this.#submit(undefined, 0, 0, undefined, done);
  }

  countNextAs(bytes: number): void {
    this.#countedBytes = bytes;
  }

  #submit(
    direction: Direction | undefined,
    offset: number,
    bytes: number,
    data: Uint8Array | undefined,
    done: IoCallback,
    durable = false,
  ): void {
    const { core, driver, census, source, maxTransferBytes } = this.#settings;
    const { world, stack } = core.machine;
    const dataBytes = data ? bytes : 0;
    const commands = Math.ceil(dataBytes / maxTransferBytes) || 1;
    const journey = (world.journey = new Journey(
      source,
      direction === Direction.read,
      world.nowNs(),
    ));
    const io: Io = {
      direction,
      offset,
      bytes,
      countedBytes: this.#countedBytes ?? bytes,
      data,
      durable,
      commands,
      journey,
      done,
      hasEnded: false,
      error: undefined,
    };
    this.#turns?.push(io);
    census.begin(journey, direction);
    const writeNs = direction === Direction.write ? commands * (driver.writeNs ?? 0) : 0;
    const costNs = stack.submitNs + dataBytes * stack.mapNsPerByte + writeNs;
    driver.submit(core, costNs, commands, this.#send, io);
  }

  readonly #send = (io: Io): void => {
    const { disk } = this.#settings;
    const { direction, offset, bytes, data } = io;
    const ended: IoCallback = (error) => this.#onEnded(io, error);
    if (direction === Direction.read) disk.read(offset, data!, ended, io.durable);
    else if (direction === Direction.write) disk.write(offset, data!, ended, io.durable);
    else if (direction === Direction.trim) disk.trim(offset, bytes, ended);
    else disk.flush(ended);
  };

  #onEnded(io: Io, error: Io["error"]): void {
    const turns = this.#turns;
    io.journey.enter(Leg.host, this.#settings.core.machine.world.nowNs());
    io.hasEnded = true;
    io.error = error;
    if (!turns) this.#reap(io);
    while (turns?.peek()?.hasEnded) this.#reap(turns.shift()!);
  }

  #reap(io: Io): void {
    const { core, driver } = this.#settings;
    driver.complete(core, core.machine.stack.reapNs, io.commands, this.#finish, io);
  }

  readonly #finish = ({ direction, countedBytes, journey, done, error }: Io): void => {
    const { core, census } = this.#settings;
    const { world } = core.machine;
    journey.enter(Leg.host, world.nowNs());
    census.end(journey, direction, countedBytes, Boolean(error));
    // A job that heard of it would issue the next.
    if (world.jobClock.isStopped) world.jobClock.whenRunning(() => done(error));
    else done(error);
  };
}
