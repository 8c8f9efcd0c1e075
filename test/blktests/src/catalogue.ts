/** What is expected of each test in blktests' nvme and zbd groups. */

export const LINKS = ["tcp", "rxe", "siw"] as const;
export type Link = (typeof LINKS)[number];

/**
 * How often the target saw each thing: an opcode that succeeded, such as `flush`; one that failed,
 * as `read:lba-out-of-range`; or `subsystem` for one that was added. `earlier OPCODE` came while
 * the guest connected to the disk that the test is handed.
 */
export type Sightings = Readonly<Record<string, number>>;

export interface Test {
  /**
   * `fabric`: the test makes its own subsystem, through `examples/blktests`. `disk`: it is handed
   * a namespace that is connected already. `mapped`: the same, under a dm-linear device.
   */
  readonly way: "fabric" | "disk" | "mapped";
  /** The SPEC of the namespace that it is handed. */
  readonly namespace?: string;
  /** blktests' own variables, as `NAME=VALUE`. */
  readonly settings?: readonly string[];
  /** The least that the target must see while it runs. Some tests pass with no target at all. */
  readonly sees: Sightings;
  /** A program in the checkout's `src` that it needs. */
  readonly program?: string;
  /** Why it is not ours to pass, on every link or on some. */
  readonly excuse?: string | Partial<Record<Link, string>>;
}

const fabric = (sees: Sightings, rest?: Partial<Test>): Test => ({ way: "fabric", sees, ...rest });
const disk = (sees: Sightings, rest?: Partial<Test>): Test => ({
  way: "disk",
  namespace: "size=400m",
  sees,
  ...rest,
});
const zoned = (sees: Sightings, rest?: Partial<Test>): Test =>
  disk(sees, { namespace: "size=128m,block-size=4096,zoned,zone-size=4m", ...rest });
const notOurs = (excuse: string, as: Test = fabric({})): Test => ({ ...as, excuse });

/** The kernel's target passes our disk through. Its clean-up ends every controller of its transport. */
const PASSTHROUGH = "NVMET_TRTYPES=loop";
/** The least that XFS takes. */
const FOR_XFS = "NVME_IMG_SIZE=352m";
/** fio verifies only once it has written everything, so it must not be cut short. */
const TO_THE_END = "TIMEOUT=600";
/** 16 MiB, in blocks of 4 KiB. */
const VERIFIED = { write: 4096, read: 4096 };

const NO_TLS = "TLS is for TCP only";
const OWN_DISK = "it makes its own disk, with scsi_debug or null_blk";

export const CATALOGUE: Readonly<Record<string, Test>> = {
  "nvme/002": fabric({ subsystem: 1000, "get-log-page": 1 }),
  // Despite its title, the host sends no Keep Alive in the 10 s that it stays.
  "nvme/003": fabric({ connect: 1, identify: 1 }),
  "nvme/004": fabric({ identify: 1 }),
  "nvme/005": fabric({ connect: 6 }),
  "nvme/006": fabric({ subsystem: 1 }),
  "nvme/008": fabric({ identify: 1 }),
  "nvme/010": fabric(VERIFIED, { settings: [TO_THE_END] }),
  "nvme/012": fabric({ write: 100 }, { settings: [FOR_XFS] }),
  "nvme/014": fabric({ write: 1, flush: 1 }),
  "nvme/016": fabric({ "get-log-page": 1 }),
  "nvme/017": fabric({ "get-log-page": 1 }),
  "nvme/018": fabric({ "read:lba-out-of-range": 1 }),
  "nvme/019": fabric({ "dataset-management": 1 }),
  "nvme/021": fabric({ identify: 1 }),
  "nvme/022": fabric({ connect: 6 }),
  "nvme/023": fabric({ "get-log-page": 1 }),
  "nvme/025": fabric({ "get-log-page": 1 }),
  "nvme/026": fabric({ identify: 1 }),
  "nvme/027": fabric({ identify: 1 }),
  "nvme/028": fabric({ identify: 1 }),
  "nvme/029": fabric({ write: 6, read: 6 }),
  "nvme/030": fabric({ subsystem: 2, "get-log-page": 5 }),
  "nvme/031": fabric({ subsystem: 10, connect: 30 }),
  "nvme/032": notOurs("it needs a PCI device", disk({})),
  "nvme/033": disk({ identify: 4 }, { settings: [PASSTHROUGH] }),
  "nvme/034": disk(VERIFIED, { settings: [PASSTHROUGH, TO_THE_END] }),
  "nvme/035": disk({ write: 100 }, { settings: [PASSTHROUGH, FOR_XFS] }),
  "nvme/036": disk({ identify: 2 }, { settings: [PASSTHROUGH] }),
  "nvme/037": disk({ identify: 10 }, { settings: [PASSTHROUGH] }),
  "nvme/038": notOurs("it only makes and removes folders in the configfs of the kernel's target"),
  "nvme/039": notOurs("the guest's kernel lacks FAULT_INJECTION", disk({})),
  "nvme/040": fabric({ read: 10, connect: 4 }),
  "nvme/041": fabric({ "authentication-send": 2 }),
  "nvme/042": fabric({ "authentication-send": 14 }),
  "nvme/043": fabric({ "authentication-send": 16 }),
  "nvme/044": fabric({ "authentication-send": 8 }),
  "nvme/045": fabric({ "authentication-send": 6, read: 100 }),
  "nvme/046": disk({ read: 1, identify: 2 }, { namespace: "size=400m,block-size=4096" }),
  "nvme/047": fabric({ read: 100, connect: 6 }),
  "nvme/048": fabric({ connect: 8 }),
  "nvme/049": disk({ read: 100 }),
  "nvme/050": notOurs("it needs a PCI device", disk({})),
  "nvme/051": notOurs("it races two writers in the configfs of the kernel's target"),
  "nvme/052": fabric({ identify: 40 }),
  "nvme/053": disk({ write: 100, identify: 2 }),
  "nvme/054": notOurs(
    "it expects controller ID FFFFh for a registrant that is connected, as the kernel's target gives",
  ),
  "nvme/055": notOurs(
    "it looks for a sleep in the kernel's target, with DEBUG_ATOMIC_SLEEP, which the guest lacks",
  ),
  "nvme/056": notOurs("it needs a network card that offloads NVMe/TCP, and a kernel with ULP_DDP"),
  "nvme/057": fabric({ connect: 12, write: 100 }),
  "nvme/058": fabric({ connect: 18, identify: 100 }),
  "nvme/059": disk({ write: 2 }),
  "nvme/060": fabric({ connect: 6, "keep-alive:internal-error": 1 }),
  "nvme/061": fabric({ subsystem: 7, connect: 21, read: 10 }),
  "nvme/062": fabric({ connect: 9 }, { excuse: { rxe: NO_TLS, siw: NO_TLS } }),
  "nvme/063": notOurs("the guest's kernel lacks secure channel concatenation, and so does nvmeof"),
  "nvme/064": notOurs(
    "it needs metadata in a buffer of its own, and fabrics carry it only in extended blocks",
    disk({}, { namespace: "size=400m,metadata=8,protection=1" }),
  ),
  "nvme/065": notOurs(
    "it exports a scsi_debug disk through the kernel's target, and needs a newer kernel",
  ),
  "nvme/066": notOurs("it needs a drive with TCG Opal, which nvmeof does not emulate", disk({})),
  "nvme/067": disk({ identify: 1 }, { program: "nvme-passthru-admin-uring" }),
  "nvme/068": notOurs("the guest's kernel lacks delayed_removal_secs"),
  "nvme/069": notOurs("the guest's kernel lacks KASAN"),

  // It sends no command, and checks what the kernel has learnt of the zones.
  "zbd/001": zoned({ "earlier zone-management-receive": 1 }, { program: "zbdioctl" }),
  "zbd/002": zoned({ "zone-management-receive": 1 }),
  "zbd/003": zoned({ "zone-management-send": 1, write: 1 }),
  "zbd/004": zoned({ "zone-management-send": 1, write: 1024 }),
  "zbd/005": zoned({ write: 16 }),
  "zbd/006": zoned({ write: 100 }),
  "zbd/007": zoned({ "zone-management-send": 3, write: 3 }, { way: "mapped" }),
  "zbd/008": notOurs(OWN_DISK),
  "zbd/009": notOurs(OWN_DISK),
  "zbd/010": notOurs(OWN_DISK),
  "zbd/011": notOurs(OWN_DISK),
  "zbd/012": notOurs(OWN_DISK),
  "zbd/013": notOurs(OWN_DISK),
  "zbd/014": notOurs(OWN_DISK),
};
