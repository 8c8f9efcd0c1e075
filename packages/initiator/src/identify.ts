import {
  AdminOpcode,
  Cns,
  Command,
  currentLbaFormat,
  decodeNamespaceList,
  IDENTIFY_BYTES,
  IdentifyController,
  IdentifyNamespace,
  NSIDS_PER_LIST,
} from "@nvmeof/nvme";
import { inParallel, type Task, toHex } from "@nvmeof/wire";
import { CommandError } from "./command-error.js";
import type { QueuePair } from "./queue-pair.js";

/** A controller that lists more than this is not believed. */
const MAX_NAMESPACES = 65_536;

export interface NamespaceInfo {
  readonly nsid: number;
  readonly blockBytes: number;
  readonly sizeBytes: number;
  /** Metadata for each block, which this host cannot transfer. */
  readonly metadataBytes: number;
  /** All its identifiers, as text to compare. */
  readonly identity: string;
  readonly identify: IdentifyNamespace;
}

function* identify(admin: QueuePair, cns: number, nsid = 0): Task<Uint8Array> {
  const data = new Uint8Array(IDENTIFY_BYTES);
  yield* admin.execute(Command.of({ opcode: AdminOpcode.identify, nsid, cdw10: cns }), data);
  return data;
}

export function* identifyController(admin: QueuePair): Task<IdentifyController> {
  return IdentifyController.decode(yield* identify(admin, Cns.controller));
}

export function* scanNamespaces(admin: QueuePair): Task<NamespaceInfo[]> {
  const nsids: number[] = [];
  let page: number[];
  do {
    page = decodeNamespaceList(yield* identify(admin, Cns.activeNamespaces, nsids.at(-1)));
    nsids.push(...page);
  } while (page.length === NSIDS_PER_LIST && nsids.length < MAX_NAMESPACES);

  const namespaces: NamespaceInfo[] = [];
  yield* inParallel(nsids.length, 8, function* (index) {
    namespaces[index] = yield* identifyNamespace(admin, nsids[index]!);
  });
  // One that was removed after it was listed reads as zeroes.
  return namespaces.filter(({ sizeBytes }) => sizeBytes > 0);
}

function* identifyNamespace(admin: QueuePair, nsid: number): Task<NamespaceInfo> {
  const data = IdentifyNamespace.decode(yield* identify(admin, Cns.namespace, nsid));
  const { ds, ms } = currentLbaFormat(data);
  const identifiers = [data.nguid, data.eui64, yield* readDescriptors(admin, nsid)];
  return {
    nsid,
    blockBytes: 2 ** ds,
    sizeBytes: Number(data.nsze) * 2 ** ds,
    metadataBytes: ms,
    identity: identifiers.map(toHex).join("/"),
    identify: data,
  };
}

/** The start of the descriptor list, which has room for one of each kind. */
function* readDescriptors(admin: QueuePair, nsid: number): Task<Uint8Array> {
  try {
    return (yield* identify(admin, Cns.namespaceDescriptors, nsid)).subarray(0, 64);
  } catch (error) {
    // Controllers older than NVMe 1.3 have no such list.
    if (error instanceof CommandError) return new Uint8Array(0);
    throw error;
  }
}
