import { printableJson } from "@nvmeof/wire";

/** Indented JSON in which a bigint is a number with all its digits. `JSON.stringify` refuses one. */
export function exactJson(value: unknown, indent = ""): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return printableJson(value);
  const isList = Array.isArray(value);
  const inner = `${indent}  `;
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(
      ([key, member]) =>
        `\n${inner}${isList ? "" : `${printableJson(key)}: `}${exactJson(member, inner)}`,
    );
  const body = members.length > 0 ? `${members.join(",")}\n${indent}` : "";
  return isList ? `[${body}]` : `{${body}}`;
}
