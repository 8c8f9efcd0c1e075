import { type Decoded, defineLayout, octets, text, u16, u64, u8 } from "@nvmeof/wire";

export const TransportType = { rdma: 1, fc: 2, tcp: 3, loop: 254 } as const;
export const AddressFamily = { ipv4: 1, ipv6: 2, infiniband: 3, fibreChannel: 4 } as const;
/**
 * What an entry leads to: another discovery service, a subsystem with namespaces, or this service.
 */
export const SubsystemType = { referral: 1, nvme: 2, currentDiscovery: 3 } as const;

/** Bits of an entry's Transport Requirements (TREQ). */
export const TransportRequirement = {
  secureChannelMask: 0x3,
  secureChannelRequired: 0x1,
  secureChannelNotRequired: 0x2,
  canDisableSqFlowControl: 0x4,
} as const;

/** Bits of an entry's Entry Flags (EFLAGS). */
export const EntryFlag = {
  /** DUPRETINFO: each entry for this service that has the flag leads to the same log. */
  duplicateInformation: 0x1,
  /** EPCSD: the service takes Keep Alive and event requests, so a host may stay connected to it. */
  persistentConnections: 0x2,
  /** NCC: a centralized discovery controller has lost touch with the one that gave it the entry. */
  noCentralConnectivity: 0x4,
} as const;

/** Security Type (SECTYPE), the first byte of the TSAS of an entry for TCP. */
export const SecurityType = { none: 0, tls12: 1, tls13: 2 } as const;

/** The start of the discovery log. Its entries follow. */
export const DiscoveryHeader = defineLayout(1024, {
  /** Generation Counter: it rises with each change, so a host can tell that a read was torn. */
  genctr: u64(0),
  /** Number of Records: how many entries the log has. */
  numrec: u64(8),
  /** Record Format, of which only 0 is defined. */
  recfmt: u16(16),
});

/** One way to reach one subsystem. */
export const DiscoveryEntry = defineLayout(1024, {
  /** A `TransportType`. */
  trtype: u8(0),
  /** The `AddressFamily` of `traddr`. */
  adrfam: u8(1),
  /** A `SubsystemType`. */
  subtype: u8(2),
  /** Bits of `TransportRequirement`. */
  treq: u8(3),
  /** Port ID: the subsystem's number for the port that this entry describes. */
  portid: u16(4),
  /** The Controller ID that a Connect should ask for. */
  cntlid: u16(6),
  /** Admin Max SQ Size: the most entries that an admin submission queue may have. */
  asqsz: u16(8),
  /** Bits of `EntryFlag`, which say more about an entry for a discovery service. */
  eflags: u16(10),
  /** Transport Service Identifier: on an IP network, the port number as text. */
  trsvcid: text(32, 32, " "),
  /** The subsystem's NVMe Qualified Name (NQN). */
  subnqn: text(256, 256, "\0"),
  /** Transport Address, as text: an IP address, or a Fibre Channel port's two names. */
  traddr: text(512, 256, " "),
  /** Transport Specific Address Subtype, whose layout each transport defines. */
  tsas: octets(768, 256),
});
export type DiscoveryEntry = Decoded<typeof DiscoveryEntry>;
