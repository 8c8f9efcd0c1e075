import {
  anaLog,
  bitsOf,
  effectsLog,
  type EffectsPage,
  errorLog,
  getLog,
  type Inspector,
  type Page,
  smartLog,
} from "@nvmeof/host-runtime/inspection";
import { CommandError } from "@nvmeof/initiator";
import { ALL_NAMESPACES, CommandSet, PAGE_BYTES } from "@nvmeof/nvme";
import {
  criticalWarningJson,
  formatAnaLog,
  formatEffectsLog,
  formatErrorLog,
  formatSmartLog,
  hex,
  hexDump,
} from "@nvmeof/report/nvme";
import { type Task, toHex, UsageError } from "@nvmeof/wire";
import { HUMAN_READABLE, optional, RAW_BINARY, toggle, UUID_INDEX, whole } from "./flags.js";
import { shownPage, verb } from "./verb.js";

const ANY_NAMESPACE = whole("n", 32, "the namespace (default: all)", ALL_NAMESPACES);

/** The zoned set's log, if the controller has one, and then the NVM set's. */
function* allEffectsLogs(inspector: Inspector): Task<Page<EffectsPage>[]> {
  const pages = [yield* effectsLog(inspector, CommandSet.nvm)];
  try {
    if (inspector.hasCommandSets) pages.unshift(yield* effectsLog(inspector, CommandSet.zoned));
  } catch (error) {
    if (!(error instanceof CommandError)) throw error;
  }
  return pages;
}

export const LOG_VERBS = {
  "smart-log": verb({
    summary: "read the SMART / Health Information log",
    flags: { namespaceId: ANY_NAMESPACE, rawBinary: RAW_BINARY, humanReadable: HUMAN_READABLE },
    *run({ namespaceId: nsid, humanReadable }, { inspector, device, isVerbose }) {
      const { bytes, data } = yield* smartLog(inspector, nsid);
      const isHuman = humanReadable || isVerbose;
      const bits = isHuman && { critical_warning: criticalWarningJson(data.critical_warning) };
      return {
        bytes,
        json: { ...data, ...bits },
        text: () => formatSmartLog(bytes, device, nsid, isHuman),
      };
    },
  }),
  "error-log": verb({
    summary: "read the Error Information log",
    flags: {
      logEntries: whole("e", 32, "the most entries (default: 64)", 64),
      rawBinary: RAW_BINARY,
    },
    *run({ logEntries }, { inspector, device }) {
      const page = yield* errorLog(inspector, logEntries);
      return shownPage(page, () => formatErrorLog(page.bytes, device));
    },
  }),
  "ana-log": verb({
    summary: "read the Asymmetric Namespace Access log",
    flags: { groups: toggle("g", "leave the NSIDs out") },
    *run({ groups }, { inspector, device }) {
      const { bytes, data } = yield* anaLog(inspector, { groups });
      const json = { "Asymmetric Namespace Access Log for NVMe device": device, ...data };
      return { bytes, json, text: () => formatAnaLog(data, device) };
    },
  }),
  "effects-log": verb({
    summary: "read the Commands Supported and Effects log",
    flags: {
      humanReadable: HUMAN_READABLE,
      rawBinary: RAW_BINARY,
      csi: optional("c", 8, "the I/O command set (default: NVM, and zoned if it is there)"),
    },
    *run({ csi, humanReadable }, { inspector, isVerbose }) {
      const pages =
        csi === undefined ? yield* allEffectsLogs(inspector) : [yield* effectsLog(inspector, csi)];
      // nvme-cli puts a dword with the command set before each log.
      const parts = pages.flatMap(({ data, bytes }) => [
        Uint8Array.of(data.command_set_identifier, 0, 0, 0),
        bytes,
      ]);
      return {
        bytes: Buffer.concat(parts),
        json: pages.map(({ data }) => data),
        text: () =>
          pages.map((page) => formatEffectsLog(page, humanReadable || isVerbose)).join(""),
      };
    },
  }),
  "get-log": verb({
    summary: "read any log, as bytes",
    flags: {
      namespaceId: ANY_NAMESPACE,
      logId: optional("i", 8, "the log"),
      logLen: optional("l", 32, "the bytes to read"),
      aen: whole("a", 32, "read 4096 bytes of the log that this event's result names"),
      lpo: whole("L", 53, "the offset at which to start"),
      lsp: whole("s", 7, "the Log Specific Parameter"),
      lsi: whole("S", 16, "the Log Specific Identifier"),
      rae: toggle("r", "do not clear the event that points at the log"),
      uuidIndex: UUID_INDEX,
      rawBinary: RAW_BINARY,
      csi: whole("y", 8, "the I/O command set"),
      ot: toggle("O", "the offset counts entries, and not bytes"),
      xferLen: whole("x", 32, "the most bytes in one command (default: 4096)", PAGE_BYTES),
    },
    *run(flags, { inspector, device }) {
      const { namespaceId: nsid, aen, lpo, lsp, lsi, rae, uuidIndex, csi, ot, xferLen } = flags;
      const { logId, logLen } = aen ? { logId: bitsOf(aen, 23, 16), logLen: PAGE_BYTES } : flags;
      if (logId === undefined || logLen === undefined) {
        throw new UsageError("give --log-id and --log-len, such as -i 2 -l 512");
      }
      const request = { logId, logLen, nsid, lpo, lsp, lsi, rae, uuidIndex, csi, ot, xferLen };
      const bytes = yield* getLog(inspector, request);
      return {
        bytes,
        json: { log_id: logId, nsid, data: toHex(bytes) },
        text: () => `Device:${device} log-id:${logId} namespace-id:${hex(nsid)}\n${hexDump(bytes)}`,
      };
    },
  }),
};
