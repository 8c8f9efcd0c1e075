/// <reference lib="esnext.disposable" preserve="true" />

import type { StartOptions, TraceOptions } from "@nvmeof/config";
import { buildEmulation } from "@nvmeof/experiment";
import {
  promised,
  recordIolog,
  type RecordingOutcome,
  startLiveTarget,
  TargetEmitter,
} from "@nvmeof/live";
import type {
  CommandEvent,
  ConnectEvent,
  DisconnectEvent,
  RecordingSummary,
  Verbs,
} from "@nvmeof/target-runtime";
import type { Task } from "@nvmeof/wire";
import type { Emitter } from "./emitter.js";

/** The runtime's verbs, each with a promise in place of its task. */
type PromisingVerbs = {
  [Name in keyof Verbs]: Verbs[Name] extends (...args: infer Args) => Task<infer Result>
    ? (...args: Args) => Promise<Result>
    : never;
};

export interface TargetEvents {
  /** Any command has ended. `trace` takes a filter. */
  command: CommandEvent;
  /** A host has a new controller. Discovery's are left out. */
  connect: ConnectEvent;
  disconnect: DisconnectEvent;
  /** What another listener threw, or rejected with. With no listener, that is a process warning. */
  error: unknown;
}

export interface Trace extends Disposable {
  /** Its listener is not called again. `using` does the same. */
  stop(): void;
}

export interface Recording extends Disposable {
  /** Puts the log in place, and throws if it could not be written whole. `using` does the same. */
  stop(): RecordingSummary;
}

/** `addListener` and `removeListener` are verbs, and the emitter's where they are given a function. */
type VerbsAndEvents = PromisingVerbs & Emitter<TargetEvents>;

/**
 * A running target. Each verb takes options, or the text that `nvmeof ctl` takes for it, and
 * resolves to plain data. Verbs take effect in the order of their calls.
 */
export interface Target extends VerbsAndEvents, AsyncDisposable {
  /** The first of `urls`, or empty while it has no listener. */
  readonly url: string;
  /** Where it listens now, with the ports that were bound. */
  readonly urls: readonly string[];
  /** The NQNs of its subsystems now. */
  readonly subsystems: readonly string[];
  /** The URL of its metrics, if it serves any. */
  readonly metrics: string | undefined;
  /** Calls `listener` with each command that matches, as it ends. */
  trace(filter: TraceOptions | string, listener: (command: CommandEvent) => unknown): Trace;
  /** Writes the I/O that matches to `file`, as a log that `read_iolog` replays. */
  record(file: string, filter?: TraceOptions | string): Recording;
  /** Drops its hosts, and flushes and closes its images. So does `await using`. */
  close(): Promise<void>;
}

/** Resolves once every listener accepts. */
export async function startTarget(options: StartOptions = {}): Promise<Target> {
  const target = await promised(startLiveTarget(options, buildEmulation, { inquiring: true }));
  const emitter = new TargetEmitter(target.monitor);
  const verbs = Object.keys(target.verbs).map((name) => [
    name,
    (argument: never, listener: unknown) =>
      name in TargetEmitter.prototype && typeof listener === "function"
        ? TargetEmitter.prototype[name as "addListener"].call(emitter, argument, listener as never)
        : promised<unknown>(target.verbs[name as keyof Verbs](argument)),
  ]);
  const close = (): Promise<void> => promised(target.close());
  const own: Omit<Target, keyof Emitter<TargetEvents>> = {
    get url() {
      return target.urls[0] ?? "";
    },
    get urls() {
      return target.urls;
    },
    get subsystems() {
      return target.subsystems;
    },
    ...(Object.fromEntries(verbs) as PromisingVerbs),
    metrics: target.metrics,
    trace(filter, listener) {
      const stop = emitter.follow(filter, listener);
      return { stop, [Symbol.dispose]: stop };
    },
    record(file, filter) {
      let outcome: RecordingOutcome;
      const end = recordIolog(target.monitor, file, filter, (_, given) => (outcome = given));
      const stop = (): RecordingSummary => {
        end();
        if ("error" in outcome) throw outcome.error;
        return outcome.summary;
      };
      return { stop, [Symbol.dispose]: stop };
    },
    close,
    [Symbol.asyncDispose]: close,
  };
  return Object.defineProperties(
    emitter,
    Object.getOwnPropertyDescriptors(own),
  ) as unknown as Target;
}
