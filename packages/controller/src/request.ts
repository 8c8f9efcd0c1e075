import {
  type Command,
  CommandField,
  Status,
  STATUS_DO_NOT_RETRY,
  STATUS_MORE,
  type TargetRequest,
} from "@nvmeof/nvme";
import { type Payload, payloadOf } from "@nvmeof/wire";
import type { Controller } from "./controller.js";
import type { SubmissionQueue } from "./submission-queue.js";

/** Handlers by opcode. Each ends its request, sooner or later. */
export type CommandTable = ReadonlyMap<number, (request: Request) => void>;

const NO_FIELD = 0xffff;

/** A command from its arrival to its completion: what every command handler works with. */
export class Request {
  readonly command: Command;
  readonly controller: Controller;
  readonly queue: SubmissionQueue;
  readonly #transport: TargetRequest;
  #active = false;

  constructor(controller: Controller, queue: SubmissionQueue, transport: TargetRequest) {
    this.command = transport.command;
    this.controller = controller;
    this.queue = queue;
    this.#transport = transport;
  }

  /** Checks that `length` bytes can move. If not, it refuses the command and returns false. */
  mapData(length: number): boolean {
    if (length > this.controller.limits.maxTransferBytes) {
      this.refuse(Status.invalidField);
      return false;
    }
    const status = this.#transport.mapData(length);
    if (status !== Status.success) this.refuse(status, CommandField.dptr);
    return status === Status.success;
  }

  /** Calls `use` with the host's data, which is valid only during the call, or fails. */
  receive(length: number, use: (data: Uint8Array) => void): void {
    if (!this.mapData(length)) return;
    this.#transport.receiveData((status, data) => {
      if (status === Status.success) use(data);
      else this.fail(status);
    });
  }

  /** Succeeds with `data`, which is ours to give away. */
  send(data: Uint8Array): void {
    if (this.mapData(data.length)) this.succeedWith(payloadOf(data));
  }

  /** The command now takes one of the controller's places at the stores, until it completes. */
  activate(): void {
    this.#active = true;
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

  /** Fails in a way that a retry may mend. */
  fail(status: number, field = NO_FIELD): void {
    const { command, queue } = this;
    const isBlockCommand = queue.qid !== 0 && !command.isFabrics;
    this.controller.errors.record({
      sqid: queue.qid,
      cid: command.cid,
      statusField: (status | STATUS_MORE) << 1,
      parameterErrorLocation: field,
      lba: isBlockCommand ? (BigInt(command.cdw11) << 32n) | BigInt(command.cdw10) : 0n,
      nsid: command.isFabrics ? 0 : command.nsid,
    });
    this.#complete(status | STATUS_MORE, 0, 0, undefined);
  }

  /** Ends the command with no completion. */
  drop(): void {
    this.queue.requestEnded();
  }

  #complete(status: number, dw0: number, dw1: number, payload: Payload | undefined): void {
    const { queue } = this;
    if (queue.isOpen) {
      const { cid } = this.command;
      const completion = { dw0, dw1, sqhd: queue.sqhd, sqid: queue.qid, cid, status };
      this.#transport.respond(completion, payload);
    } else {
      payload?.release();
    }
    queue.requestEnded();
    if (this.#active) this.controller.arbiter.commandEnded();
  }
}
