import {
  AdminOpcode,
  ALL_NAMESPACES,
  Cmic,
  CommandEffect,
  CriticalWarning,
  ErrorLogEntry,
  FirmwareSlotLog,
  HealthLog,
  IoOpcode,
  LOG_SUPPORTED,
  LogId,
  Lpa,
  NVM_COMMANDS,
  Oacs,
  Oncs,
  PAGE_BYTES,
  Status,
  STATUS_MORE,
  statusCode,
} from "@nvmeof/nvme";
import { type Task, viewOf, wordsFor } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { sameBytes, showField, withFields } from "../fields.js";
import { RESERVED_OPCODE } from "../guard.js";
import { isAtLeast } from "../namespaces.js";
import type { ProbeController } from "../probe-controller.js";
import { type Reply, succeeded } from "../probe-queue.js";

const RESERVED_LOG = 0x6f;
/** The size of each log that can be read with no effect on anyone. */
const LOG_BYTES = new Map<number, number>([
  [LogId.supportedLogs, 1024],
  [LogId.error, ErrorLogEntry.size],
  [LogId.health, HealthLog.size],
  [LogId.firmwareSlot, FirmwareSlotLog.size],
  [LogId.commandEffects, PAGE_BYTES],
  [LogId.selfTest, 564],
  [LogId.featureEffects, 1024],
  [LogId.managementEffects, PAGE_BYTES],
  [LogId.sanitize, 512],
]);
const MANDATORY_LOGS = [LogId.error, LogId.health, LogId.firmwareSlot];
/** In the Commands Supported and Effects log, the I/O commands follow the 256 admin commands. */
const IO_EFFECTS_AT = 256 * 4;
const REVISION_BYTES = 8;

/** The log of the whole controller, and not of one namespace. Gives the completion, whatever the status. */
function readLog(
  controller: ProbeController,
  logId: number,
  bytes = LOG_BYTES.get(logId)!,
  offset = 0,
): Task<Reply> {
  return controller.getLog(logId, bytes, { nsid: ALL_NAMESPACES, offset });
}

/** The commands that are mandatory or that Identify Controller claims, each with its place in the effects log. */
function claimedCommands({
  identity: { oacs, oncs },
}: ProbeController): { name: string; at: number }[] {
  const { identify, getLogPage, getFeatures, setFeatures, asyncEventRequest } = AdminOpcode;
  const admin = [
    ...[identify, getLogPage, getFeatures, setFeatures, asyncEventRequest],
    ...(oacs & Oacs.formatNvm ? [AdminOpcode.formatNvm] : []),
    ...(oacs & Oacs.namespaceManagement ? [AdminOpcode.namespaceManagement] : []),
    ...(oacs & Oacs.selfTest ? [AdminOpcode.deviceSelfTest] : []),
  ];
  const io = Object.values(NVM_COMMANDS).filter(({ oncsBit }) => (oncs & oncsBit) === oncsBit);
  return [
    ...admin.map((opcode) => ({ name: wordsFor(AdminOpcode, opcode)!, at: opcode * 4 })),
    ...io.map(({ opcode }) => ({
      name: wordsFor(IoOpcode, opcode)!,
      at: IO_EFFECTS_AT + opcode * 4,
    })),
  ];
}

export const logs: Family = {
  name: "logs",
  title: "Log pages",
  checks: [
    {
      id: "logs.mandatory",
      title: "The mandatory logs can be read",
      rule: 'An I/O controller has the Error Information, SMART / Health Information and Firmware Slot Information logs (Base, "Log Page Support Requirements").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        for (const logId of MANDATORY_LOGS) {
          probe.expectStatus(yield* readLog(controller, logId), Status.success);
        }
      },
    },
    {
      id: "logs.unknown",
      title: "An unknown log is refused",
      rule: 'A reserved log identifier gets Invalid Log Page, or Invalid Field in Command as older revisions have it (Base, "Get Log Page command").',
      severity: "fail",
      *run(probe) {
        const reply = yield* readLog(yield* probe.controller(), RESERVED_LOG, 512);
        probe.expectRefusal(reply, Status.invalidLogPage, Status.invalidField);
      },
    },
    {
      id: "logs.first-part",
      title: "The start of a log can be read alone",
      rule: 'A host may ask for fewer dwords than a log has, and gets its first ones (Base, "Get Log Page command").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        // The health log changes from one read to the next, so only its status counts.
        probe.expectStatus(yield* readLog(controller, LogId.health, 64), Status.success);
        const whole = succeeded(yield* readLog(controller, LogId.firmwareSlot)).data;
        const part = succeeded(yield* readLog(controller, LogId.firmwareSlot, 16));
        probe.expect(...sameBytes(part, "the log's start", whole.subarray(0, 16), part.data));
      },
    },
    {
      id: "logs.offset",
      title: "A log can be read from an offset",
      rule: 'A controller that claims extended data for Get Log Page starts at the offset that it is given (Base, "Get Log Page command").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        const { lpa } = controller.identity;
        if (!(lpa & Lpa.extendedData)) probe.skip("the controller takes no offset");
        const logId = lpa & Lpa.commandEffects ? LogId.commandEffects : LogId.firmwareSlot;
        const rest = succeeded(yield* readLog(controller, logId)).data.subarray(8);
        const part = succeeded(yield* readLog(controller, logId, rest.length, 8));
        probe.expect(...sameBytes(part, "the log from its byte 8", rest, part.data));
      },
    },
    {
      id: "logs.offset-past-end",
      title: "An offset past a log's end is refused",
      rule: 'An offset that is greater than the size of the log gets Invalid Field in Command (Base, "Get Log Page command").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        if (!(controller.identity.lpa & Lpa.extendedData)) {
          probe.skip("the controller takes no offset");
        }
        const { size } = FirmwareSlotLog;
        const reply = yield* readLog(controller, LogId.firmwareSlot, size, 2 * size);
        probe.expectStatus(reply, Status.invalidField);
      },
    },
    {
      id: "logs.health",
      title: "The health log makes sense",
      rule: 'It has a temperature, and spare capacity that agrees with its warning. A log of zeroes shows as -273 °C with no spare left, which alarms monitoring (Base, "SMART / Health Information").',
      severity: "warn",
      *run(probe) {
        const reply = succeeded(yield* readLog(yield* probe.controller(), LogId.health));
        const health = HealthLog.decode(reply.data);
        const { temperature, availableSpare: spare, availableSpareThreshold: threshold } = health;
        const warning = health.criticalWarning;
        probe.expect(
          temperature > 200 && temperature < 450,
          withFields(reply, "a temperature in kelvins that a device could have", { temperature }),
        );
        const isWarned = (warning & CriticalWarning.spare) !== 0;
        const expected = "percentages, and the warning if the spare is below its threshold";
        probe.expect(
          spare <= 100 && threshold <= 100 && (isWarned || spare >= threshold),
          withFields(reply, expected, { spare, threshold, warning }),
        );
      },
    },
    {
      id: "logs.firmware",
      title: "The firmware log names the running revision",
      rule: 'The active slot is one that exists, and holds the revision that Identify Controller gives (Base, "Firmware Slot Information").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        const { fr, frmw } = controller.identity;
        const reply = succeeded(yield* readLog(controller, LogId.firmwareSlot));
        const slot = FirmwareSlotLog.decode(reply.data).afi & 7;
        const slots = (frmw >> 1) & 7;
        const expected = `an active slot from 1 to ${slots}`;
        probe.expect(slot >= 1 && slot <= slots, withFields(reply, expected, { slot }));
        // Each slot's revision follows the last, so this brings the active one to slot 1's place.
        const moved = Buffer.concat([reply.data.subarray((slot - 1) * REVISION_BYTES)], 512);
        const revision = FirmwareSlotLog.decode(moved).frs1;
        const evidence = withFields(reply, showField("fr", fr), { revision });
        probe.expect(revision.trimEnd() === fr.trimEnd(), evidence);
      },
    },
    {
      id: "logs.errors",
      title: "The error log has what a completion promised",
      rule: 'A command that fails with the More bit set has an entry with its queue, identifier and status, and the newest entry is first (Base, "Error Information").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        // They are outstanding together, so their command identifiers differ.
        const unknown = controller.admin.start({ opcode: RESERVED_OPCODE });
        const failures = [yield* readLog(controller, RESERVED_LOG, 512), yield* unknown.reply()];
        const length = Math.min(controller.identity.elpe + 1, PAGE_BYTES / ErrorLogEntry.size);
        const log = yield* readLog(controller, LogId.error, length * ErrorLogEntry.size);
        const { sent, data } = succeeded(log);
        const entries = Array.from({ length }, (_, i) =>
          ErrorLogEntry.decode(data, i * ErrorLogEntry.size),
        ).filter(({ errorCount }) => errorCount > 0);
        // A log of one entry may have kept either.
        const promised = length < 2 ? [] : failures.filter(({ status }) => status & STATUS_MORE);
        if (promised.length + entries.length === 0) probe.skip("the controller logged no error");
        const shown = entries.slice(0, 4).map(({ errorCount, sqid, cid, statusField }) => {
          return `error ${errorCount} of command ${cid} on queue ${sqid}, status ${hex(statusCode(statusField >> 1))}`;
        });
        const received = shown.join("; ") || "an empty log";
        for (const { cid, code, sent: cause } of promised) {
          const isLogged = entries.some(
            (each) =>
              each.sqid === 0 && each.cid === cid && statusCode(each.statusField >> 1) === code,
          );
          const expected = `an error of command ${cid} on queue 0, status ${hex(code)}`;
          probe.expect(isLogged, { sent: `${cause}, and then ${sent}`, expected, received });
        }
        const isNewestFirst = entries.every(
          ({ errorCount }, i) => i === 0 || errorCount < entries[i - 1]!.errorCount,
        );
        // Hosts find an entry by its count, so the order alone is no more than a warning.
        probe.prefer(isNewestFirst, { sent, expected: "error counts that fall", received });
      },
    },
    {
      id: "logs.effects",
      title: "The effects log agrees with Identify",
      rule: 'It lists every command that Identify Controller claims, and marks those that change blocks. Linux goes by it in deciding who may send a command (Base, "Commands Supported and Effects").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const { lpa, oncs } = controller.identity;
        if (!(lpa & Lpa.commandEffects)) probe.skip("the controller has no effects log");
        const reply = succeeded(yield* readLog(controller, LogId.commandEffects));
        const entryAt = (at: number): number => viewOf(reply.data).getUint32(at, true);
        for (const { name, at } of claimedCommands(controller)) {
          const entry = entryAt(at);
          const evidence = withFields(reply, `${name} as supported`, { entry });
          probe.expect((entry & CommandEffect.supported) !== 0, evidence);
        }
        const writers = Object.values(NVM_COMMANDS).filter(
          ({ changesBlocks, oncsBit }) => changesBlocks && (oncs & oncsBit) === oncsBit,
        );
        for (const { opcode } of writers) {
          const entry = entryAt(IO_EFFECTS_AT + opcode * 4);
          const expected = `${wordsFor(IoOpcode, opcode)} as a command that changes blocks`;
          const isMarked = (entry & CommandEffect.changesBlocks) !== 0;
          probe.prefer(isMarked, withFields(reply, expected, { entry }));
        }
      },
    },
    {
      id: "logs.supported",
      title: "The list of logs is true",
      rule: 'From revision 2.0, a log lists the logs that the controller has. It has those that Identify Controller implies, and each can be read (Base, "Supported Log Pages").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        if (!isAtLeast(controller, 2, 0)) probe.skip("the list came with revision 2.0");
        const { lpa, cmic, oncs } = controller.identity;
        const list = succeeded(yield* readLog(controller, LogId.supportedLogs));
        const entryOf = (logId: number): number => viewOf(list.data).getUint32(logId * 4, true);
        const implied = [
          ...MANDATORY_LOGS,
          ...(lpa & Lpa.commandEffects ? [LogId.commandEffects] : []),
          ...(cmic & Cmic.reportsAna ? [LogId.ana] : []),
          ...(oncs & Oncs.reservations ? [LogId.reservationNotification] : []),
        ];
        for (const logId of implied) {
          const entry = entryOf(logId);
          const evidence = withFields(list, `log ${hex(logId)} as supported`, { entry });
          probe.expect((entry & LOG_SUPPORTED) !== 0, evidence);
        }
        for (const logId of LOG_BYTES.keys()) {
          if (!(entryOf(logId) & LOG_SUPPORTED)) continue;
          probe.expectStatus(yield* readLog(controller, logId), Status.success);
        }
      },
    },
  ],
};
