/** Asymmetric Namespace Access: how well each group of namespaces is reached through a port. */

import { defineLayout, u16, u32, u64, u8, viewOf } from "@nvmeof/wire";

/** How a group's namespaces can be reached through one controller. */
export const AnaState = {
  /** I/O works, and this is a path that the host should prefer. */
  optimized: 0x1,
  /** I/O works, but may be slower than on another path. */
  nonOptimized: 0x2,
  /** I/O fails for now. */
  inaccessible: 0x3,
  /** I/O fails, and the host should not expect that to change. */
  persistentLoss: 0x4,
  /** The group is moving between states, so the host should retry shortly. */
  change: 0xf,
} as const;

/** Return Groups Only (RGO), in Get Log Page's dword 10: the ANA log is to leave the NSIDs out. */
export const ANA_GROUPS_ONLY = 1 << 8;

/** The start of the ANA log: its change count, and the number of group descriptors that follow. */
const AnaHeader = defineLayout(16, { chgcnt: u64(0), ngrps: u16(8) });
/** One group in the log. Its `nnsids` namespace IDs follow it, a dword each. */
const AnaDescriptor = defineLayout(32, {
  grpid: u32(0),
  nnsids: u32(4),
  chgcnt: u64(8),
  state: u8(16),
});

export interface AnaGroup {
  /** The ANA Group ID, which Identify Namespace reports for each of the group's namespaces. */
  readonly grpid: number;
  /** The Change Count, which rises whenever this group's descriptor changes. */
  readonly chgcnt: bigint;
  readonly state: number;
  readonly nsids: readonly number[];
}

/** Groups and NSIDs are in rising order. */
export interface AnaLog {
  readonly chgcnt: bigint;
  readonly groups: readonly AnaGroup[];
}

/** The size of a log with so many groups and NSIDs. Identify Controller gives the most of each. */
export function anaLogBytes(groups: number, nsids: number): number {
  return AnaHeader.size + groups * AnaDescriptor.size + nsids * 4;
}

export function encodeAnaLog({ chgcnt, groups }: AnaLog): Uint8Array {
  const descriptors = groups.map(({ nsids, ...group }) => {
    const bytes = new Uint8Array(AnaDescriptor.size + nsids.length * 4);
    bytes.set(AnaDescriptor.encode({ ...group, nnsids: nsids.length }));
    const view = viewOf(bytes);
    nsids.forEach((nsid, i) => view.setUint32(AnaDescriptor.size + i * 4, nsid, true));
    return bytes;
  });
  return Buffer.concat([AnaHeader.encode({ chgcnt, ngrps: groups.length }), ...descriptors]);
}

/** Undefined if the log claims more than `bytes` hold. */
export function decodeAnaLog(bytes: Uint8Array): AnaLog | undefined {
  if (bytes.length < AnaHeader.size) return undefined;
  const { chgcnt, ngrps } = AnaHeader.decode(bytes);
  const view = viewOf(bytes);
  const groups: AnaGroup[] = [];
  for (let at = AnaHeader.size; groups.length < ngrps;) {
    const list = at + AnaDescriptor.size;
    if (list > bytes.length) return undefined;
    const { nnsids, state, ...group } = AnaDescriptor.decode(bytes, at);
    at = list + nnsids * 4;
    if (at > bytes.length) return undefined;
    const nsids = Array.from({ length: nnsids }, (_, i) => view.getUint32(list + i * 4, true));
    groups.push({ ...group, state: state & 0xf, nsids });
  }
  return { chgcnt, groups };
}
