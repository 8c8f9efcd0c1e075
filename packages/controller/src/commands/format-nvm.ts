import {
  ALL_NAMESPACES,
  type BlockFormat,
  CommandEffect,
  CommandField,
  decodeFormatNvm,
  isSameFormat,
  Scope,
  SecureErase,
  SelfTestResult,
  Status,
} from "@nvmeof/nvme";
import { runTask, type Task, untilCalled } from "@nvmeof/wire";
import { chosenFormat, fitsFormat } from "../formats.js";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import { enterAllAlone } from "../store-gate.js";
import { mayUse, refuseUnusedNsid } from "./access.js";
import { end } from "./blocks.js";

export const FORMAT_EFFECTS =
  CommandEffect.changesBlocks |
  CommandEffect.changesNamespace |
  CommandEffect.aloneInNamespace |
  Scope.namespace;

/** Reservations and write protection treat a format as a write of every block. */
const AS_A_WRITE = { range: "none", reservationGroup: "write", changesBlocks: true } as const;

/**
 * Format NVM erases a namespace, or all that the controller has, and gives it the format that the
 * host chose. Each kind of secure erase is the same here, as every format deallocates every block.
 */
export function formatNvm(request: Request): void {
  const { command, controller } = request;
  const { nsid } = command;
  const namespaces = controller.namespaces.named(nsid);
  if (decodeFormatNvm(command.cdw10).secureErase > SecureErase.cryptographic) {
    request.refuse(Status.invalidField, CommandField.cdw10);
  } else if (namespaces.length === 0 && nsid !== ALL_NAMESPACES) {
    refuseUnusedNsid(request);
  } else {
    request.activate();
    const gates = namespaces.map(({ gate }) => gate);
    enterAllAlone(gates, (leave) =>
      runTask(formatAll(request, namespaces), (outcome) => {
        leave();
        if ("error" in outcome) throw outcome.error;
      }),
    );
  }
}

/** All are checked before any is changed, and only now, as much can change during the wait. */
function* formatAll(request: Request, namespaces: readonly ServedNamespace[]): Task<void> {
  if (!request.queue.isOpen) {
    request.drop();
    return;
  }
  const formats = new Map<ServedNamespace, BlockFormat>();
  for (const namespace of namespaces) {
    const format = newFormatOf(request, namespace);
    if (!format) return;
    formats.set(namespace, format);
  }
  let status: number = Status.success;
  for (const [namespace, format] of formats) {
    request.controller.subsystem.selfTest.endFor(namespace.nsid, SelfTestResult.abortedByFormat);
    if (!isSameFormat(format, namespace.format)) yield* changeFormat(request, namespace, format);
    status = yield* untilCalled<number>((done) => namespace.erase(done));
    if (status !== Status.success) break;
  }
  end(request, status);
}

/** The format that the command asks for, if this namespace may have it. If not, it has been failed. */
function newFormatOf(request: Request, namespace: ServedNamespace): BlockFormat | undefined {
  if (!mayUse(request, namespace, AS_A_WRITE)) return undefined;
  const format = chosenFormat(namespace.lbaFormats, decodeFormatNvm(request.command.cdw10));
  if (typeof format === "number") {
    request.refuse(format, CommandField.cdw10);
  } else if (!fitsFormat(format, namespace.sizeBytes)) {
    request.refuse(Status.invalidFormat, CommandField.cdw10);
  } else {
    return format;
  }
  return undefined;
}

function* changeFormat(
  { controller }: Request,
  namespace: ServedNamespace,
  format: BlockFormat,
): Task<void> {
  const { subsystem } = controller;
  yield* namespace.changeFormat(format, ++subsystem.formats.changes);
  controller.formats.learn(namespace);
  subsystem.namespaceChanged(namespace);
}
