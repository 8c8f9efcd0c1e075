import {
  type Command,
  CommandField,
  type Completion,
  isMediaError,
  Status,
  STATUS_DO_NOT_RETRY,
  STATUS_MORE,
  type TargetRequest,
} from "@nvmeof/nvme";
import { type Payload, payloadOf } from "@nvmeof/wire";
import type { BlockRange } from "./commands/range-list.js";
import type { Controller } from "./controller.js";
import type { Pace } from "./pacer.js";
import type { StoreGate } from "./store-gate.js";
import type { SubmissionQueue } from "./submission-queue.js";

/** The Parameter Error Location of an error that no one field of the command caused. */
const NO_FIELD = 0xffff;

/** A command from its arrival to its completion: what every command handler works with. */
export class Request {
  readonly command: Command;
  readonly controller: Controller;
  readonly queue: SubmissionQueue;
  /** How many changes of format its subsystem had seen when it arrived. */
  readonly formatChanges: number;
  /** A fault may put a stand-in here. */
  transport: TargetRequest;
  /** The other command of a fused pair, for as long as a failure of one is a failure of both. */
  partner: Request | undefined;
  prefetched: { readonly status: number; readonly data: Uint8Array } | undefined;
  /** The newest fault that has had its turn. */
  lastFaultId = 0;
  /** The blocks that faults damage between the store and the checks of their protection. */
  corruptedBlocks: BlockRange[] | undefined;
  /** Holds the completion back, if the target has a pacer. */
  pace: Pace | undefined;
  #active = false;
  #gate: StoreGate | undefined;

  constructor(controller: Controller, queue: SubmissionQueue, transport: TargetRequest) {
    this.command = transport.command;
    this.controller = controller;
    this.queue = queue;
    this.formatChanges = controller.subsystem.formats.changes;
    this.transport = transport;
  }

  /** Checks that `length` bytes can move. If not, it refuses the command and returns false. */
  mapData(length: number): boolean {
    if (length > this.controller.limits.maxTransferBytes) {
      this.refuse(Status.invalidField);
      return false;
    }
    const status = this.transport.mapData(length);
    if (status !== Status.success) this.refuse(status, CommandField.dptr);
    return status === Status.success;
  }

  /** Calls `use` with the host's data, or fails. Unless prefetched, it lasts only for the call. */
  receive(length: number, use: (data: Uint8Array) => void): void {
    const received = (status: number, data: Uint8Array): void => {
      if (status === Status.success) use(data);
      else this.fail(status);
    };
    if (this.prefetched) received(this.prefetched.status, this.prefetched.data);
    else if (this.mapData(length)) this.transport.receiveData(received);
  }

  /** Fetches the mapped data and keeps it, or the failure, for `receive`. */
  prefetch(done: () => void): void {
    this.transport.receiveData((status, data) => {
      this.prefetched = { status, data: Buffer.from(data) };
      done();
    });
  }

  /** Succeeds with `data`, which is ours to give away. */
  send(data: Uint8Array): void {
    if (this.mapData(data.length)) this.succeedWith(payloadOf(data));
  }

  /**
   * Counts the command among those that its controller has at the stores, until it ends. The caller
   * passes the request through `gate`. Completing the request releases its place there.
   */
  activate(gate?: StoreGate): void {
    this.#active = true;
    this.#gate = gate;
    this.controller.arbiter.commandActive();
  }

  succeed(dw0 = 0, dw1 = 0): void {
    this.#complete(Status.success, dw0, dw1, undefined);
  }

  /** Succeeds with the data that was mapped. */
  succeedWith(payload: Payload): void {
    this.#complete(Status.success, 0, 0, payload);
  }

  /** Fails for good. `field` is the offset in the command of the field at fault. */
  refuse(status: number, field = NO_FIELD): void {
    this.fail(status | STATUS_DO_NOT_RETRY, field);
  }

  /** Fails in a way that a retry may mend. `lba` is the first bad block, if not the SLBA. */
  fail(status: number, field = NO_FIELD, lba?: number): void {
    const { command, controller, queue } = this;
    const isBlockCommand = queue.qid !== 0 && !command.isFabrics;
    const slba = isBlockCommand ? (BigInt(command.cdw11) << 32n) | BigInt(command.cdw10) : 0n;
    controller.errors.record({
      sqid: queue.qid,
      cid: command.cid,
      statusField: (status | STATUS_MORE) << 1,
      parameterErrorLocation: field,
      lba: lba === undefined ? slba : BigInt(lba),
      nsid: command.isFabrics ? 0 : command.nsid,
    });
    if (isMediaError(status)) {
      const usage = controller.namespaces.get(command.nsid)?.usage;
      (usage ?? controller.subsystem.otherUsage).mediaErrors++;
    }
    const partner = this.#unfuse();
    this.#complete(status | STATUS_MORE, 0, 0, undefined);
    partner?.fail(Status.abortedByFailedFused | (status & STATUS_DO_NOT_RETRY));
  }

  /** Ends the command with no completion. */
  drop(): void {
    this.#unfuse()?.drop();
    if (this.queue.isOpen) this.transport.abandon?.();
    this.queue.requestEnded();
    this.#deactivate();
  }

  #unfuse(): Request | undefined {
    const { partner } = this;
    if (partner) this.partner = partner.partner = undefined;
    return partner;
  }

  #complete(status: number, dw0: number, dw1: number, payload: Payload | undefined): void {
    if (this.pace) {
      this.#completeWhenDue(this.pace, status, dw0, dw1, payload);
      return;
    }
    const { queue } = this;
    const { cid } = this.command;
    const completion: Completion = { dw0, dw1, sqhd: queue.sqhd, sqid: queue.qid, cid, status };
    queue.complete(this.transport, completion, payload);
    this.#deactivate();
  }

  /** The store is done with the command, so others may go there while it waits. */
  #completeWhenDue(
    pace: Pace,
    status: number,
    dw0: number,
    dw1: number,
    payload: Payload | undefined,
  ): void {
    this.pace = undefined;
    pace.whenDue((failure) => {
      if (failure === undefined) {
        this.#complete(status, dw0, dw1, payload);
      } else {
        payload?.release();
        this.fail(failure);
      }
    });
    this.#deactivate();
  }

  #deactivate(): void {
    if (!this.#active) return;
    this.#active = false;
    this.#gate?.leave();
    this.controller.arbiter.commandEnded();
  }
}
