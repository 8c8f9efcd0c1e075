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
}

/** Identify Controller, with the keys of `nvme id-ctrl -o json`. */
export type ControllerData = Plain<Omit<IdentifyController, "psds">> & {
  readonly psds: readonly PowerState[];
};

/** Identify Namespace, with the keys of `nvme id-ns -o json`. */
export type NamespaceData = { readonly nsid: number } & Plain<IdentifyNamespace>;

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
  }));
  return { ...plain(controller), fguid: bytesToUuid(controller.fguid), psds };
}

export function namespaceDataOf({ nsid, identify }: NamespaceInfo): NamespaceData {
  return { nsid, ...plain(identify), lbafs: identify.lbafs.slice(0, identify.nlbaf + 1) };
}
