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

export const Cns = {
  namespace: 0x00,
  controller: 0x01,
  activeNamespaces: 0x02,
  namespaceDescriptors: 0x03,
} as const;

export const ControllerType = { io: 1, discovery: 2 } as const;

/** Bits of CMIC. */
export const Cmic = { manyPorts: 1, manyControllers: 2, reportsAna: 8 } as const;

/** Bits of ONCS. */
export const Oncs = {
  compare: 1 << 0,
  datasetManagement: 1 << 2,
  writeZeroes: 1 << 3,
  saveAndSelect: 1 << 4,
  reservations: 1 << 5,
  verify: 1 << 7,
} as const;

/** Bits of SGLS. */
export const Sgls = {
  supported: 1,
  keyed: 1 << 2,
  addressIsOffset: 1 << 20,
  transportBlock: 1 << 21,
} as const;

/** The model number by which a host knows that it has reached this emulator. */
export const EMULATOR_MODEL = "nvmeof emulator";

/**
 * With this text at the start of Identify Namespace's vendor specific bytes, the emulator tells a
 * host that nobody will miss the namespace's data. It means nothing from another model.
 */
export const SCRATCH_MARK: Uint8Array = Buffer.from("nvmeof-scratch");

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

export const IdentifyController = defineLayout(IDENTIFY_BYTES, {
  vid: u16(0),
  ssvid: u16(2),
  sn: text(4, 20, " "),
  mn: text(24, 40, " "),
  fr: text(64, 8, " "),
  rab: u8(72),
  ieee: u24(73),
  cmic: u8(76),
  mdts: u8(77),
  cntlid: u16(78),
  ver: u32(80),
  rtd3r: u32(84),
  rtd3e: u32(88),
  oaes: u32(92),
  ctratt: u32(96),
  rrls: u16(100),
  bpcap: u8(102),
  nssl: u32(104),
  plsi: u8(110),
  cntrltype: u8(111),
  fguid: octets(112, 16),
  crdt1: u16(128),
  crdt2: u16(130),
  crdt3: u16(132),
  crcap: u8(134),
  nvmsr: u8(253),
  vwci: u8(254),
  mec: u8(255),
  oacs: u16(256),
  acl: u8(258),
  aerl: u8(259),
  frmw: u8(260),
  lpa: u8(261),
  elpe: u8(262),
  npss: u8(263),
  avscc: u8(264),
  apsta: u8(265),
  wctemp: u16(266),
  cctemp: u16(268),
  mtfa: u16(270),
  hmpre: u32(272),
  hmmin: u32(276),
  tnvmcap: u128(280),
  unvmcap: u128(296),
  rpmbs: u32(312),
  edstt: u16(316),
  dsto: u8(318),
  fwug: u8(319),
  kas: u16(320),
  hctma: u16(322),
  mntmt: u16(324),
  mxtmt: u16(326),
  sanicap: u32(328),
  hmminds: u32(332),
  hmmaxd: u16(336),
  nsetidmax: u16(338),
  endgidmax: u16(340),
  anatt: u8(342),
  anacap: u8(343),
  anagrpmax: u32(344),
  nanagrpid: u32(348),
  pels: u32(352),
  domainid: u16(356),
  kpioc: u8(358),
  mptfawr: u16(360),
  megcap: u128(368),
  tmpthha: u8(384),
  cqt: u16(386),
  sqes: u8(512),
  cqes: u8(513),
  maxcmd: u16(514),
  nn: u32(516),
  oncs: u16(520),
  fuses: u16(522),
  fna: u8(524),
  vwc: u8(525),
  awun: u16(526),
  awupf: u16(528),
  icsvscc: u8(530),
  nwpc: u8(531),
  acwu: u16(532),
  ocfs: u16(534),
  sgls: u32(536),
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
  subnqn: text(768, 256, "\0"),
  ioccsz: u32(1792),
  iorcsz: u32(1796),
  icdoff: u16(1800),
  fcatt: u8(1802),
  msdbd: u8(1803),
  ofcs: u16(1804),
  psds: array(2048, 32, PowerState),
});
export type IdentifyController = Decoded<typeof IdentifyController>;

const LbaFormat = defineLayout(4, { ms: u16(0), ds: u8(2), rp: u8(3) });

export const IdentifyNamespace = defineLayout(IDENTIFY_BYTES, {
  nsze: u64(0),
  ncap: u64(8),
  nuse: u64(16),
  nsfeat: u8(24),
  nlbaf: u8(25),
  flbas: u8(26),
  mc: u8(27),
  dpc: u8(28),
  dps: u8(29),
  nmic: u8(30),
  rescap: u8(31),
  fpi: u8(32),
  dlfeat: u8(33),
  nawun: u16(34),
  nawupf: u16(36),
  nacwu: u16(38),
  nabsn: u16(40),
  nabo: u16(42),
  nabspf: u16(44),
  noiob: u16(46),
  nvmcap: u128(48),
  npwg: u16(64),
  npwa: u16(66),
  npdg: u16(68),
  npda: u16(70),
  nows: u16(72),
  mssrl: u16(74),
  mcl: u32(76),
  msrc: u8(80),
  kpios: u8(81),
  nulbaf: u8(82),
  kpiodaag: u32(84),
  anagrpid: u32(92),
  nsattr: u8(99),
  nvmsetid: u16(100),
  endgid: u16(102),
  nguid: octets(104, 16),
  eui64: octets(120, 8),
  lbafs: array(128, 64, LbaFormat),
  vs: octets(384, 3712),
});
export type IdentifyNamespace = Decoded<typeof IdentifyNamespace>;

/** The format in use. FLBAS keeps its index in bits 0 to 3, and the index's top in bits 5 and 6. */
export function currentLbaFormat({ flbas, lbafs }: IdentifyNamespace): Decoded<typeof LbaFormat> {
  return lbafs[(flbas & 0x0f) | ((flbas & 0x60) >> 1)]!;
}

/** NIDT: what an entry of the namespace identification descriptor list holds. */
export const DescriptorType = { nguid: 2, uuid: 3, commandSet: 4 } as const;

/** The Command Set Identifier (CSI). Only NVM's namespaces are plain disks. */
export const CommandSet = { nvm: 0, keyValue: 1, zoned: 2 } as const;

/** An entry of the CNS 3 list whose identifier has 16 bytes. */
export const NamespaceDescriptor = defineLayout(20, {
  nidt: u8(0),
  nidl: u8(1),
  nid: octets(4, 16),
});
