import { EventEmitter } from "node:events";
import type { ArgumentOf } from "@nvmeof/config";
import type { CommandEvent, Monitor } from "@nvmeof/target-runtime";
import { UsageError } from "@nvmeof/wire";
import { wallClock } from "../wall-clock.js";

type Listener = (event: never) => unknown;

/**
 * A target's events. Listeners are called after the work in hand, never in the middle of it, so they
 * may do anything. Commands are watched for `command` only while it has a listener.
 */
export class TargetEmitter extends EventEmitter {
  readonly #monitor: Monitor;
  readonly #warnedOf = new WeakSet<Listener>();
  #calls: (() => void)[] = [];
  #stopCommands: (() => void) | undefined;

  constructor(monitor: Monitor) {
    super();
    this.#monitor = monitor;
    monitor.hostReader = {
      connected: (event) => this.#tell("connect", event),
      disconnected: (event) => this.#tell("disconnect", event),
    };
    this.#followListeners();
  }

  /** Calls `listener` with each command that matches, and gives what stops that. */
  follow(filter: ArgumentOf<"trace">, listener: (command: CommandEvent) => unknown): () => void {
    if (typeof listener !== "function") throw new UsageError("a trace needs a function to call");
    let isStopped = false;
    const stop = this.#monitor.trace(filter, {
      take: (describe) => {
        const command = describe();
        this.#later(() => isStopped || this.#call("command", listener, command));
      },
      end: () => undefined,
    });
    return () => {
      isStopped = true;
      stop();
    };
  }

  override removeAllListeners(...name: [(string | symbol)?]): this {
    super.removeAllListeners(...name);
    this.#followListeners();
    return this;
  }

  #followListeners(): void {
    this.off("newListener", this.#onAdded).on("newListener", this.#onAdded);
    this.off("removeListener", this.#onRemoved).on("removeListener", this.#onRemoved);
    this.#onRemoved();
  }

  readonly #onAdded = (name: string | symbol): void => {
    if (name !== "command" || this.#monitor.isClosed) return;
    this.#stopCommands ??= this.follow({}, (command) => this.#callAll("command", command));
  };

  readonly #onRemoved = (): void => {
    if (this.listenerCount("command") > 0) return;
    this.#stopCommands?.();
    this.#stopCommands = undefined;
  };

  #tell(name: string, event: object): void {
    this.#later(() => this.#callAll(name, event));
  }

  #later(call: () => void): void {
    if (this.#calls.push(call) > 1) return;
    wallClock.defer(() => {
      for (const each of this.#calls.splice(0)) each();
    });
  }

  /** Unlike `emit`, this lets no listener's failure keep the event from the next. */
  #callAll(name: string, event: unknown): void {
    for (const listener of this.rawListeners(name)) this.#call(name, listener as Listener, event);
  }

  #call(name: string, listener: Listener, event: unknown): void {
    try {
      const result = listener.call(this, event as never);
      if (result instanceof Promise)
        result.catch((error: unknown) => this.#blame(name, listener, error));
    } catch (error) {
      this.#blame(name, listener, error);
    }
  }

  /** An `error` that nobody listens for would end the process, and its hosts' connections with it. */
  #blame(name: string, listener: Listener, error: unknown): void {
    if (this.listenerCount("error") > 0 && name !== "error") {
      this.#callAll("error", error);
    } else if (!this.#warnedOf.has(listener)) {
      this.#warnedOf.add(listener);
      const detail = error instanceof Error ? error.stack : undefined;
      process.emitWarning(`a listener of an nvmeof target threw: ${String(error)}`, { detail });
    }
  }
}
