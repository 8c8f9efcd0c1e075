import {
  COMMAND_BYTES,
  CommandField,
  COMPLETION_BYTES,
  PAGE_BYTES,
  QueueFlag,
  type Ring,
  type RingKeeper,
  Status,
} from "@nvmeof/nvme";
import { assert } from "@nvmeof/wire";
import type { Request } from "../request.js";

function ringsOf({ controller: { attachment } }: Request): RingKeeper {
  assert(attachment.model === "memory", "only a controller on a bus manages queues");
  return attachment.rings;
}

/** The ring that a Create command describes. If it is not sound, the command is refused. */
function ringOf(
  request: Request,
  entryBytes: number,
  existing: ReadonlyMap<number, unknown>,
  allocated: number,
): Ring | undefined {
  const { command, controller } = request;
  const qid = command.cdw10 & 0xffff;
  const entries = (command.cdw10 >>> 16) + 1;
  const address = command.prp1;
  if (qid > allocated || existing.has(qid)) {
    request.refuse(Status.invalidQueueIdentifier, CommandField.cdw10);
  } else if (
    entries < 2 ||
    entries > controller.limits.maxQueueEntries ||
    !controller.registers.hasStandardEntrySizes
  ) {
    request.refuse(Status.invalidQueueSize, CommandField.cdw10 + 2);
  } else if (!(command.cdw11 & QueueFlag.contiguous)) {
    request.refuse(Status.invalidField, CommandField.cdw11);
  } else if (address % PAGE_BYTES !== 0) {
    request.refuse(Status.prpOffsetInvalid, CommandField.dptr);
  } else if (!ringsOf(request).contains(address, entries * entryBytes)) {
    request.refuse(Status.invalidField, CommandField.dptr);
  } else {
    return { qid, address, entries };
  }
  return undefined;
}

export function createCompletionQueue(request: Request): void {
  const { command, controller } = request;
  const { completionQueues, features, limits } = controller;
  const ring = ringOf(request, COMPLETION_BYTES, completionQueues, features.completionQueues);
  if (!ring) return;
  const vector = command.cdw11 & QueueFlag.interruptsEnabled ? command.cdw11 >>> 16 : undefined;
  if (vector !== undefined && vector > limits.maxIoQueues) {
    request.refuse(Status.invalidInterruptVector, CommandField.cdw11 + 2);
    return;
  }
  controller.openCompletionRing(ringsOf(request), ring, vector);
  request.succeed();
}

export function createSubmissionQueue(request: Request): void {
  const { command, controller } = request;
  const { queues, completionQueues, features } = controller;
  const ring = ringOf(request, COMMAND_BYTES, queues, features.submissionQueues);
  if (!ring) return;
  const cqid = command.cdw11 >>> 16;
  if (cqid === 0 || cqid > features.completionQueues) {
    request.refuse(Status.invalidQueueIdentifier, CommandField.cdw11 + 2);
  } else if (!completionQueues.has(cqid)) {
    request.refuse(Status.completionQueueInvalid, CommandField.cdw11 + 2);
  } else {
    controller.openSubmissionRing(ringsOf(request), ring, cqid, (command.cdw11 >>> 1) & 3);
    request.succeed();
  }
}

export function deleteSubmissionQueue(request: Request): void {
  const { command, controller } = request;
  const queue = controller.queues.get(command.cdw10 & 0xffff);
  if (!queue || queue.qid === 0 || queue.isDraining) {
    request.refuse(Status.invalidQueueIdentifier, CommandField.cdw10);
    return;
  }
  queue.drain(() => {
    queue.disconnect();
    controller.completionQueues.get(queue.cqid)?.delete(queue.qid);
    request.succeed();
  });
}

export function deleteCompletionQueue(request: Request): void {
  const { command, controller } = request;
  const qid = command.cdw10 & 0xffff;
  const users = controller.completionQueues.get(qid);
  if (!users || qid === 0) {
    request.refuse(Status.invalidQueueIdentifier, CommandField.cdw10);
  } else if (users.size > 0) {
    request.refuse(Status.invalidQueueDeletion, CommandField.cdw10);
  } else {
    controller.closeCompletionRing(ringsOf(request), qid);
    request.succeed();
  }
}
