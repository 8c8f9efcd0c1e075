import { DataDirection, IoOpcode, Status } from "@nvmeof/nvme";
import { ioDescriptorOf } from "../commands/io.js";
import { awaitsRanges, rangesOf } from "../commands/named-ranges.js";
import type { BlockRange } from "../commands/range-list.js";
import type { Request } from "../request.js";
import { firstBlockOf } from "../zones/write-rule.js";
import { doomsOperation } from "./failing-sanitize.js";
import type { Fault, FaultRule } from "./fault.js";
import { statusFor } from "./retry-delay.js";
import { withCorruptData, withoutCompletion } from "./tampering.js";

/**
 * Lets each fault have its turn at a command, oldest first. Returns whether the command may go on
 * now. One that was held up comes here again, for the faults that have not seen it.
 */
export function applyFaults(request: Request): boolean {
  const { command, controller, queue } = request;
  const { faults } = controller.target;
  const silence = faults.silenceOn(controller.path);
  if (silence) {
    queue.hold(request, (resume) => silence.whenReleased(resume));
    return false;
  }
  if (command.isFabrics || !controller.registers.acceptsCommands) return true;

  for (const fault of faults.live) {
    if (fault.id <= request.lastFaultId || !matchesCommand(fault, request)) continue;
    if (fault.rule.lba && awaitsRanges(request)) return false;
    request.lastFaultId = fault.id;
    const blocks = fault.rule.lba && overlapOf(fault.rule, request);
    if (fault.rule.lba && !blocks) continue;
    if (fault.fires() && !strike(fault, request, blocks)) return false;
  }
  return true;
}

function matchesCommand(fault: Fault, request: Request): boolean {
  const { command, controller, queue } = request;
  const { kind, opcode, nsid } = fault.rule;
  if (!fault.mayFire || fault.isImmediate || !fault.covers(controller.path)) return false;
  if ((queue.qid === 0) !== (opcode?.isAdmin ?? false)) return false;
  if (opcode && opcode.code !== command.opcode) return false;
  if (nsid !== undefined && nsid !== command.nsid) return false;
  switch (kind) {
    case "refusal":
      return false;
    case "read-only":
      return ioDescriptorOf(request)?.changesBlocks ?? false;
    case "corrupt-data":
      // To corrupt both a write and the read that follows would put the data right again.
      return opcode ? command.direction !== DataDirection.none : command.opcode === IoOpcode.read;
    default:
      return !fault.isOn;
  }
}

function overlapOf({ kind, lba }: FaultRule, request: Request): BlockRange | undefined {
  for (const range of rangesOf(request)) {
    if (!lba || (range.source && kind === "read-only")) continue;
    const slba = Math.max(range.slba, lba.first);
    const blocks = Math.min(range.slba + range.blocks, lba.last + 1) - slba;
    if (blocks > 0) return { slba, blocks };
  }
  return undefined;
}

/** Returns whether the command goes on now. `blocks` are those of it that the fault names. */
function strike(fault: Fault, request: Request, blocks: BlockRange | undefined): boolean {
  const { controller, queue } = request;
  const { faults } = controller.target;
  const { rule } = fault;
  switch (rule.kind) {
    case "status":
      if (doomsOperation(rule, request)) return true;
      request.fail(statusFor(rule, controller.features), undefined, blocks?.slba);
      return false;
    case "delay":
    case "stall":
      queue.hold(request, (resume) => faults.hold(fault, resume));
      return false;
    case "lost-completion":
      request.transport = withoutCompletion(request.transport);
      return true;
    case "corrupt-data":
      corrupt(request, blocks);
      return true;
    case "bad-digest":
      if (request.transport.spoilDigest?.()) return true;
      // What becomes of a command whose data the controller finds damaged.
      request.fail(Status.transientTransportError);
      return false;
    case "reset":
    case "fatal":
      faults.strike(fault, controller);
      request.fail(Status.internalError);
      return false;
    case "power-loss":
      faults.turnOn(fault);
      request.drop();
      return false;
    case "read-only":
      if (!fault.mayFire) faults.turnOff(fault);
      else if (!fault.isOn && !rule.lba && !rule.opcode && rule.chance === undefined) {
        faults.turnOn(fault);
      }
      request.refuse(Status.writeToReadOnlyRange);
      return false;
    default:
      faults.turnOn(fault);
      return applyFaults(request);
  }
}

/**
 * Inverts the first byte of each block, or of data that is not blocks. Protected blocks are damaged
 * beneath the controller's checks, as a bad medium would, so that those checks can find it.
 */
function corrupt(request: Request, named: BlockRange | undefined): void {
  const { command, controller, transport } = request;
  const namespace = controller.namespaces.get(command.nsid);
  if (ioDescriptorOf(request)?.range !== "single" || !namespace) {
    request.transport = withCorruptData(transport, [0]);
    return;
  }
  const slba = firstBlockOf(request);
  const range = named ?? { slba, blocks: command.blockCount };
  if (namespace.format.protection !== 0) {
    request.corruptedBlocks = [...(request.corruptedBlocks ?? []), range];
    return;
  }
  const offsetOf = (i: number): number => (range.slba - slba + i) * namespace.extendedBytes;
  const offsets = Array.from({ length: range.blocks }, (_, i) => offsetOf(i));
  request.transport = withCorruptData(transport, offsets);
}
