import { createRequire } from "node:module";
import { constants } from "node:os";
import { Fifo } from "@nvmeof/wire";
import { shielded } from "./thread-shield.js";

export interface Call {
  (...values: unknown[]): number;
  /** The same call on the thread pool. Its last argument is an error-first callback. */
  async(...values: unknown[]): void;
}

/** The C library, for the few system calls that Node has no word for. */
export interface CLibrary {
  func(prototype: string): Call;
  errno(): number;
  addressOf(bytes: Uint8Array): bigint;
}

interface Koffi {
  load(path: null): { func(prototype: string): Call };
  errno(): number;
  address(bytes: Uint8Array): bigint;
}

/** Undefined on other systems than `platforms`, and without the optional package koffi. */
export function loadCLibrary(platforms: readonly string[] = ["linux"]): CLibrary | undefined {
  if (!platforms.includes(process.platform)) return undefined;
  try {
    const koffi = shielded(() => createRequire(import.meta.url)("koffi") as Koffi);
    const library = shielded(() => koffi.load(null));
    return {
      func: (prototype) => shielded(() => library.func(prototype)),
      errno: () => koffi.errno(),
      addressOf: (bytes) => koffi.address(bytes),
    };
  } catch {
    return undefined;
  }
}

/** koffi refuses a call while it has 256 out, so the rest wait here for their turn. */
const MAX_CALLS_OUT = 128;
const waitingCalls = new Fifo<() => void>();
let callsOut = 0;

/** A call that fails gives its `errno`, negated. One that koffi cannot make gives that of EAGAIN. */
export function onThreadPool(
  library: CLibrary,
  call: Call,
): (...values: (number | bigint)[]) => Promise<number> {
  const promised = (values: unknown[]): Promise<number> =>
    new Promise((resolve, reject) =>
      call.async(...values, (error: Error | null, result: number) => {
        if (error) reject(error);
        // The call's `errno` is there only until this callback returns.
        else resolve(result === -1 ? -library.errno() : result);
      }),
    );
  return async (...values) => {
    if (callsOut < MAX_CALLS_OUT) callsOut++;
    else await new Promise<void>((start) => waitingCalls.push(start));
    const result = await promised(values).catch(() => -constants.errno.EAGAIN);
    const next = waitingCalls.shift();
    if (next) next();
    else callsOut--;
    return result;
  };
}

/** Returns a function that makes its value when it is first wanted, so that start-up does not pay. */
export function lazily<Value>(make: () => Value): () => Value {
  let made: { readonly value: Value } | undefined;
  return () => (made ??= { value: make() }).value;
}
