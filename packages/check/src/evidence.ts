/** What a check saw, and the ways in which it ends early. */

export interface Evidence {
  readonly sent: string;
  readonly expected: string;
  readonly received: string;
}

/** What a check sent and what it expects, before it knows the answer. */
export type Question = Omit<Evidence, "received">;

export function formatEvidence({ sent, expected, received }: Evidence): string {
  return `sent: ${sent}\nexpected: ${expected}\nreceived: ${received}`;
}

/** The target broke the check's rule, so the result is the check's severity. */
export class Breach extends Error {
  readonly evidence: Evidence;

  constructor(evidence: Evidence) {
    super(formatEvidence(evidence));
    this.evidence = evidence;
  }
}

/** The target hung, or the connection ended. That fails a check of either severity. */
export class NoAnswer extends Breach {
  /** The time ran out, and the connection is still open. */
  readonly isSilence: boolean;

  constructor(evidence: Evidence, isSilence: boolean) {
    super(evidence);
    this.isSilence = isSilence;
  }
}

/** The rule does not apply to this target. The message says why. */
export class Skip extends Error {}
