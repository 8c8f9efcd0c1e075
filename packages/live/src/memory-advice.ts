/** What Linux is told about the memory of namespaces, with madvise. */

import { lazily, loadCLibrary } from "./c-library.js";

const HUGE_PAGE_BYTES = 2 * 1024 * 1024;
const Advice = { dontNeed: 4, hugePages: 14 } as const;

const loadCalls = lazily(() => {
  const library = loadCLibrary();
  return (
    library && {
      library,
      madvise: library.func("int madvise(void *, size_t, int)"),
      pageBytes: library.func("int getpagesize()")(),
    }
  );
});

/**
 * Zeroed memory that Linux is asked to back with huge pages. A random read of a large namespace
 * then spares a walk of the page tables, which in a virtual machine is a quarter of its copy.
 */
export function allocateHugePages(bytes: number): Uint8Array {
  const calls = loadCalls();
  if (!calls) return new Uint8Array(bytes);
  const spare = new Uint8Array(bytes + HUGE_PAGE_BYTES);
  const start = Number(-calls.library.addressOf(spare) & BigInt(HUGE_PAGE_BYTES - 1));
  const memory = spare.subarray(start, start + bytes);
  // Only advice: where it is refused, the pages are small.
  calls.madvise(memory, bytes, Advice.hugePages);
  return memory;
}

/** Frees the system's pages that lie wholly within `memory`. Returns false where it cannot. */
export function discardPages(memory: Uint8Array): boolean {
  const calls = loadCalls();
  if (!calls) return false;
  const { library, madvise, pageBytes } = calls;
  const start = Number(-library.addressOf(memory) & BigInt(pageBytes - 1));
  const bytes = Math.floor((memory.length - start) / pageBytes) * pageBytes;
  return bytes <= 0 || madvise(memory.subarray(start), bytes, Advice.dontNeed) === 0;
}
