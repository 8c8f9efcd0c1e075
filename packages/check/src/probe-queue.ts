import { QueuePair, Submission } from "@nvmeof/initiator";
import {
  Command,
  CommandFlags,
  type Completion,
  type HostQueueSettings,
  type MessageTransport,
  Status,
  statusCode,
} from "@nvmeof/nvme";
import { NvmeofError, type Outcome, type Task } from "@nvmeof/wire";
import { describeCommand, describeStatus } from "./describe.js";
import { Breach } from "./evidence.js";
import type { Probe } from "./probe.js";

const NO_DATA = new Uint8Array(0);

/** A completion, with the command that it answers. */
export interface Reply extends Completion {
  /** The status without its flags, for comparing with `Status`. */
  readonly code: number;
  readonly command: Command;
  /** The buffer that went with the command. */
  readonly data: Uint8Array;
  /** The command and the status, in words. */
  readonly sent: string;
  readonly received: string;
}

/** A command that is on its way. */
export interface Pending {
  /** Its `cid` has been filled in, unless the queue is full. */
  readonly command: Command;
  readonly sent: string;
  readonly hasEnded: boolean;
  /** Throws `NoAnswer` if none comes in time. */
  reply(): Task<Reply>;
}

/** One queue of the transport. It sends any command once, before or after a Connect. */
export class ProbeQueue {
  readonly qid: number;
  readonly entries: number;
  readonly transport: MessageTransport;
  /** What ended the connection, if anything has. */
  lostBy: Error | undefined;
  readonly #probe: Probe;
  readonly #pair: QueuePair;

  constructor(probe: Probe, transport: MessageTransport, settings: HostQueueSettings) {
    this.qid = settings.qid;
    this.entries = settings.entries;
    this.transport = transport;
    this.#probe = probe;
    this.#pair = new QueuePair(
      {
        outstandingIos: 0,
        onQueueFailure: (_, error) => this.#end(error),
        onCommandFailure: (_, submission, completion) => submission.done(undefined, completion),
      },
      this.qid,
      this.entries,
      (events) => transport.openQueue(settings, events),
    );
  }

  /** Waits until the transport has made its connection. */
  opening(): Task<void> {
    const sent = `a request for a connection to ${this.transport.name}`;
    return this.#probe.within({ sent, expected: "a connection" }, this.#pair.opening());
  }

  /** Sends a command, and does not wait. Dwords that are left out are zero. */
  start(fields: Partial<Command>, data?: Uint8Array): Pending {
    const probe = this.#probe;
    const command = Command.of(fields);
    const sent = describeCommand(command, this.qid);
    probe.permit(command, this.qid);
    if (command.flags & CommandFlags.fuseMask && this.entries <= 2) {
      probe.skip("the controller's queues hold one command, and a fused operation has two");
    }
    let outcome: Outcome<Reply> | undefined;
    const replyOf = (completion: Completion): Reply => ({
      ...{ ...completion, code: statusCode(completion.status), command, data: data ?? NO_DATA },
      ...{ sent, received: describeStatus(completion.status, command.isFabrics) },
    });
    this.#pair.submit(
      new Submission(command, data, (error, completion) => {
        outcome = completion ? { value: replyOf(completion) } : { error: error! };
        probe.wake();
      }),
    );
    return {
      command,
      sent,
      get hasEnded() {
        return outcome !== undefined;
      },
      reply: () => probe.waitFor({ sent, expected: "a completion" }, () => outcome),
    };
  }

  /** Sends a command, and gives its completion, whatever the status. */
  *send(fields: Partial<Command>, data?: Uint8Array): Task<Reply> {
    return yield* this.start(fields, data).reply();
  }

  /** Sends a command that the check needs to succeed. */
  *execute(fields: Partial<Command>, data?: Uint8Array): Task<Reply> {
    return succeeded(yield* this.send(fields, data));
  }

  close(): void {
    this.#end(new NvmeofError("closed", "the check closed the queue"));
  }

  #end(reason: Error): void {
    this.lostBy ??= reason;
    const { sent, unsent } = this.#pair.close(reason);
    for (const submission of [...sent, ...unsent]) submission.done(reason);
    this.#probe.wake();
  }
}

/** For a step on the way to a check's own expectation. */
export function succeeded(reply: Reply): Reply {
  if (reply.code === Status.success) return reply;
  throw new Breach({ sent: reply.sent, expected: "success", received: reply.received });
}
