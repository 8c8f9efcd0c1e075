/** What a running target tells of its hosts. None of it holds data or a secret. */

/** Who talks to what, and through where. */
export interface Origin {
  /** The host's NQN, as the host gave it. */
  readonly host: string;
  readonly subsystem: string;
  /** The URL of the listener that the host came through. */
  readonly listener: string;
}

/** A command that has ended. */
export interface CommandEvent extends Origin {
  /** When it ended, in microseconds since 1970. */
  readonly timeUs: number;
  /** Null for a Connect that was refused. */
  readonly cntlid: number | null;
  /** 0 is the admin queue. */
  readonly queue: number;
  readonly cid: number;
  /** A name such as `read`, `identify` or `connect`, or text such as `0x7e` where it has none. */
  readonly opcode: string;
  /** Null for a command that names no one namespace. */
  readonly nsid: number | null;
  /** Its first block, and how many it names. Both are null for a command that names none. */
  readonly lba: number | null;
  readonly blocks: number | null;
  /** The size of those blocks, or of the data of a command that names none. */
  readonly bytes: number;
  /** Force Unit Access: the host asked that the blocks go to the medium, or come from it. */
  readonly fua: boolean;
  /**
   * For `dataset-management`: each of its ranges, and whether the host is trimming them. For `copy`:
   * its destination, which is what `lba` and `blocks` give, and then its sources.
   */
  readonly ranges?: readonly { readonly lba: number; readonly blocks: number }[];
  readonly deallocate?: boolean;
  /** For `zone-management-send`: such as `reset`. `lba` is then the zone's, or null for all zones. */
  readonly zoneAction?: string;
  /** A name such as `success` or `lba-out-of-range`. `unanswered` if no completion was sent. */
  readonly status: string;
  /** The status's type and code, such as 0x281. Null if no completion was sent. */
  readonly statusCode: number | null;
  /** From its arrival at its queue until its completion went to the transport. */
  readonly latencyUs: number;
}

/** A host has been given a controller, and has authenticated if it had to. */
export interface ConnectEvent extends Origin {
  /** In microseconds since 1970. */
  readonly timeUs: number;
  readonly cntlid: number;
}

/** That controller has ended. */
export interface DisconnectEvent extends ConnectEvent {
  /** In words, such as `host disconnected` or `the keep-alive timer ran out`. */
  readonly reason: string;
}

/** What a recording of the target's I/O came to. */
export interface RecordingSummary {
  /** The reads, writes, trims and flushes in the log. */
  readonly ios: number;
  /** What each name in the log stands for. */
  readonly devices: Readonly<Record<string, { readonly subsystem: string; readonly nsid: number }>>;
  /** By opcode: how many commands the log has no line for. */
  readonly leftOut: Readonly<Record<string, number>>;
  /** Writes with Force Unit Access, which the log has as plain ones. */
  readonly fuaWrites: number;
}
