import {
  array,
  type Decoded,
  defineLayout,
  octets,
  text,
  u128,
  u16,
  u24,
  u32,
  u64,
  u8,
} from "@nvmeof/wire";

export const IDENTIFY_BYTES = 4096;

/** Controller or Namespace Structure (CNS): which structure an Identify command asks for. */
export const Cns = {
  namespace: 0x00,
  controller: 0x01,
  activeNamespaces: 0x02,
  namespaceDescriptors: 0x03,
  /** These three are about the one I/O command set that the command names. */
  commandSetNamespace: 0x05,
  commandSetController: 0x06,
  commandSetActiveNamespaces: 0x07,
  independentNamespace: 0x08,
  /** An allocated namespace exists, whether or not it is attached to the controller. */
  allocatedNamespaces: 0x10,
  allocatedNamespace: 0x11,
  attachedControllers: 0x12,
  controllers: 0x13,
  commandSetAllocatedNamespaces: 0x1a,
  commandSetAllocatedNamespace: 0x1b,
  commandSets: 0x1c,
} as const;

export const ControllerType = { io: 1, discovery: 2 } as const;

/** Bits of Controller Multi-Path I/O and Namespace Sharing Capabilities (CMIC). */
export const Cmic = { manyPorts: 1, manyControllers: 2, reportsAna: 8 } as const;

/** Bits of Controller Attributes (CTRATT). */
export const Ctratt = {
  /** A Host Identifier may have 128 bits. */
  wideHostId: 1 << 0,
  /** Any command restarts the keep-alive timer, and not only a Keep Alive. */
  trafficBasedKeepAlive: 1 << 6,
} as const;

/** Bits of Optional Admin Command Support (OACS). */
export const Oacs = { formatNvm: 1 << 1, namespaceManagement: 1 << 3, selfTest: 1 << 4 } as const;

/** Bits of Optional NVM Command Support (ONCS). */
export const Oncs = {
  compare: 1 << 0,
  writeUncorrectable: 1 << 1,
  datasetManagement: 1 << 2,
  writeZeroes: 1 << 3,
  /** Set Features takes the Save field, and Get Features the Select field. */
  saveAndSelect: 1 << 4,
  reservations: 1 << 5,
  verify: 1 << 7,
  copy: 1 << 8,
} as const;

/** Bits of SGL Support (SGLS): which Scatter Gather List descriptors a controller takes. */
export const Sgls = {
  supported: 1,
  keyed: 1 << 2,
  addressIsOffset: 1 << 20,
  transportBlock: 1 << 21,
} as const;

/** Bits of Log Page Attributes (LPA). */
export const Lpa = {
  healthOfEachNamespace: 1 << 0,
  commandEffects: 1 << 1,
  /** Get Log Page takes an offset and a long length. */
  extendedData: 1 << 2,
  /** There are logs of the supported logs and features, and of the Management Interface's commands. */
  supportLogs: 1 << 5,
} as const;

/** Volatile Write Cache: there is one, and a Flush may name all namespaces at once. */
export const Vwc = { present: 1, flushesAllNamespaces: 6 } as const;

/** Of Namespace Write Protection Capabilities: a host may turn write protection on and off. */
export const NWPC_WRITE_PROTECT = 1;
/** Of Fused Operation Support: the one operation that the standard has. */
export const FUSES_COMPARE_AND_WRITE = 1;

/** Deallocate Logical Block Features: what a deallocated block reads as, and that Write Zeroes can deallocate. */
export const Dlfeat = { readsZeroes: 1, readsOnes: 2, byWriteZeroes: 8 } as const;
/** Of Namespace Attributes. */
export const NSATTR_WRITE_PROTECTED = 1;

/** The model number by which a host knows that it has reached this emulator. */
export const EMULATOR_MODEL = "nvmeof emulator";

/**
 * With this text at the start of Identify Namespace's vendor specific bytes, the emulator tells a
 * host that nobody will miss the namespace's data. It means nothing from another model.
 */
export const SCRATCH_MARK: Uint8Array = Buffer.from("nvmeof-scratch");

/** A Power State Descriptor: one state's power, its latencies to enter and leave, and its rank. */
const PowerState = defineLayout(32, {
  mp: u16(0),
  flags: u8(3),
  enlat: u32(4),
  exlat: u32(8),
  rrt: u8(12),
  rrl: u8(13),
  rwt: u8(14),
  rwl: u8(15),
  idlp: u16(16),
  ips: u8(18),
  actp: u16(20),
  apws: u8(22),
  epfrt: u8(23),
  fqvt: u8(24),
  epfvt: u8(25),
  epfrFqvTs: u8(26),
  epfvts: u8(27),
});

/**
 * What a controller says of itself. Fields have the standard's abbreviations, which nvme-cli prints
 * too. Those that this project sets or acts on are described; the rest are only shown to users.
 */
export const IdentifyController = defineLayout(IDENTIFY_BYTES, {
  /** The PCI Vendor ID. */
  vid: u16(0),
  ssvid: u16(2),
  /** The subsystem's Serial Number. */
  sn: text(4, 20, " "),
  /** Its Model Number. */
  mn: text(24, 40, " "),
  /** Its Firmware Revision. */
  fr: text(64, 8, " "),
  rab: u8(72),
  ieee: u24(73),
  /** Bits of `Cmic`. */
  cmic: u8(76),
  /** Maximum Data Transfer Size: the most that one command moves is 2 to this power, in pages. */
  mdts: u8(77),
  /** The Controller ID, which is unique within the subsystem. */
  cntlid: u16(78),
  /** The Version of the standard, as in the register of that name. */
  ver: u32(80),
  rtd3r: u32(84),
  rtd3e: u32(88),
  /** Optional Asynchronous Events Supported: the notices that a host may enable. */
  oaes: u32(92),
  /** Bits of `Ctratt`. */
  ctratt: u32(96),
  rrls: u16(100),
  bpcap: u8(102),
  nssl: u32(104),
  plsi: u8(110),
  /** A `ControllerType`. */
  cntrltype: u8(111),
  fguid: octets(112, 16),
  /**
   * Command Retry Delay Times, in units of 100 ms. A failed command's status may pick one of three.
   */
  crdt1: u16(128),
  crdt2: u16(130),
  crdt3: u16(132),
  crcap: u8(134),
  nvmsr: u8(253),
  vwci: u8(254),
  mec: u8(255),
  /** Bits of `Oacs`. */
  oacs: u16(256),
  /** Abort Command Limit: how many Aborts may be outstanding, counted from zero. */
  acl: u8(258),
  /** Asynchronous Event Request Limit: how many may be outstanding, counted from zero. */
  aerl: u8(259),
  /** Firmware Updates: the number of firmware slots, and whether the first is read-only. */
  frmw: u8(260),
  /** Log Page Attributes: which optional logs, and which forms of Get Log Page, are supported. */
  lpa: u8(261),
  /** Error Log Page Entries: how many the error log keeps, counted from zero. */
  elpe: u8(262),
  npss: u8(263),
  avscc: u8(264),
  apsta: u8(265),
  /** The Warning Composite Temperature Threshold, in kelvins. */
  wctemp: u16(266),
  /** The Critical Composite Temperature Threshold, in kelvins. */
  cctemp: u16(268),
  mtfa: u16(270),
  hmpre: u32(272),
  hmmin: u32(276),
  /** Total NVM Capacity in bytes, and the part of it that no namespace has been given. */
  tnvmcap: u128(280),
  unvmcap: u128(296),
  rpmbs: u32(312),
  /** Extended Device Self-test Time, in minutes. */
  edstt: u16(316),
  /** Device Self-test Options. Bit 0 says that a whole subsystem runs one test at a time. */
  dsto: u8(318),
  fwug: u8(319),
  /** Keep Alive Support: the granularity of the keep-alive timer, in units of 100 ms. */
  kas: u16(320),
  hctma: u16(322),
  mntmt: u16(324),
  mxtmt: u16(326),
  /** Bits of `Sanicap`. */
  sanicap: u32(328),
  hmminds: u32(332),
  hmmaxd: u16(336),
  nsetidmax: u16(338),
  endgidmax: u16(340),
  /** ANA Transition Time: the most seconds that a group stays in the change state. */
  anatt: u8(342),
  /** ANA Capabilities: which states can be reported, and whether a namespace keeps its group. */
  anacap: u8(343),
  /** The highest ANA Group ID that may be used. */
  anagrpmax: u32(344),
  /** The most ANA groups that may be in use at once. */
  nanagrpid: u32(348),
  pels: u32(352),
  domainid: u16(356),
  kpioc: u8(358),
  mptfawr: u16(360),
  megcap: u128(368),
  tmpthha: u8(384),
  /**
   * Command Quiesce Time: the milliseconds that it needs to stop commands once its host is lost.
   */
  cqt: u16(386),
  /** Submission Queue Entry Size: the required size and the largest, each as a power of two. */
  sqes: u8(512),
  /** Completion Queue Entry Size, in the same form. */
  cqes: u8(513),
  /** Maximum Outstanding Commands, for one queue. */
  maxcmd: u16(514),
  /** Number of Namespaces, which is really the highest valid namespace ID. */
  nn: u32(516),
  /** Bits of `Oncs`. */
  oncs: u16(520),
  /** Fused Operation Support. Bit 0 stands for Compare and Write. */
  fuses: u16(522),
  fna: u8(524),
  /** Volatile Write Cache: whether there is one, and whether a Flush may name all namespaces. */
  vwc: u8(525),
  awun: u16(526),
  awupf: u16(528),
  icsvscc: u8(530),
  /** Namespace Write Protection Capabilities: which states a host may put a namespace in. */
  nwpc: u8(531),
  /** Atomic Compare and Write Unit: the most blocks in a fused pair, counted from zero. */
  acwu: u16(532),
  /** Optional Copy Formats Supported: a bit for each format of a Copy's source ranges. */
  ocfs: u16(534),
  /** Bits of `Sgls`. */
  sgls: u32(536),
  /** Maximum Number of Allowed Namespaces: how many may exist at once. */
  mnan: u32(540),
  maxdna: u128(544),
  maxcna: u32(560),
  oaqd: u32(564),
  rhiri: u8(568),
  hirt: u8(569),
  cmmrtd: u16(570),
  nmmrtd: u16(572),
  minmrtg: u8(574),
  maxmrtg: u8(575),
  trattr: u8(576),
  mcudmq: u16(578),
  mnsudmq: u16(580),
  mcmr: u16(582),
  nmcmr: u16(584),
  mcdqpc: u16(586),
  /** The subsystem's NVMe Qualified Name. */
  subnqn: text(768, 256, "\0"),
  /**
   * I/O Queue Command Capsule Supported Size: a command and its in-capsule data, in 16-byte units.
   */
  ioccsz: u32(1792),
  /** I/O Queue Response Capsule Supported Size, in 16-byte units. */
  iorcsz: u32(1796),
  /** In Capsule Data Offset: the gap between a command and its data, in 16-byte units. */
  icdoff: u16(1800),
  fcatt: u8(1802),
  /** Maximum SGL Data Block Descriptors: how many one capsule may hold. */
  msdbd: u8(1803),
  ofcs: u16(1804),
  psds: array(2048, 32, PowerState),
});
export type IdentifyController = Decoded<typeof IdentifyController>;

/** One way to format a namespace. */
const LbaFormat = defineLayout(4, {
  /** Metadata Size: the bytes of metadata that go with each logical block. */
  ms: u16(0),
  /** LBA Data Size: a logical block has 2 to this power bytes. */
  ds: u8(2),
  /** Relative Performance, where 0 is the best. */
  rp: u8(3),
});

/** What a controller says of one namespace. Its fields are named and described as those above. */
export const IdentifyNamespace = defineLayout(IDENTIFY_BYTES, {
  /** Namespace Size, in logical blocks. */
  nsze: u64(0),
  /** Namespace Capacity: how many of those blocks may be allocated at once. */
  ncap: u64(8),
  /** Namespace Utilization: how many are allocated now. */
  nuse: u64(16),
  /** Namespace Features. Bit 0 says that it is thinly provisioned, and so that `nuse` counts. */
  nsfeat: u8(24),
  /** Number of LBA Formats, counted from zero. */
  nlbaf: u8(25),
  /** Formatted LBA Size: which of `lbafs` is in use. */
  flbas: u8(26),
  /** Metadata Capabilities: whether it can travel in extended blocks, and in a separate buffer. */
  mc: u8(27),
  /** End-to-end Data Protection Capabilities: the types, and the places in the metadata. */
  dpc: u8(28),
  /** End-to-end Data Protection Type Settings, which are 0 without protection information. */
  dps: u8(29),
  /** Namespace Multi-path I/O and Namespace Sharing Capabilities. Bit 0 says that it is shared. */
  nmic: u8(30),
  /** Reservation Capabilities: which types it takes, and whether they can outlast a power loss. */
  rescap: u8(31),
  fpi: u8(32),
  /** Deallocate Logical Block Features: what a deallocated block reads as. */
  dlfeat: u8(33),
  nawun: u16(34),
  nawupf: u16(36),
  nacwu: u16(38),
  nabsn: u16(40),
  nabo: u16(42),
  nabspf: u16(44),
  noiob: u16(46),
  /** NVM Capacity, in bytes. */
  nvmcap: u128(48),
  npwg: u16(64),
  npwa: u16(66),
  npdg: u16(68),
  npda: u16(70),
  nows: u16(72),
  /** Maximum Single Source Range Length: the most blocks in one range of a Copy. */
  mssrl: u16(74),
  /** Maximum Copy Length: the most blocks in all of them. */
  mcl: u32(76),
  /** Maximum Source Range Count, counted from zero. */
  msrc: u8(80),
  kpios: u8(81),
  nulbaf: u8(82),
  kpiodaag: u32(84),
  /** The ANA group that it belongs to. */
  anagrpid: u32(92),
  /** Namespace Attributes. Bit 0 says that it is write protected. */
  nsattr: u8(99),
  nvmsetid: u16(100),
  endgid: u16(102),
  /** The Namespace Globally Unique Identifier, by which a host knows it on every path. */
  nguid: octets(104, 16),
  /** The IEEE Extended Unique Identifier, a shorter name for the same purpose. */
  eui64: octets(120, 8),
  lbafs: array(128, 64, LbaFormat),
  /** The Vendor Specific bytes. */
  vs: octets(384, 3712),
});
export type IdentifyNamespace = Decoded<typeof IdentifyNamespace>;

/** What a controller says of a namespace of any command set. `IdentifyNamespace` describes most. */
export const IdentifyIndependentNamespace = defineLayout(IDENTIFY_BYTES, {
  nmic: u8(1),
  rescap: u8(2),
  anagrpid: u32(4),
  nsattr: u8(8),
  /** Namespace Status. Bit 0 says that it is ready. */
  nstat: u8(14),
});
export type IdentifyIndependentNamespace = Decoded<typeof IdentifyIndependentNamespace>;

/** Namespace Identifier Type (NIDT): what an entry of a namespace's list of identifiers holds. */
export const DescriptorType = { eui64: 1, nguid: 2, uuid: 3, commandSet: 4 } as const;

/** The Command Set Identifier (CSI). Only NVM's namespaces are plain disks. */
export const CommandSet = { nvm: 0, keyValue: 1, zoned: 2 } as const;

/** An entry of that list: a `DescriptorType`, a length, two reserved bytes and the identifier. */
export function encodeNamespaceDescriptor(type: number, identifier: Uint8Array): Uint8Array {
  return Uint8Array.of(type, identifier.length, 0, 0, ...identifier);
}

export interface NamespaceDescriptor {
  /** Where it starts in the list. */
  readonly offset: number;
  readonly type: number;
  readonly identifier: Uint8Array;
}

const DESCRIPTOR_HEADER_BYTES = 4;

/** The list ends at the first entry that has no length. */
export function decodeNamespaceDescriptors(list: Uint8Array): NamespaceDescriptor[] {
  const descriptors: NamespaceDescriptor[] = [];
  for (let offset = 0; list[offset + 1]; offset += DESCRIPTOR_HEADER_BYTES + list[offset + 1]!) {
    const start = offset + DESCRIPTOR_HEADER_BYTES;
    const identifier = list.slice(start, start + list[offset + 1]!);
    descriptors.push({ offset, type: list[offset]!, identifier });
  }
  return descriptors;
}
