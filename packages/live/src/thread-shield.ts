/**
 * Node aborts the whole process if a thread is ended while koffi is making JavaScript objects, as it
 * does when it loads or declares a function, or while `require` is linking ES modules. So a thread
 * shields such work, and its parent waits.
 */

import { workerData } from "node:worker_threads";

/**
 * Each side sets its own flag before it reads the other's, so at least one of them gives way. The
 * threads of a pool share a shield, so `working` counts them.
 */
const Flag = { working: 0, ending: 1 } as const;
/** The work takes about a second at most. This is for a thread that has died in it. */
const PATIENCE_MS = 10_000;

/** The flags, in memory that a thread shares with its parent. */
export type Shield = Int32Array;

/** A part of `workerData`. Its name keeps it apart from the data of a user's own thread. */
export interface ShieldData {
  readonly nvmeofShield: Shield;
}

/** Those of this thread's running children, which an exit would end. */
const inUse = new Set<Shield>();

/** On any thread: does `work`, during which the parent that made its shield does not end the thread. */
export function shielded<T>(work: () => T): T {
  const shield = (workerData as Partial<ShieldData> | null | undefined)?.nvmeofShield;
  if (!shield) return work();
  const lower = (): void => {
    Atomics.sub(shield, Flag.working, 1);
    Atomics.notify(shield, Flag.working);
  };
  Atomics.add(shield, Flag.working, 1);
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

/** Returns once no thread is in such work. It blocks, because an exit cannot wait in any other way. */
export function awaitShield(shield: Shield): void {
  for (let working; (working = Atomics.load(shield, Flag.working)) > 0;)
    if (Atomics.wait(shield, Flag.working, working, PATIENCE_MS) === "timed-out") return;
}

/** Returns once its threads may be ended, and lets them begin no more such work. */
export function retireShield(shield: Shield): void {
  if (!inUse.delete(shield)) return;
  if (inUse.size === 0) process.off("exit", retireAll);
  Atomics.store(shield, Flag.ending, 1);
  awaitShield(shield);
}

function retireAll(): void {
  for (const shield of inUse) retireShield(shield);
}
