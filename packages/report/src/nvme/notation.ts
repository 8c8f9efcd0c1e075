/** Numbers and bytes as nvme-cli writes them. */

import { type Notation, statusTitle, temperatureText } from "@nvmeof/host-runtime/inspection";
import { TransportType } from "@nvmeof/nvme";

type Whole = number | bigint;

const SI_PREFIXES = ["", "k", "M", "G", "T", "P", "E", "Z", "Y"];
/** The health log counts data in thousands of 512-byte units. */
const DATA_UNIT_BYTES = 512_000;
const TRANSPORT_ERRORS: Readonly<Record<number, string>> = {
  0: "The transport type is not indicated or the error is not transport related",
  [TransportType.rdma]: "RDMA Transport error",
  [TransportType.fc]: "Fibre Channel Transport error",
  [TransportType.tcp]: "TCP Transport error",
  [TransportType.loop]: "Intra-host Transport error",
};
const BYTES_PER_ROW = 16;

export const linesOf = (lines: readonly string[]): string =>
  lines.map((line) => `${line}\n`).join("");

export const hexDigits = (value: Whole, digits = 0): string =>
  value.toString(16).padStart(digits, "0");

/** As in C, zero has no `0x`. */
export const hex = (value: Whole, digits = 0): string =>
  value ? `0x${hexDigits(value, digits)}` : hexDigits(0, digits);

function inSiUnits(bytes: number): string {
  const power = Math.max(
    SI_PREFIXES.findLastIndex((_, index) => bytes >= 1000 ** index),
    0,
  );
  return `${(bytes / 1000 ** power).toFixed(2)} ${SI_PREFIXES[power]!}B`;
}

export const NOTATIONS: Readonly<Record<Notation, (value: Whole) => string>> = {
  decimal: String,
  hex,
  percent: (value) => `${value}%`,
  kelvins: (value) => temperatureText(Number(value)),
  units: (value) => `${value} (${inSiUnits(Number(value) * DATA_UNIT_BYTES)})`,
  status: (value) => `${hex(value)} (${statusTitle(Number(value))})`,
  trtype: (value) => `${hex(value)} (${TRANSPORT_ERRORS[Number(value)] ?? "Reserved"})`,
};

/** Rows of sixteen bytes, in hex and as text. */
export function hexDump(bytes: Uint8Array): string {
  const columns = Array.from({ length: BYTES_PER_ROW }, (_, column) => `  ${hexDigits(column)}`);
  const rows = [`     ${columns.join("")}`];
  for (let at = 0; at < bytes.length; at += BYTES_PER_ROW) {
    const row = bytes.subarray(at, at + BYTES_PER_ROW);
    const digits = Array.from(row, (byte) => hexDigits(byte, 2)).join(" ");
    const text = String.fromCharCode(...row).replace(/[^!-~]/g, ".");
    // nvme-cli sets the text of a short row one column further out.
    const width = row.length < BYTES_PER_ROW ? 3 * BYTES_PER_ROW : 0;
    rows.push(`${hexDigits(at, 4)}: ${digits.padEnd(width)} "${text}"`);
  }
  return linesOf(rows);
}
