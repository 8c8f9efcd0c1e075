import {
  type AnaPage,
  bitsOf,
  type CommandEffects,
  effectsIn,
  type EffectsPage,
  ERROR_FIELDS,
  errorsIn,
  HEALTH_FIELDS,
  type Page,
  type PageFields,
  type ReservationPage,
  shownFields,
} from "@nvmeof/host-runtime/inspection";
import { HealthLog } from "@nvmeof/nvme";
import { hexDigits, linesOf, NOTATIONS } from "./notation.js";

const TAB_COLUMNS = 8;

/** A line for each field, with tabs that bring every colon to `column`. */
function tabulated<Values extends Record<keyof Values, number | bigint>>(
  values: Values,
  fields: PageFields<Values>,
  column: number,
): string[] {
  return shownFields(values, fields).map(([{ key, label = key!, notation = "decimal" }, value]) => {
    const tabs = "\t".repeat(Math.ceil((column - label.length) / TAB_COLUMNS));
    return `${label}${tabs}: ${NOTATIONS[notation](value)}`;
  });
}

/** The bits of the health log's Critical Warning, by their key in JSON. */
const WARNINGS = {
  available_spare: "Available Spare",
  temp_threshold: "Temp. Threshold",
  reliability_degraded: "NVM subsystem Reliability",
  ro: "Read-only",
  vmbu_failed: "Volatile mem. backup failed",
  pmr_ro: "Persistent Mem. RO",
};

export function criticalWarningJson(value: number): Record<string, number> {
  const bits = Object.keys(WARNINGS).map((key, bit) => [key, bitsOf(value, bit)] as const);
  return { value, ...Object.fromEntries(bits) };
}

export function formatSmartLog(
  bytes: Uint8Array,
  device: string,
  nsid: number,
  isHuman: boolean,
): string {
  const log = HealthLog.decode(bytes);
  const [warning, ...rest] = tabulated(log, HEALTH_FIELDS, 40);
  const bits = Object.values(WARNINGS).map(
    (name, bit) => `      ${`${name}[${bit}]`.padEnd(31)}: ${bitsOf(log.criticalWarning, bit)}`,
  );
  const title = `Smart Log for NVME device:${device} namespace-id:${hexDigits(nsid)}`;
  return linesOf([title, warning!, ...(isHuman ? bits : []), ...rest]);
}

export function formatErrorLog(bytes: Uint8Array, device: string): string {
  const [errors, rule] = [errorsIn(bytes), ".".repeat(17)];
  const entries = errors.flatMap((error, index) => [
    ...[` Entry[${String(index).padStart(2)}]`, rule],
    ...tabulated(error, ERROR_FIELDS, 16),
    rule,
  ]);
  return linesOf([
    `Error Log Entries for device:${device} entries:${errors.length}`,
    rule,
    ...entries,
  ]);
}

export function formatAnaLog(
  { "ANA DESC LIST ": groups, ...header }: AnaPage,
  device: string,
): string {
  const listed = (fields: Record<string, number | bigint | string>): string[] =>
    Object.entries(fields).map(([name, value]) => `${name}\t:\t${value}`);
  return linesOf([
    `Asymmetric Namespace Access Log for NVMe device: ${device}`,
    ...["ANA LOG HEADER :-", ...listed(header), "ANA Log Desc :-"],
    ...groups.flatMap(({ NSIDS, ...group }) => [
      ...listed(group),
      ...NSIDS.map(({ nsid }) => `\tnsid\t:\t${nsid}`),
      "",
    ]),
  ]);
}

const COMMAND_SETS = ["NVM", "KV", "ZNS"];
const EFFECT_BITS = { CSUPP: 0, LBCC: 1, NCC: 2, NIC: 3, CCC: 4, USS: 19 };
/** Command Submission and Execution (CSE), and the Relaxations of it (CSER). */
const RESTRICTIONS = [
  "No command restriction",
  "No other command for same namespace",
  "No other command for any namespace",
];
const RELAXATIONS = ["No CSER defined", "No admin command for any namespace"];

function effectsLine(
  { opcode, title, effects }: CommandEffects,
  prefix: string,
  isHuman: boolean,
): string {
  const line = `${`${prefix}${opcode}`.padEnd(9)}[${title.padEnd(32)}] ${hexDigits(effects, 8)}`;
  if (!isHuman) return line;
  const bits = Object.entries(EFFECT_BITS).map(
    ([name, bit]) => name + (bitsOf(effects, bit) ? "+" : "-"),
  );
  const relaxation = RELAXATIONS[bitsOf(effects, 15, 14)] ?? "Reserved CSER";
  const restriction = RESTRICTIONS[bitsOf(effects, 18, 16)] ?? "Reserved CSE";
  return `${[line, ...bits, relaxation].join("  ")}\n  ${restriction}`;
}

export function formatEffectsLog({ bytes, data }: Page<EffectsPage>, isHuman: boolean): string {
  const sections = (
    isAdmin: boolean,
    name: string,
    prefix: string,
    firstVendors: number,
  ): string[] =>
    [false, true].flatMap((isVendors) => {
      const lines = effectsIn(bytes, isAdmin)
        .filter(({ opcode }) => opcode >= firstVendors === isVendors)
        .map((each) => effectsLine(each, prefix, isHuman));
      const heading = `${isVendors ? "Vendor Specific " : ""}${name} Commands`;
      return lines.length > 0 ? [heading, ...lines, ""] : [];
    });
  return linesOf([
    `${COMMAND_SETS[data.command_set_identifier] ?? "Unknown"} Command Set Log Page`,
    "-".repeat(80),
    ...sections(true, "Admin", "ACS", 0xc0),
    ...sections(false, "I/O", "IOCS", 0x80),
  ]);
}

export function formatResvReport({ regctls, regctlext, ...header }: ReservationPage): string {
  const [name, width] = regctlext ? ["regctlext", 11] : ["regctl", 8];
  const entries = (regctlext ?? regctls!).flatMap((entry, index) => [
    `${name}[${index}] :`,
    ...Object.entries(entry).map(
      ([key, value]: [string, number | bigint | string]) =>
        `  ${key.padEnd(width)}: ${typeof value === "string" ? value : hexDigits(value)}`,
    ),
  ]);
  const fields = Object.entries(header).map(([key, value]) => `${key.padEnd(10)}: ${value}`);
  return linesOf(["", "NVME Reservation status:", "", ...fields, ...entries, ""]);
}
