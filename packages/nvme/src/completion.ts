export const COMPLETION_BYTES = 16;

/** A completion queue entry. */
export interface Completion {
  /** Dwords 0 and 1 are the command's result, whose meaning depends on the command. */
  readonly dw0: number;
  readonly dw1: number;
  /** Submission Queue Head Pointer: how far the controller has consumed the submission queue. */
  readonly sqhd: number;
  /** Submission Queue Identifier: the queue that the command came from. */
  readonly sqid: number;
  /** The Command Identifier of the command that has completed. */
  readonly cid: number;
  /** The 15-bit status field, without the phase tag. */
  readonly status: number;
}

export function decodeCompletion(view: DataView, at: number): Completion {
  return {
    dw0: view.getUint32(at, true),
    dw1: view.getUint32(at + 4, true),
    sqhd: view.getUint16(at + 8, true),
    sqid: view.getUint16(at + 10, true),
    cid: view.getUint16(at + 12, true),
    status: view.getUint16(at + 14, true) >>> 1,
  };
}

/** Writes dwords 0 to 2. A ring in memory must write the last dword apart, and last. */
export function encodeCompletionBody(completion: Completion, view: DataView, at: number): void {
  view.setUint32(at, completion.dw0, true);
  view.setUint32(at + 4, completion.dw1, true);
  view.setInt32(at + 8, completion.sqhd | (completion.sqid << 16), true);
}

/**
 * The phase tag flips on each pass round a ring, which is how a host tells a new entry from old.
 */
export function lastCompletionDword(completion: Completion, phase: number): number {
  return completion.cid | (phase << 16) | (completion.status << 17);
}

export function encodeCompletion(completion: Completion, view: DataView, at: number): void {
  encodeCompletionBody(completion, view, at);
  view.setInt32(at + 12, lastCompletionDword(completion, 0), true);
}
