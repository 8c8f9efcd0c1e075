import type { Journey } from "./journey.js";

export interface CpuTime {
  host: number;
  target: number;
}

/**
 * A core's work that was plainly for one reporting group. The rest of its time, such as interrupts
 * and batches, is shared out among the groups in the same proportions.
 */
export interface CpuAccount {
  readonly busyNs: number;
  /** By the index of each group's entry, with gaps. */
  readonly claimsNs: number[];
}

export function claim(
  { claimsNs }: CpuAccount,
  journey: Journey | undefined,
  costNs: number,
): void {
  if (journey) claimsNs[journey.source.group] = (claimsNs[journey.source.group] ?? 0) + costNs;
}

/** Every core of a simulation, to be read twice and compared. */
export class CpuAccounts {
  readonly #accounts: { role: keyof CpuTime; account: CpuAccount }[] = [];

  add(role: keyof CpuTime, account: CpuAccount): void {
    this.#accounts.push({ role, account });
  }

  /** Returns a function that gives each group's CPU time from now until it is called. */
  startReading(): () => Map<number, CpuTime> {
    const before = this.#accounts.map(({ account }) => ({
      busyNs: account.busyNs,
      claimsNs: account.claimsNs.slice(),
    }));
    return () => {
      const times = new Map<number, CpuTime>();
      this.#accounts.forEach(({ role, account }, index) => {
        const { busyNs, claimsNs } = before[index] ?? { busyNs: 0, claimsNs: [] };
        const claims = account.claimsNs.map((ns, group) => ns - (claimsNs[group] ?? 0));
        const claimedNs = claims.reduce((sum, ns) => sum + ns, 0);
        claims.forEach((ns, group) => {
          if (!times.has(group)) times.set(group, { host: 0, target: 0 });
          times.get(group)![role] += ns && ((account.busyNs - busyNs) * ns) / claimedNs;
        });
      });
      return times;
    };
  }
}
