/** In place of a host's NQN. */
export const EVERY_HOST = "*";

/** The hosts that have a secret on the target. */
export interface Keyholders {
  readonly hostnqns: readonly string[];
  readonly isEmpty: boolean;
  has(hostnqn: string): boolean;
  hasTlsKey(hostnqn: string): boolean;
}

/**
 * Which hosts may use a subsystem. With no allow-list that is every host, or, once any host has a
 * secret, those that have one: a stranger could otherwise pass a secret by using another NQN.
 */
export class HostList {
  /** `EVERY_HOST` if the subsystem was opened to all on purpose. */
  #allowed: Set<string> | typeof EVERY_HOST | undefined;
  readonly #denied = new Set<string>();
  readonly #keyholders: Keyholders | undefined;

  constructor(keyholders?: Keyholders) {
    this.#keyholders = keyholders;
  }

  /** Undefined while there is no allow-list. */
  get allowed(): string[] | undefined {
    return this.#allowed instanceof Set ? [...this.#allowed] : undefined;
  }

  /** Whether it was opened to all on purpose, so that no secret closes it. */
  get isOpenToAll(): boolean {
    return this.#allowed === EVERY_HOST;
  }

  /** Those on the allow-list, or with none, those that a secret lets in. Undefined if any host gets in. */
  get admitted(): string[] | undefined {
    if (this.admitsStrangers) return undefined;
    return this.allowed ?? this.#keyholders!.hostnqns.filter((each) => this.allows(each));
  }

  get denied(): string[] {
    return [...this.#denied];
  }

  /** Whether a host that it has never heard of gets in. */
  get admitsStrangers(): boolean {
    return this.#allowed ? this.#allowed === EVERY_HOST : (this.#keyholders?.isEmpty ?? true);
  }

  allows(hostnqn: string): boolean {
    if (this.#allowed instanceof Set) return this.#allowed.has(hostnqn);
    return !this.#denied.has(hostnqn) && (this.admitsStrangers || this.#keyholders!.has(hostnqn));
  }

  /** Undefined stands for no allow-list. */
  allowOnly(hostnqns: readonly string[] | undefined): void {
    this.#allowed = hostnqns?.includes(EVERY_HOST) ? EVERY_HOST : hostnqns && new Set(hostnqns);
    this.#denied.clear();
  }

  /** Lifts a denial if that is enough. Otherwise it admits this host, those it knows, and no stranger. */
  allow(hostnqn: string): void {
    if (this.#denied.delete(hostnqn) && this.allows(hostnqn)) return;
    this.allowOnly([...(this.admitted ?? []), hostnqn]);
  }

  deny(hostnqn: string): void {
    if (hostnqn === EVERY_HOST) this.allowOnly([]);
    else if (this.#allowed instanceof Set) this.#allowed.delete(hostnqn);
    else this.#denied.add(hostnqn);
  }
}
