import type { MessageTransport } from "@nvmeof/nvme";
import { assert } from "@nvmeof/wire";
import { HostAssociation } from "./host-association.js";
import type { FcHostSettings } from "./host-login.js";

export interface FcHostTransport extends MessageTransport {
  /** What it was made from, for a conformance check that must reach the link beneath. */
  readonly fc: FcHostSettings;
  /** Calls back once every association has ended and logged out. */
  whenIdle(callback: () => void): void;
}

/** An admin queue starts an association, which the I/O queues that follow it join. */
export function fcHostTransport(settings: FcHostSettings): FcHostTransport {
  const waiting: (() => void)[] = [];
  let latest: HostAssociation | undefined;
  let count = 0;
  const onGone = (): void => {
    if (--count === 0) for (const callback of waiting.splice(0)) callback();
  };
  return {
    model: "message",
    fc: settings,
    name: settings.name,
    openQueue(queue, events) {
      if (queue.qid === 0) {
        latest = new HostAssociation(settings, onGone);
        count++;
      }
      assert(latest, "the admin queue is opened first");
      return latest.openQueue(queue, events);
    },
    allocate: (bytes) => new Uint8Array(bytes),
    whenIdle(callback) {
      if (count === 0) callback();
      else waiting.push(callback);
    },
  };
}
