import { performance } from "node:perf_hooks";
import { lazily, loadCLibrary } from "./c-library.js";

const POLLIN = 1;

/** Whether a descriptor may have input or an error, now or within `patienceMs`. */
export type InputWait = (fd: number, patienceMs: number) => boolean;

const loadPoll = lazily(() => loadCLibrary()?.func("int poll(void *, size_t, int)"));

/** A struct pollfd: the descriptor, then the events that are wanted and those that have come. */
const pollfd = new Int32Array(2);
new Int16Array(pollfd.buffer)[2] = POLLIN;

/** Without the C library it says yes at once: Node can ask only by a read, which then throws. */
export const spinForInput: InputWait = (fd, patienceMs) => {
  const poll = loadPoll();
  if (!poll) return true;
  pollfd[0] = fd;
  const endMs = performance.now() + patienceMs;
  while (poll(pollfd, 1, 0) <= 0) if (performance.now() >= endMs) return false;
  return true;
};
