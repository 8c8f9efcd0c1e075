import { createRequire } from "node:module";
import { promisify } from "node:util";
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

/** It gives no `errno`, which stays with that thread. If koffi cannot make the call, it gives -1. */
export function onThreadPool(call: Call): (...values: (number | bigint)[]) => Promise<number> {
  const promised = promisify(call.async.bind(call)) as (...values: unknown[]) => Promise<number>;
  return async (...values) => {
    if (callsOut < MAX_CALLS_OUT) callsOut++;
    else await new Promise<void>((start) => waitingCalls.push(start));
    const result = await promised(...values).catch(() => -1);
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
