/** Asynchronous Event Requests, for the checks that cause an event and wait for it. */

import { AdminOpcode, type AsyncEvent } from "@nvmeof/nvme";
import { NS_PER_S, type Task } from "@nvmeof/wire";
import { hex } from "./describe.js";
import { type Probe, seconds } from "./probe.js";
import type { ProbeController } from "./probe-controller.js";
import { type Pending, succeeded } from "./probe-queue.js";

/** The standard sets no time for an event, but one this late is of no use to a host. */
const EVENT_NS = 3 * NS_PER_S;
/** How many events of other causes may come first. */
const MAX_OTHER_EVENTS = 4;

export function requestEvent({ admin }: ProbeController): Pending {
  return admin.start({ opcode: AdminOpcode.asyncEventRequest });
}

/** Dword 0 of the completion that reports it. */
export function resultFor({ type, information, logId }: AsyncEvent): number {
  return type | (information << 8) | (logId << 16);
}

/** Expects the controller to report `event`, which `cause` has brought about, to this request or a later one. */
export function* expectEvent(
  probe: Probe,
  controller: ProbeController,
  first: Pending,
  cause: { readonly sent: string },
  event: AsyncEvent,
): Task<void> {
  const wanted = resultFor(event);
  const results: number[] = [];
  for (let request = first; yield* probe.watch(() => request.hasEnded, EVENT_NS);) {
    results.push(succeeded(yield* request.reply()).dw0);
    if (results.includes(wanted) || results.length > MAX_OTHER_EVENTS) break;
    request = requestEvent(controller);
  }
  probe.expect(results.includes(wanted), {
    sent: `an Asynchronous Event Request, and ${cause.sent}`,
    expected: `event ${hex(wanted)}`,
    received:
      results.map((each) => `event ${hex(each)}`).join(", ") || `none in ${seconds(EVENT_NS)}`,
  });
}
