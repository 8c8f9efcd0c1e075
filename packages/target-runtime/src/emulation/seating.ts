import type { Controller } from "@nvmeof/controller";
import type { Log } from "@nvmeof/wire";
import type { Seat } from "./hardware-model.js";
import type { SeatedHosts } from "./status.js";

/** A real host, which has a controller on each of its paths. */
interface Guest {
  readonly host: number;
  controllers: Controller[];
}

/** Gives each real host one of the model's hosts, and each of its queues a core there. */
export class Seating {
  readonly #hostNames: readonly string[];
  readonly #log: Log;
  /** By NQN. */
  readonly #guests = new Map<string, Guest>();
  /** The seat of each controller's first I/O queue. */
  readonly #firsts = new WeakMap<Controller, Seat>();
  /** By host. Each starts on another core, or all their first queues would meet on one of the target's. */
  readonly #nextCores: number[];

  constructor(hostNames: readonly string[], log: Log) {
    this.#hostNames = hostNames;
    this.#log = log;
    this.#nextCores = hostNames.map((_, host) => host);
  }

  has(controller: Controller): boolean {
    return this.#firsts.has(controller);
  }

  seatOf(controller: Controller, qid: number): Seat {
    const { host, core } = this.#firsts.get(controller) ?? this.#seat(controller);
    return { host, core: core + qid - 1 };
  }

  describe(): SeatedHosts[] {
    const present = [...this.#guests].filter(([, guest]) => guest.controllers.some(isConnected));
    return this.#hostNames.flatMap((name, index) => {
      const hostnqns = present.filter(([, { host }]) => host === index).map(([nqn]) => nqn);
      return hostnqns.length > 0 ? { name, hostnqns } : [];
    });
  }

  #seat(controller: Controller): Seat {
    const { hostnqn = "" } = controller.path;
    // A host that reconnects has the place that it had, unless another has come meanwhile.
    const guest = this.#guests.get(hostnqn) ?? this.#welcome(hostnqn);
    guest.controllers = [...guest.controllers.filter(isConnected), controller];
    const seat = { host: guest.host, core: this.#nextCores[guest.host]! };
    this.#nextCores[guest.host]! += controller.queues.size - 1;
    this.#firsts.set(controller, seat);
    return seat;
  }

  #welcome(hostnqn: string): Guest {
    const counts = this.#hostNames.map(() => 0);
    for (const [nqn, { host, controllers }] of this.#guests) {
      if (controllers.some(isConnected)) counts[host]!++;
      else this.#guests.delete(nqn);
    }
    const host = counts.indexOf(Math.min(...counts));
    const name = this.#hostNames[host]!;
    if (counts[host]! > 0) {
      const problem = `the model has too few hosts, so this one shares the cores and links of ${name}`;
      this.#log.warn({ hostnqn }, `${problem}; raise host.count`);
    } else {
      this.#log.info({ hostnqn }, `this host is ${name} in the model`);
    }
    const guest = { host, controllers: [] };
    this.#guests.set(hostnqn, guest);
    return guest;
  }
}

const isConnected = ({ queues }: Controller): boolean => queues.size > 0;
