import { type Decoded, defineLayout, octets, text, u16, u64, u8 } from "@nvmeof/wire";

export const TransportType = { rdma: 1, fc: 2, tcp: 3, loop: 254 } as const;
export const AddressFamily = { ipv4: 1, ipv6: 2, infiniband: 3, fibreChannel: 4 } as const;
export const SubsystemType = { referral: 1, nvme: 2, currentDiscovery: 3 } as const;

/** Bits of TREQ. */
export const TransportRequirement = {
  secureChannelMask: 0x3,
  secureChannelRequired: 0x1,
  secureChannelNotRequired: 0x2,
  canDisableSqFlowControl: 0x4,
} as const;

export const DiscoveryHeader = defineLayout(1024, {
  genctr: u64(0),
  numrec: u64(8),
  recfmt: u16(16),
});

export const DiscoveryEntry = defineLayout(1024, {
  trtype: u8(0),
  adrfam: u8(1),
  subtype: u8(2),
  treq: u8(3),
  portid: u16(4),
  cntlid: u16(6),
  asqsz: u16(8),
  eflags: u16(10),
  trsvcid: text(32, 32, " "),
  subnqn: text(256, 256, "\0"),
  traddr: text(512, 256, " "),
  tsas: octets(768, 256),
});
export type DiscoveryEntry = Decoded<typeof DiscoveryEntry>;
