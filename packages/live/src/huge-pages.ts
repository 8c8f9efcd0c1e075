import { loadCLibrary } from "./c-library.js";

const HUGE_PAGE_BYTES = 2 * 1024 * 1024;
const MADV_HUGEPAGE = 14;

/**
 * Zeroed memory that Linux is asked to back with huge pages. A random read of a large namespace
 * then spares a walk of the page tables, which in a virtual machine is a quarter of its copy.
 */
export function allocateHugePages(bytes: number): Uint8Array {
  const library = loadCLibrary();
  if (!library) return new Uint8Array(bytes);
  const spare = new Uint8Array(bytes + HUGE_PAGE_BYTES);
  const start = Number(-library.addressOf(spare) & BigInt(HUGE_PAGE_BYTES - 1));
  const memory = spare.subarray(start, start + bytes);
  // Only advice: where it is refused, the pages are small.
  library.func("int madvise(void *, size_t, int)")(memory, bytes, MADV_HUGEPAGE);
  return memory;
}
