import { createRequire } from "node:module";

export type Call = (...values: unknown[]) => number;

/** Linux's C library, for the few system calls that Node has no word for. */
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

/** Undefined on other systems, and without the optional package koffi. */
export function loadCLibrary(): CLibrary | undefined {
  if (process.platform !== "linux") return undefined;
  try {
    const koffi = createRequire(import.meta.url)("koffi") as Koffi;
    const library = koffi.load(null);
    return {
      func: (prototype) => library.func(prototype),
      errno: () => koffi.errno(),
      addressOf: (bytes) => koffi.address(bytes),
    };
  } catch {
    return undefined;
  }
}
