import { abortLink, type QueueLink } from "@nvmeof/nvme";
import type { Capacity } from "./capacity.js";

/** What an unfinished command is charged: well above the memory of its objects. */
const COMMAND_COST_BYTES = 1024;
/** A command that claims gigabytes is refused, and must not set off a count each time. */
const MAX_EXPECTED_BYTES = 1024 * 1024;

/**
 * What one link is charged of the target's capacity. It takes the place of a handshake until its
 * host is admitted, and that of a connection from then on.
 */
export class LinkAccount {
  readonly #capacity: Capacity;
  readonly #link: QueueLink;
  readonly #endHandshake: () => void;
  readonly #leaveAudit: () => void;
  #state: "half-open" | "admitted" | "gone" = "half-open";

  /** `commands` counts those that the link's queue has yet to end. */
  constructor(capacity: Capacity, link: QueueLink, commands: () => number) {
    const drop = (): void => abortLink(link);
    const heldBytes = (): number => (link.heldBytes ?? 0) + commands() * COMMAND_COST_BYTES;
    this.#capacity = capacity;
    this.#link = link;
    this.#endHandshake = capacity.handshakes.begin(drop);
    this.#leaveAudit = capacity.buffers.add({ heldBytes, drop });
  }

  onCommand(dataBytes: number): void {
    this.#capacity.buffers.expect(Math.min(dataBytes, MAX_EXPECTED_BYTES) + COMMAND_COST_BYTES);
  }

  /** Makes it a connection, or returns why not. A host that is yet to authenticate takes no place. */
  admit(): string | undefined {
    if (this.#state !== "half-open") return undefined;
    const { refusal } = this.#capacity;
    if (refusal !== undefined) return refusal;
    this.#state = "admitted";
    this.#capacity.connections++;
    this.#endHandshake();
    this.#link.onAdmitted?.();
    return undefined;
  }

  giveUp(): void {
    if (this.#state === "admitted") this.#capacity.connections--;
    this.#state = "gone";
    this.#endHandshake();
    this.#leaveAudit();
  }
}
