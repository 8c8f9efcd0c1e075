/**
 * Node aborts the whole process if a thread is ended while koffi is making JavaScript objects, as it
 * does when it loads or declares a function. So a thread shields such work, and its parent waits.
 */

import { workerData } from "node:worker_threads";

/** Each side sets its own flag before it reads the other's, so at least one of them gives way. */
const Flag = { working: 0, ending: 1 } as const;
/** The work takes milliseconds. This is for a thread that has died in it. */
const PATIENCE_MS = 10_000;

/** The flags, in memory that a thread shares with its parent. */
export type Shield = Int32Array;

/** A part of `workerData`. Its name keeps it apart from the data of a user's own thread. */
export interface ShieldData {
  readonly nvmeofShield: Shield;
}

/** Those of this thread's running children, which an exit would end. */
const inUse = new Set<Shield>();

/** On any thread: does `work`, during which `startThread`'s parent does not end the thread. */
export function shielded<T>(work: () => T): T {
  const shield = (workerData as Partial<ShieldData> | null | undefined)?.nvmeofShield;
  if (!shield) return work();
  const lower = (): void => {
    Atomics.store(shield, Flag.working, 0);
    Atomics.notify(shield, Flag.working);
  };
  Atomics.store(shield, Flag.working, 1);
  if (Atomics.load(shield, Flag.ending)) {
    lower();
    // It is too late to begin, so the thread sleeps until it is ended.
    Atomics.wait(shield, Flag.ending, 1);
  }
  try {
    return work();
  } finally {
    lower();
  }
}

export function createShield(): Shield {
  const shield = new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT));
  if (inUse.size === 0) process.on("exit", retireAll);
  inUse.add(shield);
  return shield;
}

/** Returns once its thread may be ended. It blocks, because an exit cannot wait in any other way. */
export function retireShield(shield: Shield): void {
  if (!inUse.delete(shield)) return;
  if (inUse.size === 0) process.off("exit", retireAll);
  Atomics.store(shield, Flag.ending, 1);
  Atomics.wait(shield, Flag.working, 1, PATIENCE_MS);
}

function retireAll(): void {
  for (const shield of inUse) retireShield(shield);
}
