/** The seam between a driver and its HBA. Exchanges, XFER_RDY and data all lie below it. */

import {
  type Command,
  type Completion,
  type DataCallback,
  type HostQueue,
  type HostQueueEvents,
  type TargetQueue,
  type TargetRequest,
} from "@nvmeof/nvme";
import type { Payload } from "@nvmeof/wire";
import type { Core } from "../hardware/cpu.js";
import type { HbaQueue } from "./hba-queue.js";

export function timedHostQueue(
  hba: HbaQueue,
  events: HostQueueEvents,
  open: (timed: HostQueueEvents) => HostQueue,
): HostQueue {
  const { completionNs } = hba.core.machine.stack;
  const complete = (completion: Completion): void => events.onCompletion(completion);
  const inner = open({
    onOpen: () => events.onOpen(),
    onCompletion: (completion) => hba.report(completionNs, complete, completion),
    onFailure: (error) => hba.report(completionNs, () => events.onFailure(error)),
  });
  const send = ({ command, data }: { command: Command; data?: Uint8Array }): void => {
    if (!hba.isClosed) inner.submit(command, data);
  };
  return {
    submit: (command, data) => hba.post(send, { command, data }),
    close() {
      hba.isClosed = true;
      inner.close();
    },
  };
}

/** `nextCore` deals the I/O queues out as each gets its first I/O, so that idle paths take no turn. */
export function timedTargetQueue(
  hba: HbaQueue,
  inner: TargetQueue,
  nextCore: () => Core,
): TargetQueue {
  const { completionNs, postNs } = hba.core.machine.stack;
  let isDealt = false;
  const submit = (request: TargetRequest): void => inner.submit(new TimedRequest(hba, request));
  return {
    get qid() {
      return inner.qid;
    },
    get reportsHead() {
      return inner.reportsHead;
    },
    submit(request) {
      if (!isDealt && inner.qid && !request.command.isFabrics) {
        isDealt = true;
        hba.core = nextCore();
      }
      // The command's buffer has to be posted again.
      hba.report(completionNs + postNs, submit, request);
    },
    resume: () => inner.resume(),
    close() {
      hba.isClosed = true;
      inner.close();
    },
  };
}

class TimedRequest implements TargetRequest {
  readonly command: Command;
  readonly #hba: HbaQueue;
  readonly #inner: TargetRequest;

  constructor(hba: HbaQueue, inner: TargetRequest) {
    this.command = inner.command;
    this.#hba = hba;
    this.#inner = inner;
  }

  mapData(length: number): number {
    return this.#inner.mapData(length);
  }

  receiveData(done: DataCallback): void {
    const hba = this.#hba;
    hba.post(() =>
      this.#inner.receiveData((status, data) => {
        const kept = Buffer.from(data);
        hba.report(hba.core.machine.stack.completionNs, () => done(status, kept));
      }),
    );
  }

  /** A read's data and its response are one piece of work. */
  respond(completion: Completion, payload?: Payload): void {
    this.#hba.post(sendResponse, { hba: this.#hba, request: this.#inner, completion, payload });
  }
}

interface Response {
  readonly hba: HbaQueue;
  readonly request: TargetRequest;
  readonly completion: Completion;
  readonly payload: Payload | undefined;
}

const ignore = (): void => undefined;

function sendResponse({ hba: { core }, request, completion, payload }: Response): void {
  request.respond(completion, payload);
  // The driver hears that it has gone, but the I/O does not wait for that.
  core.machine.world.journey = undefined;
  core.completions.run(core.machine.stack.completionNs, ignore);
}
