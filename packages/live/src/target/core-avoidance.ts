import { loadCLibrary } from "../c-library.js";

/** The size of a cpu_set_t, which has a bit for each of 1,024 cores. */
const SET_BYTES = 128;

/**
 * Returns a function that moves a process of ours off the core that this thread is on, if there is
 * another. It is undefined without Linux's C library.
 */
export function loadCoreAvoidance(): ((pid: number) => void) | undefined {
  const library = loadCLibrary();
  if (!library) return undefined;
  const currentCore = library.func("int sched_getcpu()");
  const getCores = library.func("int sched_getaffinity(int, size_t, _Out_ void *)");
  const setCores = library.func("int sched_setaffinity(int, size_t, void *)");
  return (pid) => {
    const [cores, core] = [new Uint8Array(SET_BYTES), currentCore()];
    getCores(0, SET_BYTES, cores);
    cores[core >> 3]! &= ~(1 << (core & 7));
    // Linux refuses an empty set, and leaves the process where it may run now.
    setCores(pid, SET_BYTES, cores);
  };
}
