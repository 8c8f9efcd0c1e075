import type { DiscoveryLog } from "@nvmeof/initiator";
import {
  AddressFamily,
  type DiscoveryEntry,
  EntryFlag,
  SubsystemType,
  TransportRequirement,
  TransportType,
} from "@nvmeof/nvme";
import { viewOf } from "@nvmeof/wire";

/** A discovery log entry, with nvme-cli's keys and its words for each code. */
export interface DiscoveryRecord {
  readonly trtype: string;
  readonly adrfam: string;
  readonly subtype: string;
  readonly treq: string;
  readonly portid: number;
  readonly trsvcid: string;
  readonly subnqn: string;
  readonly traddr: string;
  readonly eflags: string;
  readonly sectype?: string;
  readonly rdma_prtype?: string;
  readonly rdma_qptype?: string;
  readonly rdma_cms?: string;
  readonly rdma_pkey?: number;
}

/** One discovery log, as `nvme discover -o json` prints it. */
export interface DiscoveryRecords {
  /** The Generation Counter, which rises whenever the log changes. */
  readonly genctr: number;
  readonly records: readonly DiscoveryRecord[];
}

/** Where a referral leads, and the log that is there or the reason why it was not read. */
export type ReferralResult = { readonly url: string } & (
  DiscoveryRecords | { readonly error: { readonly code: string; readonly message: string } }
);

export interface DiscoveryResult extends DiscoveryRecords {
  /** With `followReferrals`, the services that referrals lead to, nearest first. */
  readonly referrals?: readonly ReferralResult[];
  /** With `raw`, the first log as it came. */
  readonly bytes?: Uint8Array;
}

type Words = Readonly<Record<number, string>>;

const TRANSPORTS: Words = {
  [TransportType.rdma]: "rdma",
  [TransportType.fc]: "fc",
  [TransportType.tcp]: "tcp",
  [TransportType.loop]: "loop",
};
const FAMILIES: Words = {
  0: "pci",
  [AddressFamily.ipv4]: "ipv4",
  [AddressFamily.ipv6]: "ipv6",
  [AddressFamily.infiniband]: "infiniband",
  [AddressFamily.fibreChannel]: "fibre-channel",
};
const SUBTYPES: Words = {
  [SubsystemType.referral]: "discovery subsystem referral",
  [SubsystemType.nvme]: "nvme subsystem",
  [SubsystemType.currentDiscovery]: "current discovery subsystem",
};
const SECURE_CHANNEL: Words = ["not specified", "required", "not required"];
const SECURITY_TYPES: Words = ["none", "tls", "tls13"];
const RDMA_PROVIDERS: Words = {
  1: "not specified",
  2: "infiniband",
  3: "roce",
  4: "roce-v2",
  5: "iwarp",
};
const RDMA_QP_TYPES: Words = { 1: "connected", 2: "datagram" };
const RDMA_CM_SERVICES: Words = { 1: "rdma-cm" };
/** By bit, in the order in which they are printed. */
const ENTRY_FLAGS = [
  [EntryFlag.persistentConnections, "explicit discovery connections"],
  [EntryFlag.duplicateInformation, "duplicate discovery information"],
  [EntryFlag.noCentralConnectivity, "no cdc connectivity"],
] as const;

const wordFor = (words: Words, code = 0): string => words[code] ?? "unrecognized";

export function recordsOf({ genctr, entries }: DiscoveryLog): DiscoveryRecords {
  return { genctr: Number(genctr), records: entries.map(recordOf) };
}

export function recordOf(entry: DiscoveryEntry): DiscoveryRecord {
  const { trtype, treq, portid, trsvcid, subnqn, traddr, eflags, tsas } = entry;
  const flags = ENTRY_FLAGS.filter(([bit]) => eflags & bit).map(([, words]) => words);
  return {
    trtype: wordFor(TRANSPORTS, trtype),
    adrfam: wordFor(FAMILIES, entry.adrfam),
    subtype: wordFor(SUBTYPES, entry.subtype),
    treq:
      wordFor(SECURE_CHANNEL, treq & TransportRequirement.secureChannelMask) +
      (treq & TransportRequirement.canDisableSqFlowControl
        ? ", sq flow control disable supported"
        : ""),
    portid,
    trsvcid,
    subnqn,
    traddr,
    eflags: flags.join(", ") || "none",
    ...(trtype === TransportType.tcp && { sectype: wordFor(SECURITY_TYPES, tsas[0]) }),
    ...(trtype === TransportType.rdma && {
      rdma_prtype: wordFor(RDMA_PROVIDERS, tsas[1]),
      rdma_qptype: wordFor(RDMA_QP_TYPES, tsas[0]),
      rdma_cms: wordFor(RDMA_CM_SERVICES, tsas[2]),
      rdma_pkey: viewOf(tsas).getUint16(8, true),
    }),
  };
}
