import { parentPort, type ResourceLimits, Worker, workerData } from "node:worker_threads";
import {
  assert,
  type Log,
  NvmeofError,
  type Settle,
  type Task,
  until,
  UsageError,
} from "@nvmeof/wire";
import { spareAddressSpace } from "./machine.js";
import { awaited, promised } from "./promises.js";
import { createShield, retireShield, type ShieldData } from "./thread-shield.js";

/** V8 otherwise reserves 512 MiB for each thread's compiled code, which counts under `ulimit -v`. */
const SMALL_CODE_MIB = 32;
/** The address space that a thread then takes, with its heap and the C library's arena. */
const THREAD_BYTES = 256 * 2 ** 20;

/** How many to start, and at least one. V8 ends the whole process if a new one finds no room. */
export function roomForThreads(): number {
  return Math.max(Math.floor(spareAddressSpace() / THREAD_BYTES), 1);
}

export function threadLimits(): ResourceLimits {
  return spareAddressSpace() < Infinity ? { codeRangeSizeMb: SMALL_CODE_MIB } : {};
}

export interface Thread<T> {
  /** Each method returns a task. Its arguments and its result must survive a structured clone. */
  readonly remote: T;
  stop(): Task<void>;
}

interface ThreadData extends ShieldData {
  readonly settings: unknown;
}

interface Call {
  readonly id: number;
  readonly method: string;
  readonly args: unknown[];
}

/** A clone would keep an error's message and stack, but lose its class and code. */
interface Failure {
  readonly error: Error;
  readonly code: string | undefined;
  readonly isUsage: boolean;
}

type Message =
  | { readonly id: number; readonly value: unknown }
  | { readonly id: number; readonly failure: Failure }
  | { readonly level: keyof Log; readonly fields: object; readonly message: string };

/** Starts the module at `entry`, which calls `serveThread`. What it logs goes to `log`. */
export function startThread<T>(entry: URL, settings: unknown, log: Log): Thread<T> {
  const resourceLimits = threadLimits();
  const shield = createShield();
  const data: ThreadData = { settings, nvmeofShield: shield };
  // The parent's flags, such as --input-type, need not suit a worker.
  const worker = new Worker(entry, { workerData: data, execArgv: [], resourceLimits });
  const pending = new Map<number, Settle<unknown>>();
  let lastId = 0;
  let endedBy: Error | undefined;

  worker.on("message", (message: Message) => {
    if ("level" in message) {
      log[message.level](message.fields, message.message);
      return;
    }
    const settle = pending.get(message.id);
    pending.delete(message.id);
    settle?.("failure" in message ? { error: revive(message.failure) } : message);
  });
  worker.on("error", (error) => {
    endedBy = error;
    log.warn({ err: error }, "a worker thread failed");
  });
  worker.on("exit", () => {
    retireShield(shield);
    endedBy ??= new NvmeofError("closed", "a worker thread has stopped");
    for (const settle of pending.values()) settle({ error: endedBy });
  });

  function* call(method: string, args: unknown[]): Task<unknown> {
    if (endedBy) throw endedBy;
    const id = ++lastId;
    worker.postMessage({ id, method, args } satisfies Call);
    return yield* until<unknown>((settle) => pending.set(id, settle));
  }
  const remote = new Proxy(
    {},
    {
      get:
        (_, method: string) =>
        (...args: unknown[]) =>
          call(method, args),
    },
  );
  return {
    remote: remote as T,
    *stop() {
      retireShield(shield);
      yield* awaited(worker.terminate());
    },
  };
}

/** On a worker: answers the parent's calls with the methods of what `create` makes. */
export function serveThread(create: (settings: never, log: Log) => object): void {
  const port = parentPort;
  assert(port, "a thread's entry runs on a worker");
  const send = (message: Message): void => port.postMessage(message);
  const forward = (level: keyof Log) => (fields: object, message: string) =>
    send({ level, fields, message });
  const log = { debug: forward("debug"), info: forward("info"), warn: forward("warn") };
  const served = create((workerData as ThreadData).settings as never, log) as Record<
    string,
    (...args: unknown[]) => Task<unknown>
  >;

  const answer = async ({ id, method, args }: Call): Promise<void> => {
    try {
      send({ id, value: await promised(served[method]!(...args)) });
    } catch (error) {
      const code = error instanceof NvmeofError ? error.code : undefined;
      send({ id, failure: { error: error as Error, code, isUsage: error instanceof UsageError } });
    }
  };
  port.on("message", (call: Call) => void answer(call));
}

function revive({ error, code, isUsage }: Failure): Error {
  if (code === undefined) return error;
  return isUsage ? new UsageError(error.message, code) : new NvmeofError(code, error.message);
}
