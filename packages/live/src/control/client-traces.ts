import type { Socket } from "node:net";
import { type ArgumentOf, checkKeys } from "@nvmeof/config";
import type { Monitor, TraceEnd } from "@nvmeof/target-runtime";
import { NvmeofError, UsageError } from "@nvmeof/wire";
import { recordIolog } from "../target/record-iolog.js";
import { TraceFeed } from "./trace-feed.js";

const MAX_TRACES = 8;
const PROBE_MS = 1000;

interface Running {
  readonly stop: (reason?: TraceEnd) => void;
  readonly ended: Promise<void>;
}

/** The traces of a control socket's clients, of which each may have one. */
export class ClientTraces {
  readonly #monitor: Monitor;
  readonly #running = new Map<Socket, Running>();

  constructor(monitor: Monitor) {
    this.#monitor = monitor;
  }

  start(client: Socket, filter: unknown): void {
    this.#start(client, (feed) => this.#monitor.trace(filter as ArgumentOf<"trace">, feed));
  }

  /** A trace that goes to an I/O log. The client hears only of its end. */
  record(client: Socket, params: unknown): void {
    checkKeys("parameter", params, ["file", "filter"]);
    const { file, filter } = params as { file: string; filter?: ArgumentOf<"trace"> };
    this.#start(client, (feed) =>
      recordIolog(this.#monitor, file, filter, (reason, outcome) =>
        feed.end(
          reason,
          "error" in outcome ? { error: outcome.error.message } : { recording: outcome.summary },
        ),
      ),
    );
  }

  #start(client: Socket, begin: (feed: TraceFeed) => Running["stop"]): void {
    if (this.#running.has(client)) {
      throw new UsageError("this connection has a trace; stop it first", "already-exists");
    }
    if (this.#running.size === MAX_TRACES) {
      throw new NvmeofError("unreachable", `the target has its ${MAX_TRACES} traces; end one`);
    }
    if (client.destroyed) return;
    let resolve: () => void;
    const ended = new Promise<void>((given) => (resolve = given));
    const feed = new TraceFeed(client, () => {
      this.#running.delete(client);
      client.off("close", onClose);
      resolve();
    });
    const stop = begin(feed);
    const onClose = (): void => stop();
    client.on("close", onClose);
    this.#running.set(client, { stop, ended });
  }

  /** Returns whether the client had a trace. */
  stop(client: Socket, reason?: TraceEnd): boolean {
    const running = this.#running.get(client);
    running?.stop(reason);
    return running !== undefined;
  }

  /**
   * Waits out the trace of a client that has ended its half, as nc does. One that has gone looks the
   * same until a write fails, and a quiet trace has nothing to write, so this writes no bytes.
   */
  async outlast(client: Socket): Promise<void> {
    const running = this.#running.get(client);
    if (!running) return;
    const probe = (): unknown => client.writableLength === 0 && client.write("");
    const timer = setInterval(probe, PROBE_MS);
    probe();
    await running.ended;
    clearInterval(timer);
  }
}
