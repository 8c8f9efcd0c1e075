/**
 * Buffers come from the C library's heap, and glibc gives back only the free memory at its top. One
 * small block that outlives a crowd of connections would keep all that the crowd had used resident.
 */

import { lazily, loadCLibrary } from "./c-library.js";

/** V8 frees the buffers that a collection has found a little later, on another thread. */
const SWEEP_MS = 1000;

const loadTrim = lazily(() => {
  try {
    return loadCLibrary()?.func("int malloc_trim(size_t)");
  } catch {
    // Only glibc has it.
    return undefined;
  }
});

/** From the first call on, the system gets the free pages back after each full garbage collection. */
export const startTrimmingMemory = lazily(() => {
  const collections = new FinalizationRegistry(() => {
    setTimeout(() => loadTrim()?.(0), SWEEP_MS).unref();
    awaitCollection();
  });
  // Nothing holds this object, so the next full collection finds it.
  const awaitCollection = (): void => collections.register({}, undefined);
  awaitCollection();
  return collections;
});
