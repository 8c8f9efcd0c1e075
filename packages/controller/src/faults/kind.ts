/** Alone in its file, so that the public declarations can name it and need nothing of Node's. */
export type FaultKind =
  | "status"
  | "delay"
  | "stall"
  | "lost-completion"
  | "corrupt-data"
  | "bad-digest"
  | "reset"
  | "refusal"
  | "silence"
  | "fatal"
  | "read-only"
  | "health"
  | "power-loss";
