import { AdminOpcode, byOpcode, CommandField, Status } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";
import type { Request } from "../request.js";
import { getFeatures, setFeatures } from "./features.js";
import { identify } from "./identify.js";
import { getLogPage } from "./log-pages.js";
import {
  createCompletionQueue,
  createSubmissionQueue,
  deleteCompletionQueue,
  deleteSubmissionQueue,
} from "./queue-management.js";

/** A discovery controller, or an I/O controller on a fabric (`message`) or on a bus (`memory`). */
const EVERY_KIND = ["discovery", "message", "memory"] as const;

interface AdminDescriptor {
  /** It must end the request, now or later. */
  readonly execute: (request: Request) => void;
  /** The kinds of controller that have the command. To any other, its opcode is invalid. */
  readonly on: readonly (typeof EVERY_KIND)[number][];
}

/** An Asynchronous Event Request stays outstanding until there is an event to report. */
function asyncEventRequest(request: Request): void {
  request.controller.events.park(request);
}

function keepAlive(request: Request): void {
  request.controller.keepAlive.restart();
  request.succeed();
}

/** Only a command that has not started can be aborted. Bit 0 of the result says "not aborted". */
function abort(request: Request): void {
  const { command, controller } = request;
  const sqid = command.cdw10 & 0xffff;
  const cid = command.cdw10 >>> 16;
  const parked = sqid === 0 ? controller.events.withdraw(cid) : undefined;
  const queue = controller.queues.get(sqid);
  const victims = parked
    ? [parked]
    : (queue?.withdrawAll((each) => each.command.cid === cid) ?? []);
  for (const victim of victims) victim.fail(Status.abortRequested);
  request.succeed(victims.length > 0 ? 0 : 1);
}

/** Only a fabric has Keep Alive here, and only on a bus are queues made by admin commands. */
const DESCRIPTORS: Record<keyof typeof AdminOpcode, AdminDescriptor> = {
  deleteSubmissionQueue: { execute: deleteSubmissionQueue, on: ["memory"] },
  createSubmissionQueue: { execute: createSubmissionQueue, on: ["memory"] },
  getLogPage: { execute: (request) => getLogPage(request, hasAdminCommand), on: EVERY_KIND },
  deleteCompletionQueue: { execute: deleteCompletionQueue, on: ["memory"] },
  createCompletionQueue: { execute: createCompletionQueue, on: ["memory"] },
  identify: { execute: identify, on: EVERY_KIND },
  abort: { execute: abort, on: ["message", "memory"] },
  setFeatures: { execute: setFeatures, on: EVERY_KIND },
  getFeatures: { execute: getFeatures, on: EVERY_KIND },
  asyncEventRequest: { execute: asyncEventRequest, on: EVERY_KIND },
  keepAlive: { execute: keepAlive, on: ["discovery", "message"] },
};

const BY_OPCODE = byOpcode(
  Object.entries(AdminOpcode).map(([name, opcode]) => ({
    opcode,
    ...DESCRIPTORS[name as keyof typeof AdminOpcode],
  })),
);

export function executeAdminCommand(request: Request): void {
  const { opcode } = request.command;
  if (hasAdminCommand(request.controller, opcode)) BY_OPCODE[opcode]!.execute(request);
  else request.refuse(Status.invalidOpcode, CommandField.opcode);
}

function hasAdminCommand({ subsystem, attachment }: Controller, opcode: number): boolean {
  const kind = subsystem.isDiscovery ? "discovery" : attachment.model;
  return BY_OPCODE[opcode]?.on.includes(kind) ?? false;
}
