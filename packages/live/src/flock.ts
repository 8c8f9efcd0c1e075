import { constants } from "node:os";
import { lazily, loadCLibrary } from "./c-library.js";

const Operation = { shared: 1, exclusive: 2 } as const;
const LOCK_NB = 4;

export type LockKind = keyof typeof Operation;
export type LockOutcome = "held" | "busy" | "unsupported";

const loadFlock = lazily(() => {
  const library = loadCLibrary(["linux", "darwin", "freebsd"]);
  return library && { library, call: library.func("int flock(int, int)") };
});

/** Locks an open file until it is closed, without waiting. */
export function flock(descriptor: number, kind: LockKind): LockOutcome {
  const loaded = loadFlock();
  if (!loaded) return "unsupported";
  if (loaded.call(descriptor, Operation[kind] | LOCK_NB) === 0) return "held";
  return loaded.library.errno() === constants.errno.EWOULDBLOCK ? "busy" : "unsupported";
}
