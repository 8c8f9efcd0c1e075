import type { HostQueue, HostQueueEvents } from "@nvmeof/nvme";
import { NS_PER_S } from "@nvmeof/wire";
import type { Holdups } from "../measure/gauges.js";
import type { HostPart } from "../topology/parts.js";
import type { World } from "../world.js";

/** A command's timer starts a little before the command reaches its queue. */
const NEARLY = 0.9;

/**
 * Books a host's time between the I/Os on either side of a lost association as a hold-up. That is a
 * timeout too only if they waited for a timer, as a host that sees the damage dials again at once.
 */
export class Outage {
  readonly #world: World;
  readonly #holdups: Holdups;
  readonly #shortestTimerNs: number;
  /** For each queue of the latest association, by CID: when the command was sent, or else Infinity. */
  #sentNs: number[][] = [];
  /** When the oldest command that an outage holds up was sent, until a timeout has been booked. */
  #waitingSinceNs = Infinity;
  #lastCompletionNs = 0;
  #isDown = false;

  constructor(world: World, holdups: Holdups, { hardware }: HostPart) {
    this.#world = world;
    this.#holdups = holdups;
    const timers = [hardware.ioTimeout, hardware.keepAliveTmo, hardware.reconnectDelay];
    this.#shortestTimerNs = Math.min(...timers.filter((seconds) => seconds > 0)) * NS_PER_S;
  }

  /** Opens an I/O queue. */
  watch(events: HostQueueEvents, open: (watched: HostQueueEvents) => HostQueue): HostQueue {
    const sentNs: number[] = [];
    this.#sentNs.push(sentNs);
    const queue = open({
      onOpen: () => events.onOpen(),
      onCompletion: (completion) => {
        sentNs[completion.cid] = Infinity;
        this.#lastCompletionNs = this.#world.nowNs();
        if (this.#isDown) this.#holdups.change(-1);
        this.#isDown = false;
        events.onCompletion(completion);
      },
      onFailure: (error) => events.onFailure(error),
    });
    return {
      submit: (command, data) => {
        sentNs[command.cid] = this.#world.nowNs();
        queue.submit(command, data);
      },
      close: () => queue.close(),
    };
  }

  /** The host has begun an association. Any but the first follows a loss. */
  onDial(): void {
    const sentNs = this.#sentNs.flat();
    this.#sentNs = [];
    if (this.#lastCompletionNs === 0) return;
    const nowNs = this.#world.nowNs();
    if (!this.#isDown) {
      this.#isDown = true;
      this.#waitingSinceNs = sentNs.reduce((a, b) => Math.min(a, b), nowNs);
      this.#holdups.addPast(nowNs - this.#lastCompletionNs);
      this.#holdups.change(1);
    }
    const waitedNs = nowNs - this.#waitingSinceNs;
    if (waitedNs < NEARLY * this.#shortestTimerNs) return;
    this.#world.losses.onTimeout(waitedNs);
    this.#waitingSinceNs = Infinity;
  }
}
