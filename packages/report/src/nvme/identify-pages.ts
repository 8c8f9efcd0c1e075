import type {
  ControllerPage,
  DescriptorsPage,
  NamespaceListPage,
  NamespacePage,
  Page,
  PowerStateData,
} from "@nvmeof/host-runtime/inspection";
import { formatChoiceOf, IdentifyNamespace } from "@nvmeof/nvme";
import { printableLine } from "../printable.js";
import {
  CONTROLLER_MEANINGS,
  explained,
  type Meanings,
  NAMESPACE_MEANINGS,
} from "./bit-meanings.js";
import { hex, hexDigits, hexDump, linesOf } from "./notation.js";

export interface IdentifyStyle {
  readonly isHuman: boolean;
  readonly withVendorBytes: boolean;
}

/** How one of the two structures is shown. Its fields, and their order, are its layout's. */
interface Listing {
  readonly labelOf: (name: string) => string;
  /** The other numbers are decimal. */
  readonly inHex: readonly string[];
  readonly meanings: Meanings;
}

const CONTROLLER: Listing = {
  labelOf: (name) => name.padEnd(10),
  inHex:
    `vid ssvid cmic cntlid ver rtd3r rtd3e oaes ctratt rrls bpcap nssl oacs frmw lpa avscc apsta
    rpmbs hctma sanicap tmpthha sqes cqes oncs fuses fna vwc ocfs sgls fcatt`.split(/\s+/),
  meanings: CONTROLLER_MEANINGS,
};
const NAMESPACE: Listing = {
  labelOf: (name) => (name === "nsattr" ? "nsattr\t" : name.padEnd(8)),
  inHex: "nsze ncap nuse nsfeat flbas mc dpc dps nmic rescap fpi".split(" "),
  meanings: NAMESPACE_MEANINGS,
};
const CONTROLLER_VENDOR_BYTES_AT = 3072;

function listed(page: object, { labelOf, inHex, meanings }: Listing, isHuman: boolean): string[] {
  return Object.entries(page).flatMap(([name, value]: [string, unknown]) => {
    const line = (text: string): string => `${labelOf(name)}: ${text}`;
    if (typeof value === "string") return line(printableLine(value));
    if (typeof value !== "number" && typeof value !== "bigint") return [];
    const more = isHuman && meanings[name] ? explained(Number(value), meanings[name]) : [];
    return [line(inHex.includes(name) ? hex(value) : String(value)), ...more];
  });
}

const vendorText = (bytes: Uint8Array, { withVendorBytes }: IdentifyStyle): string =>
  withVendorBytes ? `vs[]:\n${hexDump(bytes)}` : "";

export function formatIdCtrl({ bytes, data }: Page<ControllerPage>, style: IdentifyStyle): string {
  const lines = [
    "NVME Identify Controller:",
    ...listed({ ...data, ieee: hexDigits(data.ieee, 6) }, CONTROLLER, style.isHuman),
    ...data.psds.flatMap(powerStateLines),
  ];
  return linesOf(lines) + vendorText(bytes.subarray(CONTROLLER_VENDOR_BYTES_AT), style);
}

const WORKLOADS = ["-", "1MiB 32 RW, 30s idle", "80K 128KiB SW"];

/** Scale 1 counts in 0.0001 W, and scale 2 in 0.01 W. */
function watts(count: number, scale: number): string {
  if (scale === 1) return `${(count / 10_000).toFixed(4)}W`;
  if (scale === 2) return `${(count / 100).toFixed(2)}W`;
  return scale === 0 ? "-" : "reserved";
}

/** The unit is a microsecond times ten to the power of `scale`. */
function powerFailTime(count: number, scale: number): string {
  if (count === 0 || count > 99) return count === 0 ? "-" : "reserved";
  const step = Math.min(Math.floor(scale / 3), 2);
  const size = 10 ** (scale - 3 * step);
  const unit = `${["micro", "milli", ""][step]!}second${size > 1 ? "s" : ""}`;
  return `${count} (unit: ${size.toLocaleString("en-US")} ${unit})`;
}

function powerStateLines(state: PowerStateData, index: number): string[] {
  const power = watts(state.max_power, state.max_power_scale ? 1 : 2);
  const kind = state["non-operational_state"] ? "non-operational" : "operational";
  const idle = watts(state.idle_power, state.idle_scale);
  const active = watts(state.active_power, state.active_scale);
  const times = [
    ["emergency power fail recovery", "emerg_power_fail_recover"],
    ["forced quiescence vault", "force_quiesce_vault"],
    ["emergency power fail vault", "emerg_power_fail_vault"],
  ] as const;
  const rest = [
    `rwt:${state.write_tput} rwl:${state.write_lat} idle_power:${idle} active_power:${active}`,
    `active_power_workload:${WORKLOADS[state.active_power_work] ?? "reserved"}`,
    ...times.map(
      ([name, key]) =>
        `${name} time: ${powerFailTime(state[`${key}_time`], state[`${key}_scale`])}`,
    ),
  ];
  return [
    `ps   ${String(index).padStart(4)} : mp:${power} ${kind} enlat:${state.entry_lat} exlat:${state.exit_lat} rrt:${state.read_tput} rrl:${state.read_lat}`,
    ...rest.map((line) => " ".repeat(12) + line),
  ];
}

const PERFORMANCES = ["Best", "Better", "Good", "Degraded"];

export function formatIdNs(
  { bytes, data }: Page<NamespacePage>,
  nsid: number,
  style: IdentifyStyle,
): string {
  // The text also lists the formats that are unique to this namespace, which the JSON does not.
  const { lbafs, vs } = IdentifyNamespace.decode(bytes);
  const formats = lbafs.slice(0, data.nlbaf + data.nulbaf + 1).map(({ ms, ds, rp }, index) => {
    const [number, metadata] = [String(index).padStart(2), String(ms).padEnd(3)];
    const use = index === formatChoiceOf(data).index ? "(in use)" : "";
    return style.isHuman
      ? `LBA Format ${number} : Metadata Size: ${metadata} bytes - Data Size: ${String(2 ** ds).padEnd(2)} bytes - Relative Performance: ${hex(rp)} ${PERFORMANCES[rp & 3]!} ${use}`
      : `lbaf ${number} : ms:${metadata} lbads:${String(ds).padEnd(2)} rp:${hex(rp)} ${use}`;
  });
  const lines = [`NVME Identify Namespace ${nsid | 0}:`, ...listed(data, NAMESPACE, style.isHuman)];
  return linesOf([...lines, ...formats]) + vendorText(vs, style);
}

export function formatListNs({ nsid_list }: NamespaceListPage, isVerbose: boolean): string {
  const lines = nsid_list.map(({ nsid }, index) => {
    const place = String(index).padStart(4);
    return isVerbose ? `Identifier ${place}: NSID ${hex(nsid)}` : `[${place}]:${hex(nsid)}`;
  });
  return linesOf(["NVME Namespace List:", ...lines]);
}

export function formatNsDescs(page: DescriptorsPage, nsid: number, isVerbose: boolean): string {
  const lines = (page["ns-descs"] ?? []).flatMap(({ loc, nidt, nidl, Type, ...identifier }) => {
    const shown = isVerbose ? { loc, nidt, nidl, type: Type, ...identifier } : identifier;
    return Object.entries(shown).map(([name, value]) => `${name.padEnd(8)}: ${value}`);
  });
  return linesOf([`NVME Namespace Identification Descriptors NS ${nsid | 0}:`, ...lines]);
}
