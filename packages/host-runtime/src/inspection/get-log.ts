import { checkKeys, checkWhole } from "@nvmeof/config";
import {
  AdminOpcode,
  ALL_NAMESPACES,
  highDword,
  lowDword,
  OFFSET_IS_INDEX,
  RETAIN_ASYNC_EVENT,
} from "@nvmeof/nvme";
import { type Task, UsageError } from "@nvmeof/wire";
import { MAX_DATA_BYTES, type RawSender } from "../raw-command.js";

/** Named as the flags of `nvme get-log` are. */
export interface LogRequest {
  readonly logId: number;
  /** Bytes to read, in whole dwords. */
  readonly logLen: number;
  /** All namespaces unless given. */
  readonly nsid?: number;
  /** Log Page Offset: where to start, in bytes, or with `ot` in entries. */
  readonly lpo?: number;
  readonly ot?: boolean;
  /** The Log Specific Parameter and Identifier, to which each log gives its own meaning. */
  readonly lsp?: number;
  readonly lsi?: number;
  /** Retain Asynchronous Event: reading does not clear the event that points at the log. */
  readonly rae?: boolean;
  readonly csi?: number;
  readonly uuidIndex?: number;
  /** The most bytes to ask for in one command. As many as the controller allows, unless given. */
  readonly xferLen?: number;
}

const NUMBERS = ["logId", "logLen", "nsid", "lpo", "lsp", "lsi", "csi", "uuidIndex", "xferLen"];

function checkDwords(name: string, bytes: number): number {
  if (checkWhole(name, bytes, 4, MAX_DATA_BYTES) % 4 === 0) return bytes;
  throw new UsageError(`${name} must be a multiple of 4, not ${bytes}`);
}

/** Reads any log, in as many commands as it takes. */
export function* getLog(sender: RawSender, request: LogRequest): Task<Uint8Array> {
  checkKeys("option", request, [...NUMBERS, "ot", "rae"]);
  const { nsid = ALL_NAMESPACES, ot, rae, xferLen = sender.maxTransferBytes } = request;
  const upTo = (most: number, name: keyof LogRequest): number =>
    checkWhole(name, (request[name] as number | undefined) ?? 0, 0, most);
  const cdw10 = checkWhole("logId", request.logId, 0, 0xff) + upTo(0x7f, "lsp") * 0x100;
  const cdw11 = upTo(0xffff, "lsi") * 0x10000;
  const cdw14 = upTo(0x7f, "uuidIndex") + (ot ? OFFSET_IS_INDEX : 0) + upTo(0xff, "csi") * 2 ** 24;
  const start = upTo(Number.MAX_SAFE_INTEGER, "lpo");
  const bytes = new Uint8Array(checkDwords("the log's length", request.logLen));
  // An offset in entries cannot be moved on by bytes.
  const partBytes = ot
    ? bytes.length
    : Math.min(checkDwords("xferLen", xferLen), sender.maxTransferBytes);
  for (let at = 0; at < bytes.length; at += partBytes) {
    const data = bytes.subarray(at, at + partBytes);
    const numd = data.length / 4 - 1;
    // The event is cleared only by the last part, so the log stays as it is until then.
    const retain = rae || at + partBytes < bytes.length ? RETAIN_ASYNC_EVENT : 0;
    yield* sender.admin({
      ...{ opcode: AdminOpcode.getLogPage, nsid, cdw14, data },
      cdw10: cdw10 + retain + (numd & 0xffff) * 0x10000,
      cdw11: cdw11 + (numd >>> 16),
      cdw12: lowDword(start + at),
      cdw13: highDword(start + at),
    });
  }
  return bytes;
}
