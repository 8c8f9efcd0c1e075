import type { NamespaceInfo } from "@nvmeof/initiator";
import type { IdentifyController, IdentifyNamespace } from "@nvmeof/nvme";
import { bytesToUuid, toHex } from "@nvmeof/wire";

type Plain<T> = {
  readonly [Key in keyof T]: T[Key] extends bigint
    ? number
    : T[Key] extends Uint8Array
      ? string
      : T[Key];
};

interface PowerState {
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
export type ControllerData = Plain<Omit<IdentifyController, "psds">> & {
  readonly psds: readonly PowerState[];
};

/** These fields mean something, and are listed, only if NSFEAT has the OPTPERF bit. */
type IoHint = "npwg" | "npwa" | "npdg" | "npda" | "nows";
const NSFEAT_OPTPERF = 1 << 4;

/** Identify Namespace, with the keys of `nvme id-ns -o json`. */
export type NamespaceData = Plain<Omit<IdentifyNamespace, IoHint | "vs">> &
  Partial<Readonly<Record<IoHint, number>>> & {
    readonly nsid: number;
    /** The vendor's bytes up to the first zero, as lines of text. */
    readonly vs: readonly string[];
  };

function plain<T extends object>(structure: T): Plain<T> {
  const convert = (value: unknown): unknown =>
    typeof value === "bigint" ? Number(value) : value instanceof Uint8Array ? toHex(value) : value;
  const entries = Object.entries(structure).map(([key, value]) => [key, convert(value)]);
  return Object.fromEntries(entries) as Plain<T>;
}

export function controllerDataOf(controller: IdentifyController): ControllerData {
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
  return { ...plain(controller), fguid: bytesToUuid(controller.fguid), psds };
}

export function namespaceDataOf({ nsid, identify }: NamespaceInfo): NamespaceData {
  const { npwg, npwa, npdg, npda, nows, vs, ...always } = identify;
  return {
    nsid,
    ...plain(always),
    ...((identify.nsfeat & NSFEAT_OPTPERF) !== 0 && { npwg, npwa, npdg, npda, nows }),
    lbafs: identify.lbafs.slice(0, identify.nlbaf + 1),
    vs: linesOf(vs),
  };
}

function linesOf(bytes: Uint8Array): string[] {
  const [text = ""] = String.fromCharCode(...bytes).split("\0");
  return text.replace(/[^!-~]/g, ".").match(/.{1,16}/g) ?? [];
}
