import type { Settle } from "@nvmeof/wire";
import type { Frame } from "./frame.js";

export interface FrameReceiver {
  /** The frame's bytes are valid only during the call. */
  onFrame(frame: Frame): void;
  /** The link was congested, and no longer is. */
  onDrain(): void;
  /**
   * A violation is the far end's fault. With `isSilent`, the far end just stopped answering. Not
   * called after our own `close` or `abort`.
   */
  onDown(reason: string, isViolation: boolean, isSilent?: boolean): void;
}

/** Carries frames in order, and may lose some. Sending on one that has ended does nothing. */
export interface FrameLink {
  /** The far end is not keeping up. Sending still works, but the sender should hold back. */
  readonly congested: boolean;
  start(receiver: FrameReceiver): void;
  /** Releases the frame's lease once its bytes are no longer needed. A reply may come at once. */
  send(frame: Frame): void;
  /** Ends the link after what was sent. */
  close(): void;
  /** Ends the link now, dropping what has not left. */
  abort(): void;
}

/** Brings a link up, settling later. Returns a function that gives the attempt up. */
export type LinkDial = (settle: Settle<FrameLink>) => () => void;
