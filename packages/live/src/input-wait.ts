import { performance } from "node:perf_hooks";
import { lazily, loadCLibrary } from "./c-library.js";

const POLLIN = 1;

/** Spins until a descriptor has input or an error, and says whether that came in time. */
export type InputWait = (fd: number, patienceMs: number) => boolean;

/** Declared once, as a host may be made for each of many connections. */
const loadPoll = lazily(() => loadCLibrary()?.func("int poll(void *, size_t, int)"));

/** Undefined without the C library: Node can ask only by a read, which throws if there is nothing. */
export function loadInputWait(): InputWait | undefined {
  const poll = loadPoll();
  if (!poll) return undefined;
  // A struct pollfd: the descriptor, then the events that are wanted and those that have come.
  const fds = new Int32Array(2);
  new Int16Array(fds.buffer)[2] = POLLIN;
  return (fd, patienceMs) => {
    fds[0] = fd;
    const endMs = performance.now() + patienceMs;
    while (poll(fds, 1, 0) <= 0) if (performance.now() >= endMs) return false;
    return true;
  };
}
