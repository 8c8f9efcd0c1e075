/** One NVMe/RDMA queue pair, on which a check sends and reads capsules for itself. */

import {
  type Command,
  COMMAND_BYTES,
  COMPLETION_BYTES,
  decodeCompletion,
  type MessageTransport,
  statusCode,
} from "@nvmeof/nvme";
import {
  CompletionQueue,
  type ConnectionParameters,
  type Connector,
  type Ending,
  KeyTable,
  ProtectionDomain,
  type QueuePair,
  type QueuePairSetup,
  type WorkCompletion,
} from "@nvmeof/rdma";
import {
  errorOf,
  type RdmaHostSettings,
  type RdmaHostTransport,
  rdmaHostTransport,
  RESPONDER_RESOURCES,
} from "@nvmeof/transport-rdma";
import { type Outcome, payloadOf, type Task, viewOf } from "@nvmeof/wire";
import { describeStatus } from "../describe.js";
import type { Question } from "../evidence.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";
import type { Reply } from "../probe-queue.js";
import { Inbox } from "./inbox.js";

export interface RdmaReply extends Reply {
  /** The key that the response ended, if it came as a Send with Invalidate. */
  readonly invalidatedKey: number | undefined;
}

type Response = Pick<RdmaReply, "invalidatedKey"> & { readonly capsule: Uint8Array };

/** Our own host makes the queue pair, connects and authenticates. Once it is seized, the host hears no more. */
class RdmaLink {
  /** Where a check registers the memory that its commands name. */
  readonly domain: ProtectionDomain;
  readonly pair: QueuePair;
  readonly #probe: Probe;
  readonly #inbox: Inbox<Response>;
  #host: QueuePairSetup | undefined;

  constructor(
    probe: Probe,
    { name, connect }: RdmaHostSettings,
    parameters: ConnectionParameters,
    host: QueuePairSetup,
  ) {
    this.domain = host.domain;
    this.#probe = probe;
    this.#inbox = new Inbox(probe);
    this.#host = host;
    this.pair = connect(parameters, {
      ...host,
      completions: new CompletionQueue((completion) => this.#onWork(completion)),
      onEnded: (ending) => {
        this.#inbox.end(errorOf(ending, name, 0).message);
        this.#host?.onEnded(ending);
      },
    });
  }

  /** To be called when the host has no command outstanding. */
  seize(): this {
    this.#host = undefined;
    return this;
  }

  /** Sends a command whose SGL the check has filled in. `sent` says what is special about it. */
  *send(
    qid: number,
    command: Command,
    sent: string,
    data: Uint8Array = new Uint8Array(0),
  ): Task<RdmaReply> {
    this.#probe.permit(command, qid);
    const entry = new Uint8Array(COMMAND_BYTES);
    command.encode(viewOf(entry), 0);
    this.pair.postSend({ opcode: "send", payload: payloadOf(Buffer.concat([entry, data])) });
    const { capsule, invalidatedKey } = yield* this.#inbox.take({ sent, expected: "a response" });
    const completion = decodeCompletion(viewOf(capsule), 0);
    const { status } = completion;
    const received = describeStatus(status, false);
    return {
      ...completion,
      code: statusCode(status),
      command,
      data,
      sent,
      received,
      invalidatedKey,
    };
  }

  #onWork(completion: WorkCompletion): void {
    const { work, status, bytes, invalidatedKey } = completion;
    if (this.#host) this.#host.completions.push(completion);
    else if (work.opcode !== "receive" || status !== "success") return;
    else if (bytes === COMPLETION_BYTES) this.#inbox.put({ capsule: work.into, invalidatedKey });
    else this.#inbox.end(`a response of ${bytes} bytes`);
  }
}

/** Skips the check on any other fabric. */
export function rdmaOf(probe: Probe, transport: MessageTransport): RdmaHostSettings {
  return (transport as Partial<RdmaHostTransport>).rdma ?? probe.skip("the fabric is not RDMA");
}

/** A new controller, with a link for each queue that it opens, in order. */
export function* tappedRdmaController(
  probe: Probe,
): Task<{ controller: ProbeController; links: readonly RdmaLink[] }> {
  const links: RdmaLink[] = [];
  const tap = (transport: MessageTransport): MessageTransport => {
    const settings = rdmaOf(probe, transport);
    const connect: Connector = (parameters, host) => {
      const link = new RdmaLink(probe, settings, parameters, host);
      links.push(link);
      return link.pair;
    };
    return rdmaHostTransport({ ...settings, connect });
  };
  return { controller: yield* probe.controller({ tap }), links };
}

/** How the connection manager answered a request. */
export interface ConnectionAnswer {
  readonly isAccepted: boolean;
  readonly privateData: Uint8Array;
}

/** Asks for a queue pair with this private data. Throws `NoAnswer` unless it is accepted or rejected. */
export function requestQueuePair(
  probe: Probe,
  privateData: Uint8Array,
  question: Question,
): Task<ConnectionAnswer> {
  const { name, connect } = rdmaOf(probe, probe.dial());
  let outcome: Outcome<ConnectionAnswer> | undefined;
  const answered = (isAccepted: boolean, theirs: Uint8Array): void => {
    outcome ??= { value: { isAccepted, privateData: Uint8Array.from(theirs) } };
    probe.wake();
  };
  const onEnded = (ending: Ending): void => {
    if (ending.kind === "rejected") answered(false, ending.privateData);
    outcome ??= { error: errorOf(ending, name, 0) };
    probe.wake();
  };
  const pair = connect(
    { privateData, responderResources: RESPONDER_RESOURCES, initiatorDepth: 0 },
    {
      domain: new ProtectionDomain(new KeyTable()),
      completions: new CompletionQueue(() => undefined),
      onEstablished: (peer) => answered(true, peer.privateData),
      onEnded,
    },
  );
  probe.cleanUp.add(() => pair.disconnect());
  return probe.waitFor(question, () => outcome);
}
