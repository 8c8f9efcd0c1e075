import { AdminOpcode, byOpcode, CommandEffect, CommandField, Status } from "@nvmeof/nvme";
import { type ControllerKind, EVERY_KIND, IO_KINDS } from "../controller-kind.js";
import type { Controller } from "../controller.js";
import type { Request } from "../request.js";
import { isStoppedBySanitize } from "../sanitize/restrictions.js";
import { deviceSelfTest } from "./device-self-test.js";
import { getFeatures, setFeatures } from "./features.js";
import { FORMAT_EFFECTS, formatNvm } from "./format-nvm.js";
import { identify } from "./identify/identify.js";
import { getLogPage } from "./log-pages.js";
import { namespaceAttachment } from "./namespace-attachment.js";
import { namespaceManagement } from "./namespace-management.js";
import {
  createCompletionQueue,
  createSubmissionQueue,
  deleteCompletionQueue,
  deleteSubmissionQueue,
} from "./queue-management.js";
import { sanitize } from "./sanitize.js";

interface AdminDescriptor {
  /** It must end the request, now or later. */
  readonly execute: (request: Request) => void;
  /** The kinds of controller that have the command. To any other, its opcode is invalid. */
  readonly on: readonly ControllerKind[];
  /** Bits of `CommandEffect`. Linux goes by them to pause I/O for the command, and to rescan after. */
  readonly effects?: number;
  /** Only a target that can make namespaces has the command. */
  readonly needsProvider?: boolean;
}

/** An Asynchronous Event Request stays outstanding until there is an event to report. */
function asyncEventRequest(request: Request): void {
  request.controller.events.park(request);
}

/** Like every admin command, it has restarted the timer by now. */
function keepAlive(request: Request): void {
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

const MANAGEMENT = { on: IO_KINDS, effects: CommandEffect.changesInventory, needsProvider: true };

/** Only a fabric has Keep Alive here, and only on a bus are queues made by admin commands. */
const DESCRIPTORS: Record<keyof typeof AdminOpcode, AdminDescriptor> = {
  deleteSubmissionQueue: { execute: deleteSubmissionQueue, on: ["memory"] },
  createSubmissionQueue: { execute: createSubmissionQueue, on: ["memory"] },
  getLogPage: { execute: (request) => getLogPage(request, effectsOf), on: EVERY_KIND },
  deleteCompletionQueue: { execute: deleteCompletionQueue, on: ["memory"] },
  createCompletionQueue: { execute: createCompletionQueue, on: ["memory"] },
  identify: { execute: identify, on: EVERY_KIND },
  abort: { execute: abort, on: ["message", "memory"] },
  // Write protection changes a namespace's attributes.
  setFeatures: { execute: setFeatures, on: EVERY_KIND, effects: CommandEffect.changesNamespace },
  getFeatures: { execute: getFeatures, on: EVERY_KIND },
  asyncEventRequest: { execute: asyncEventRequest, on: EVERY_KIND },
  deviceSelfTest: { execute: deviceSelfTest, on: IO_KINDS },
  formatNvm: { execute: formatNvm, on: IO_KINDS, effects: FORMAT_EFFECTS },
  keepAlive: { execute: keepAlive, on: ["discovery", "message"] },
  namespaceManagement: { execute: namespaceManagement, ...MANAGEMENT },
  namespaceAttachment: { execute: namespaceAttachment, ...MANAGEMENT },
  sanitize: {
    execute: sanitize,
    on: IO_KINDS,
    effects: CommandEffect.changesBlocks | CommandEffect.aloneInAllNamespaces,
  },
};

const BY_OPCODE = byOpcode(
  Object.entries(AdminOpcode).map(([name, opcode]) => ({
    opcode,
    ...DESCRIPTORS[name as keyof typeof AdminOpcode],
  })),
);

export function executeAdminCommand(request: Request): void {
  request.controller.keepAlive.restart();
  const descriptor = descriptorOf(request.controller, request.command.opcode);
  if (!descriptor) request.refuse(Status.invalidOpcode, CommandField.opcode);
  else if (!isStoppedBySanitize(request)) descriptor.execute(request);
}

function descriptorOf({ kind, target }: Controller, opcode: number): AdminDescriptor | undefined {
  const descriptor = BY_OPCODE[opcode];
  if (descriptor?.needsProvider && !target.namespaceProvider) return undefined;
  return descriptor?.on.includes(kind) ? descriptor : undefined;
}

function effectsOf(controller: Controller, opcode: number): number {
  const descriptor = descriptorOf(controller, opcode);
  return descriptor ? CommandEffect.supported | (descriptor.effects ?? 0) : 0;
}
