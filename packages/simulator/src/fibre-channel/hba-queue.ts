import type { Action } from "@nvmeof/wire";
import type { Core } from "../hardware/cpu.js";
import type { OffloadEngine } from "../hardware/offload-engine.js";
import { Leg } from "../measure/journey.js";
import { FC_FABRIC } from "../profiles.js";
import type { Errand } from "../world.js";

interface Passage extends Errand {
  /** For one that goes up to the driver: what hearing of it costs the core. */
  readonly reportNs: number | undefined;
}

/** One queue's way to and from its HBA. Nothing more passes once it is closed. */
export class HbaQueue {
  core: Core;
  isClosed = false;
  readonly #engine: OffloadEngine;

  constructor(core: Core, engine: OffloadEngine) {
    this.core = core;
    this.#engine = engine;
  }

  post<T = void>(action: Action<T>, subject?: T): void {
    const { world, stack } = this.core.machine;
    this.core.spend(stack.postNs);
    world.journey?.enter(Leg.network, world.nowNs());
    this.#pass(action, subject, undefined);
  }

  report<T = void>(costNs: number, action: Action<T>, subject?: T): void {
    this.#pass(action, subject, costNs);
  }

  #pass(action: Action<never>, subject: unknown, reportNs: number | undefined): void {
    const { world } = this.core.machine;
    const passage: Passage = { action, subject, journey: world.journey, reportNs };
    // The pipeline keeps the order of an HBA's messages, so the engine behind it can be booked now.
    const doneNs = this.#engine.book(this.#engine, world.nowNs() + FC_FABRIC.pipelineNs);
    world.at(doneNs, this.#leaveEngine, passage);
  }

  readonly #leaveEngine = (passage: Passage): void => {
    const { world, leg } = this.core.machine;
    const { journey, reportNs } = passage;
    if (reportNs === undefined) {
      world.perform(passage);
      return;
    }
    world.journey = journey;
    journey?.enter(leg, world.nowNs());
    this.core.completions.run(reportNs, this.#tell, passage);
  };

  readonly #tell = (passage: Passage): void => {
    if (!this.isClosed) this.core.machine.world.perform(passage);
  };
}
