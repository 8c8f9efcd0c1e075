/** Linux's calls on files, on the processors whose numbers and 64-bit structures we know. */

import { lazily, loadCLibrary, onThreadPool } from "../c-library.js";

const X64 = {
  pread: 17,
  pwrite: 18,
  ioSetup: 206,
  ioDestroy: 207,
  ioGetEvents: 208,
  ioSubmit: 209,
};
const ARM64 = { pread: 67, pwrite: 68, ioSetup: 0, ioDestroy: 1, ioGetEvents: 4, ioSubmit: 2 };
const NUMBERS: Partial<Record<string, typeof X64>> = { x64: X64, arm64: ARM64 };

export const loadFileCalls = lazily(() => {
  const numbers = NUMBERS[process.arch];
  const library = numbers && loadCLibrary();
  if (!library) return undefined;
  const call = library.func("long syscall(long, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t)");
  return {
    library,
    numbers,
    /** Any system call, by its number. */
    now: call,
    later: onThreadPool(library, call),
    /** The same, for pread and pwrite. */
    transfer: library.func("int syscall(long, long, void *, size_t, int64_t)"),
    fallocate: onThreadPool(library, library.func("int fallocate(int, int, int64_t, int64_t)")),
    lseek: onThreadPool(library, library.func("int64_t lseek(int, int64_t, int)")),
  };
});
