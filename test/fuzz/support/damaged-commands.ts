import {
  AdminOpcode,
  Command,
  DataDirection,
  IoOpcode,
  isAuthentication,
  LogId,
} from "@nvmeof/nvme";
import { viewOf } from "@nvmeof/wire";

const LOG_NAMES = { [LogId.discovery]: "discovery log", [LogId.ana]: "ANA log" };

/** A buffer may be far larger than the structure in it, and damage to its padding does nothing. */
const usedPartOf = (data) => data.subarray(0, data.findLastIndex(Boolean) + 16);

/** What a command's data is, if the other side parses it. */
function structureOf(command, qid, data) {
  if (!data) return undefined;
  if (isAuthentication(command)) return "authentication";
  if (command.direction === DataDirection.toController) {
    return data.length <= 1024 || qid === 0 ? "command data" : undefined;
  }
  if (qid !== 0)
    return command.opcode === IoOpcode.zoneManagementReceive ? "zone report" : undefined;
  if (command.opcode === AdminOpcode.identify) return "identify data";
  return command.opcode === AdminOpcode.getLogPage ? LOG_NAMES[command.cdw10 & 0xff] : undefined;
}

/**
 * A transport whose commands, completions and structures pass through `World.damage` above it.
 * They keep their CIDs and sizes, so they reach the other side's parsers in sound capsules.
 */
export function withDamagedCommands(transport, damage) {
  const inPlaceOf = (site, bytes) => {
    const [other = bytes] = damage(site, bytes);
    return other === bytes ? bytes : Buffer.concat([other], bytes.length);
  };
  const openQueue = (settings, events) => {
    const awaited = new Map();
    const onCompletion = events.onCompletion.bind(events);
    events.onCompletion = (completion) => {
      const { site, data } = awaited.get(completion.cid) ?? {};
      awaited.delete(completion.cid);
      data?.set(inPlaceOf(site, usedPartOf(data)));
      const fields = Buffer.from(Uint32Array.of(completion.dw0, completion.status).buffer);
      const other = inPlaceOf("target completions", fields);
      const [dw0, status] = [other.readUInt32LE(0), other.readUInt16LE(4) & 0x7fff];
      onCompletion({ ...completion, dw0, status });
    };
    const queue = transport.openQueue(settings, events);
    const submit = queue.submit.bind(queue);
    queue.submit = (command, data) => {
      const bytes = new Uint8Array(64);
      command.encode(viewOf(bytes), 0);
      const other = Command.decode(viewOf(inPlaceOf("host commands", bytes)), 0);
      other.cid = command.cid;
      const structure = structureOf(command, settings.qid, data);
      const isOutbound = command.direction === DataDirection.toController;
      if (structure && !isOutbound) awaited.set(command.cid, { site: `target ${structure}`, data });
      submit(other, structure && isOutbound ? inPlaceOf(`host ${structure}`, data) : data);
    };
    return queue;
  };
  return Object.create(transport, { openQueue: { value: openQueue } });
}
