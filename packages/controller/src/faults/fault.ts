import { FABRICS_OPCODE, type PortDescription } from "@nvmeof/nvme";
import type { Random, Timer } from "@nvmeof/wire";
import type { Losses } from "../stores/roll-back.js";
import type { FaultKind } from "./kind.js";

/** Who talks to what, and through where. Before a Connect, only the port is known. */
export interface Path {
  readonly port?: PortDescription;
  readonly hostnqn?: string;
  readonly subnqn?: string;
}

/** What a fault does, and to what. Whatever it leaves out matches anything. */
export interface FaultRule extends Path {
  readonly kind: FaultKind;
  /** For `status`, with its flags. */
  readonly status?: number;
  /** For `status`: which of the retry delays it names, from 1 to 3. */
  readonly retryDelay?: number;
  /** For `health`, a `CriticalWarning`. */
  readonly warning?: number;
  /** How long it lasts, or for `delay`, how long each command waits. */
  readonly durationNs?: number;
  /** For a `delay` that is a range: its upper end. `durationNs` is then the lower. */
  readonly longestNs?: number;
  /** With none, it matches I/O commands only. The admin opcode of Fabrics stands for Connect. */
  readonly opcode?: { readonly isAdmin: boolean; readonly code: number };
  readonly nsid?: number;
  readonly lba?: { readonly first: number; readonly last: number };
  readonly chance?: number;
  readonly skip?: number;
  readonly count?: number;
}

/** The kinds that happen to a whole controller or link. The rest happen to one command each. */
const WHOLE_KINDS: readonly FaultKind[] = ["reset", "fatal", "silence", "health", "power-loss"];

/** A rule, and what has come of it so far. Its `FaultSet` starts and ends it. */
export class Fault {
  readonly id: number;
  readonly rule: FaultRule;
  /** It strikes when it is armed, since nothing in its rule asks for a command. */
  readonly isImmediate: boolean;
  hits = 0;
  /** For a state that lasts, such as silence: it holds now. */
  isOn = false;
  /** Cleared, or out of time. */
  isOver = false;
  timer: Timer | undefined;
  /** For `power-loss`: what its hits have cost, and how many namespaces have yet to recover. */
  readonly losses: Losses = { unflushedChanges: 0, lostChanges: 0, lostBytes: 0 };
  recoveries = 0;
  readonly random: Random;
  readonly #waiters = new Set<() => void>();
  #skipped = 0;

  constructor(id: number, rule: FaultRule, random: Random) {
    const { kind, opcode, nsid, lba, chance, skip, count } = rule;
    this.id = id;
    this.rule = rule;
    this.random = random;
    // A reset takes no time, so one with a duration strikes at each command that comes within it.
    const lasts = kind === "reset" ? rule.durationNs : undefined;
    // For `power-loss`, an NSID only says which namespace loses its data, so it needs no command.
    const commandNsid = kind === "power-loss" ? undefined : nsid;
    this.isImmediate =
      WHOLE_KINDS.includes(kind) &&
      [opcode, commandNsid, lba, chance, skip, count, lasts].every((each) => each === undefined);
  }

  get mayFire(): boolean {
    return !this.isOver && this.hits < (this.rule.count ?? Infinity);
  }

  /** It may fire again, or what it has set off still holds. */
  get isActive(): boolean {
    return this.mayFire || this.isOn || this.#waiters.size > 0 || this.recoveries > 0;
  }

  get isForConnect(): boolean {
    const { opcode } = this.rule;
    return opcode?.isAdmin === true && opcode.code === FABRICS_OPCODE;
  }

  /** How long a `delay` holds the next command. */
  drawDelayNs(): number {
    const { durationNs = 0, longestNs } = this.rule;
    if (longestNs === undefined) return durationNs;
    return durationNs + Math.round(this.random.fraction() * (longestNs - durationNs));
  }

  coversSubsystem(subnqn: string | undefined): boolean {
    return (this.rule.subnqn ?? subnqn) === subnqn;
  }

  covers(path: Path): boolean {
    const { port, hostnqn } = this.rule;
    return (
      (port === undefined || port === path.port) &&
      (hostnqn === undefined || hostnqn === path.hostnqn) &&
      this.coversSubsystem(path.subnqn)
    );
  }

  /** Something matches. Whether that is a hit is up to `chance`, `skip` and `count`. */
  fires(): boolean {
    const { chance = 1, skip = 0 } = this.rule;
    if (!this.mayFire || (chance < 1 && this.random.fraction() >= chance)) return false;
    if (this.#skipped++ < skip) return false;
    this.hits++;
    return true;
  }

  /** Calls back, in order of asking, when the fault lets go of what it holds up. */
  whenReleased(callback: () => void): Timer {
    const waiter = (): void => callback();
    this.#waiters.add(waiter);
    return { cancel: () => void this.#waiters.delete(waiter) };
  }

  release(): void {
    // What is let go may set the fault off again, and so make new waiters.
    for (const waiter of [...this.#waiters]) if (this.#waiters.delete(waiter)) waiter();
  }
}
