import type { HostQueueEvents } from "@nvmeof/nvme";
import type { Holdups } from "../measure/gauges.js";
import type { World } from "../world.js";

/** Books a host's time between the I/Os on either side of a lost association as a hold-up. */
export class Outage {
  readonly #world: World;
  readonly #holdups: Holdups;
  #lastCompletionNs = 0;
  #isDown = false;

  constructor(world: World, holdups: Holdups) {
    this.#world = world;
    this.#holdups = holdups;
  }

  /** For an I/O queue's events. */
  watch(events: HostQueueEvents): HostQueueEvents {
    return {
      onOpen: () => events.onOpen(),
      onCompletion: (completion) => {
        this.#lastCompletionNs = this.#world.nowNs();
        if (this.#isDown) this.#holdups.change(-1);
        this.#isDown = false;
        events.onCompletion(completion);
      },
      onFailure: (error) => events.onFailure(error),
    };
  }

  /** The host has begun an association. Any but the first follows a loss. */
  onDial(): void {
    if (this.#isDown || this.#lastCompletionNs === 0) return;
    this.#isDown = true;
    const waitedNs = this.#world.nowNs() - this.#lastCompletionNs;
    this.#holdups.addPast(waitedNs);
    this.#world.losses.onTimeout(waitedNs);
    this.#holdups.change(1);
  }
}
