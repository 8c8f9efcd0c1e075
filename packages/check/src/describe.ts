/** Commands and statuses in words, for a result's detail. */

import { commandName } from "@nvmeof/initiator";
import {
  AdminOpcode,
  Cns,
  type Command,
  FeatureId,
  LogId,
  STATUS_DO_NOT_RETRY,
  statusCode,
  statusName,
} from "@nvmeof/nvme";
import { wordsFor } from "@nvmeof/wire";

const DWORDS = ["cdw10", "cdw11", "cdw12", "cdw13", "cdw14", "cdw15"] as const;
/** The admin commands whose dword 10 begins with what they are about. */
const TOPICS = new Map<number, Readonly<Record<string, number>>>([
  [AdminOpcode.identify, Cns],
  [AdminOpcode.getLogPage, LogId],
  [AdminOpcode.getFeatures, FeatureId],
  [AdminOpcode.setFeatures, FeatureId],
]);

export const hex = (value: number | bigint): string => `0x${value.toString(16)}`;

/** Such as `Get Log Page: discovery (cdw10 0xff0070) on the admin queue`. Dwords that are zero are left out. */
export function describeCommand(command: Command, qid: number): string {
  const { isFabrics } = command;
  const name = commandName(command, qid).replace(/\b[a-z]/g, (initial) => initial.toUpperCase());
  const fields = [...(isFabrics ? [] : (["flags", "nsid"] as const)), ...DWORDS]
    .filter((field) => command[field] !== 0)
    .map((field) => `${field} ${hex(command[field] >>> 0)}`);
  const queue = qid === 0 ? "the admin queue" : `queue ${qid}`;
  const topics = qid === 0 ? TOPICS.get(command.opcode) : undefined;
  const topic = topics && wordsFor(topics, command.cdw10 & 0xff);
  return `${name}${topic ? `: ${topic}` : ""}${fields.length > 0 ? ` (${fields.join(", ")})` : ""} on ${queue}`;
}

/** Such as `invalid-field (0x2, Do Not Retry)`. */
export function describeStatus(status: number, isFabricsCommand: boolean): string {
  if (status === 0) return "success";
  const flag = status & STATUS_DO_NOT_RETRY ? ", Do Not Retry" : "";
  return `${statusName(status, isFabricsCommand)} (${hex(statusCode(status))}${flag})`;
}
