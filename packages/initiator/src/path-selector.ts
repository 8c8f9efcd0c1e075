/** How a namespace shares its commands among paths that are equally good. */

/** The names are those of a subsystem's `iopolicy` on Linux. */
export const IO_POLICIES = ["round-robin", "numa", "queue-depth"] as const;
export type IoPolicy = (typeof IO_POLICIES)[number];
export const DEFAULT_IO_POLICY: IoPolicy = "round-robin";

interface Loaded {
  /** The I/O commands that the path has been given and has not finished, for all namespaces. */
  readonly outstandingIos: number;
}

/**
 * One namespace's policy. `usable` holds the live paths in the best ANA state, in the order in
 * which the user gave them. There is no choice only if it is empty.
 */
export interface PathSelector<Path> {
  select(usable: readonly Path[]): Path | undefined;
  /** Chooses for a command that `failed` did not finish, and avoids that path if it can. */
  selectAgain(usable: readonly Path[], failed: unknown): Path | undefined;
}

class RoundRobin<Path> implements PathSelector<Path> {
  #turn = 0;

  select(usable: readonly Path[]): Path | undefined {
    if (++this.#turn >= usable.length) this.#turn = 0;
    return usable[this.#turn];
  }

  selectAgain(usable: readonly Path[], failed: unknown): Path | undefined {
    if (usable[(this.#turn + 1) % usable.length] === failed) this.#turn++;
    this.#turn %= usable.length || 1;
    return this.select(usable);
  }
}

/** No path of ours is nearer to a core than another, so this keeps to one while it is usable. */
class Numa<Path> implements PathSelector<Path> {
  #current: Path | undefined;

  select(usable: readonly Path[]): Path | undefined {
    if (!this.#current || !usable.includes(this.#current)) this.#current = usable[0];
    return this.#current;
  }

  selectAgain(usable: readonly Path[], failed: unknown): Path | undefined {
    return pathAfter(usable, failed) ?? this.select(usable);
  }
}

/** The least busy path wins, and of several such the first, as on Linux. */
class QueueDepth<Path extends Loaded> implements PathSelector<Path> {
  select(usable: readonly Path[]): Path | undefined {
    let best: Path | undefined;
    for (const path of usable) {
      if (!best || path.outstandingIos < best.outstandingIos) best = path;
    }
    return best;
  }

  selectAgain(usable: readonly Path[], failed: unknown): Path | undefined {
    return pathAfter(usable, failed) ?? this.select(usable);
  }
}

/**
 * The path that follows `failed`, if that is still usable. Retries go round in order because a path
 * that fails every command at once looks idle, and two such would pass a command back and forth.
 */
function pathAfter<Path>(usable: readonly Path[], failed: unknown): Path | undefined {
  const index = usable.findIndex((path) => path === failed);
  return index < 0 ? undefined : usable[(index + 1) % usable.length];
}

export function selectorFor<Path extends Loaded>(policy: IoPolicy): PathSelector<Path> {
  switch (policy) {
    case "round-robin":
      return new RoundRobin();
    case "numa":
      return new Numa();
    case "queue-depth":
      return new QueueDepth();
  }
}
