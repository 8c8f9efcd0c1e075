import type { Clock, Log } from "@nvmeof/wire";
import { BufferAudit } from "./buffer-audit.js";
import { Handshakes } from "./handshakes.js";

/** Half-open links may be as many as connections, within these. */
const MIN_HANDSHAKES = 256;
const MAX_HANDSHAKES = 8192;

export interface CapacityLimits {
  /** Queues on fabrics, admin queues included. */
  readonly maxConnections: number;
  readonly maxBufferedBytes: number;
}

/** What all the peers of a target may take of it together. */
export class Capacity {
  readonly maxConnections: number;
  readonly handshakes: Handshakes;
  readonly buffers: BufferAudit;
  connections = 0;

  constructor(clock: Clock, log: Log, { maxConnections, maxBufferedBytes }: CapacityLimits) {
    const maxHandshakes = Math.min(Math.max(maxConnections, MIN_HANDSHAKES), MAX_HANDSHAKES);
    this.maxConnections = maxConnections;
    this.handshakes = new Handshakes(clock, log, maxHandshakes);
    this.buffers = new BufferAudit(clock, log, maxBufferedBytes);
  }

  /** Why there is no room for another connection, if there is none. */
  get refusal(): string | undefined {
    if (this.connections < this.maxConnections) return undefined;
    return `the target has its ${this.maxConnections} connections (limits.maxConnections)`;
  }
}
