/** A discovery controller, or an I/O controller on a fabric (`message`) or on a bus (`memory`). */
export type ControllerKind = "discovery" | "message" | "memory";

/** The tables of commands, logs and features say with these which controllers have each entry. */
export const EVERY_KIND: readonly ControllerKind[] = ["discovery", "message", "memory"];
export const IO_KINDS: readonly ControllerKind[] = ["message", "memory"];
