import {
  DISCOVERY_NQN,
  DiscoveryEntry,
  DiscoveryHeader,
  type HostTransport,
  LogId,
} from "@nvmeof/nvme";
import { type Decoded, NvmeofError, type Task } from "@nvmeof/wire";
import { readLog } from "./admin-commands.js";
import { Association } from "./association.js";
import type { QueuePair } from "./queue-pair.js";
import type { HostSettings } from "./settings.js";

const MAX_ATTEMPTS = 10;
const MAX_RECORDS = 65_536;
/** Every discovery controller can move this much at once. */
const PART_BYTES = 4096;

export interface DiscoveryLog {
  readonly genctr: bigint;
  readonly entries: readonly DiscoveryEntry[];
  /** The header and the entries, as they came. */
  readonly bytes: Uint8Array;
}

/** Connects to a discovery controller, reads its log, and leaves. */
export function* discover(transport: HostTransport, settings: HostSettings): Task<DiscoveryLog> {
  const association = new Association(transport, { ...settings, subnqn: DISCOVERY_NQN });
  const reason = new NvmeofError("closed", "discovery has ended");
  try {
    yield* association.enable();
    const log = yield* readEntries(association.admin, transport.name);
    yield* association.shutDown(reason);
    return log;
  } finally {
    association.end(reason);
  }
}

/** The log is read in parts, so it counts only if its generation is the same afterwards. */
export function* readEntries(admin: QueuePair, name: string): Task<DiscoveryLog> {
  const head = new Uint8Array(DiscoveryHeader.size);
  let header = yield* readHeader(admin, head);
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const { genctr, numrec } = header;
    if (numrec > MAX_RECORDS) {
      throw new NvmeofError("protocol", `${name} claims ${numrec.toString()} discovery records`);
    }
    const bytes = new Uint8Array(Number(numrec) * DiscoveryEntry.size);
    for (let at = 0; at < bytes.length; at += PART_BYTES) {
      const part = bytes.subarray(at, at + PART_BYTES);
      yield* readLog(admin, LogId.discovery, part, DiscoveryHeader.size + at);
    }
    header = yield* readHeader(admin, head);
    if (header.genctr !== genctr) continue;
    const decode = (_: unknown, i: number): DiscoveryEntry =>
      trim(DiscoveryEntry.decode(bytes, i * DiscoveryEntry.size));
    const entries = Array.from({ length: Number(numrec) }, decode);
    return { genctr, entries, bytes: Buffer.concat([head, bytes]) };
  }
  const message = `the discovery log of ${name} changed during each of ${MAX_ATTEMPTS} readings`;
  throw new NvmeofError("discovery-unstable", message);
}

function* readHeader(admin: QueuePair, bytes: Uint8Array): Task<Decoded<typeof DiscoveryHeader>> {
  yield* readLog(admin, LogId.discovery, bytes);
  return DiscoveryHeader.decode(bytes);
}

/** Some targets pad with spaces, some with NULs, and some with both. */
function trim(entry: DiscoveryEntry): DiscoveryEntry {
  const { traddr, trsvcid, subnqn } = entry;
  return { ...entry, traddr: traddr.trim(), trsvcid: trsvcid.trim(), subnqn: subnqn.trim() };
}
