import type { Action } from "@nvmeof/wire";
import { LRUCache } from "lru-cache";
import type { Place } from "../measure/gauges.js";
import type { Errand, World } from "../world.js";
import { Pipe } from "./pipe.js";

export interface EngineProfile {
  /** The engine's time for each message, which sets the adapter's message rate. */
  readonly messageNs: number;
  /** How many connections' contexts it keeps on the chip. */
  readonly cachedContexts: number;
  /** What it loses when it must fetch one from the machine's memory. */
  readonly contextMissNs: number;
}

/** The part of an adapter that does a transport's work in the CPU's place, a message at a time. */
export class OffloadEngine {
  readonly #world: World;
  readonly #profile: EngineProfile;
  readonly #pipe: Pipe;
  readonly #contexts: LRUCache<object, true>;
  #lastConnection: object | undefined;

  constructor(world: World, profile: EngineProfile, port: Place) {
    this.#world = world;
    this.#profile = profile;
    this.#pipe = world.gauges.add("adapter", new Pipe(), port);
    // With `max`, every adapter would set aside room for them all at once.
    this.#contexts = new LRUCache({ maxSize: profile.cachedContexts, sizeCalculation: () => 1 });
  }

  /** A message that nothing waits for. */
  occupy(): void {
    this.#pipe.book(this.#world.nowNs(), this.#profile.messageNs);
  }

  /** Takes a message of `connection` in or out. Calls back in order, with the present journey. */
  handle<T = void>(connection: object, action: Action<T>, subject?: T): void {
    const world = this.#world;
    const errand: Errand = { action, subject, journey: world.journey };
    world.at(this.book(connection, world.nowNs()), world.perform, errand);
  }

  /** Returns when it is done with a message of `connection` that reaches it at `arrivalNs`. */
  book(connection: object, arrivalNs: number): number {
    const { messageNs, contextMissNs } = this.#profile;
    const durationNs = this.#touch(connection) ? messageNs : messageNs + contextMissNs;
    return this.#pipe.book(arrivalNs, durationNs);
  }

  /** Returns whether the connection's context was on the chip. It is now. */
  #touch(connection: object): boolean {
    if (connection === this.#lastConnection) return true;
    this.#lastConnection = connection;
    if (this.#contexts.get(connection)) return true;
    this.#contexts.set(connection, true);
    return false;
  }
}
