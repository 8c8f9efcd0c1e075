import type { NamespaceInfo } from "@nvmeof/initiator";
import type { IdentifyController, IdentifyNamespace } from "@nvmeof/nvme";
import { bytesToUuid, toHex } from "@nvmeof/wire";

type WithHex<T> = { readonly [Key in keyof T]: T[Key] extends Uint8Array ? string : T[Key] };
type Rounded<T> = { readonly [Key in keyof T]: T[Key] extends bigint ? number : T[Key] };

export interface PowerStateData {
  readonly max_power: number;
  readonly max_power_scale: number;
  readonly "non-operational_state": number;
  readonly entry_lat: number;
  readonly exit_lat: number;
  readonly read_tput: number;
  readonly read_lat: number;
  readonly write_tput: number;
  readonly write_lat: number;
  readonly idle_power: number;
  readonly idle_scale: number;
  readonly active_power: number;
  readonly active_power_work: number;
  readonly active_scale: number;
  readonly emerg_power_fail_recover_time: number;
  readonly emerg_power_fail_recover_scale: number;
  readonly force_quiesce_vault_time: number;
  readonly force_quiesce_vault_scale: number;
  readonly emerg_power_fail_vault_time: number;
  readonly emerg_power_fail_vault_scale: number;
}

/** Identify Controller, with the keys of `nvme id-ctrl -o json`. */
export type ControllerPage = WithHex<Omit<IdentifyController, "psds">> & {
  readonly psds: readonly PowerStateData[];
};
/** The same, with numbers in place of bigints. */
export type ControllerData = Rounded<ControllerPage>;

/** These fields mean something, and are listed, only if NSFEAT has a bit of OPTPERF. */
type IoHint = "npwg" | "npwa" | "npdg" | "npda" | "nows";
const NSFEAT_OPTPERF = 3 << 4;
/** Without the lower of those bits, a wider field elsewhere stands in for NPDG. */
const NSFEAT_NPDG = 1 << 4;

/** Identify Namespace, with the keys of `nvme id-ns -o json`. */
export type NamespacePage = WithHex<Omit<IdentifyNamespace, IoHint | "vs">> &
  Partial<Readonly<Record<IoHint, number>>> & {
    /** The vendor's bytes up to the first zero, as lines of text. */
    readonly vs: readonly string[];
  };

/** The same, with its NSID, and with numbers in place of bigints. */
export type NamespaceData = Rounded<NamespacePage> & { readonly nsid: number };

function converted(structure: object, convert: (value: unknown) => unknown): object {
  return Object.fromEntries(Object.entries(structure).map(([key, value]) => [key, convert(value)]));
}

const withHex = <T extends object>(structure: T): WithHex<T> =>
  converted(structure, (each) => (each instanceof Uint8Array ? toHex(each) : each)) as WithHex<T>;

const rounded = <T extends object>(page: T): Rounded<T> =>
  converted(page, (each) => (typeof each === "bigint" ? Number(each) : each)) as Rounded<T>;

export function controllerDataOf(controller: IdentifyController): ControllerData {
  return rounded(controllerPageOf(controller));
}

export function namespaceDataOf({ nsid, identify }: NamespaceInfo): NamespaceData {
  return { nsid, ...rounded(namespacePageOf(identify)) };
}

export function controllerPageOf(controller: IdentifyController): ControllerPage {
  const psds = controller.psds.slice(0, controller.npss + 1).map((state) => ({
    max_power: state.mp,
    max_power_scale: state.flags & 1,
    "non-operational_state": (state.flags >> 1) & 1,
    entry_lat: state.enlat,
    exit_lat: state.exlat,
    read_tput: state.rrt,
    read_lat: state.rrl,
    write_tput: state.rwt,
    write_lat: state.rwl,
    idle_power: state.idlp,
    idle_scale: state.ips >> 6,
    active_power: state.actp,
    active_power_work: state.apws & 7,
    active_scale: state.apws >> 6,
    emerg_power_fail_recover_time: state.epfrt,
    emerg_power_fail_recover_scale: state.epfrFqvTs & 0xf,
    force_quiesce_vault_time: state.fqvt,
    force_quiesce_vault_scale: state.epfrFqvTs >> 4,
    emerg_power_fail_vault_time: state.epfvt,
    emerg_power_fail_vault_scale: state.epfvts & 0xf,
  }));
  return { ...withHex(controller), fguid: bytesToUuid(controller.fguid), psds };
}

export function namespacePageOf(identify: IdentifyNamespace): NamespacePage {
  const { npwg, npwa, npdg, npda, nows, nsfeat, nlbaf, lbafs, vs } = identify;
  const ifSet = (bits: number, hint: number): number | undefined =>
    nsfeat & bits ? hint : undefined;
  const page = {
    ...withHex(identify),
    npwg: ifSet(NSFEAT_OPTPERF, npwg),
    npwa: ifSet(NSFEAT_OPTPERF, npwa),
    npdg: ifSet(NSFEAT_NPDG, npdg),
    npda: ifSet(NSFEAT_OPTPERF, npda),
    nows: ifSet(NSFEAT_OPTPERF, nows),
    lbafs: lbafs.slice(0, nlbaf + 1),
    vs: linesOf(vs),
  };
  const listed = Object.entries<unknown>(page).filter(([, value]) => value !== undefined);
  return Object.fromEntries(listed) as NamespacePage;
}

function linesOf(bytes: Uint8Array): string[] {
  const [text = ""] = String.fromCharCode(...bytes).split("\0");
  return text.replace(/[^!-~]/g, ".").match(/.{1,16}/g) ?? [];
}
