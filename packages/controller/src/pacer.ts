import type { Request } from "./request.js";

/** Decides when I/O commands complete, where that is not as soon as their stores have answered. */
export interface Pacer {
  /**
   * The command is about to run, and has no `pace` yet. Returns whether it may do so now. One that
   * may not comes back later: with its pace, or with the data that the pacer needed to see.
   */
  admits(request: Request): boolean;
}

/** One command's part in that. */
export interface Pace {
  /**
   * The command has run. `complete` is called once, when its time has come. If it is given a
   * status, the command fails with that, whatever its store said.
   */
  whenDue(complete: (failure?: number) => void): void;
}
