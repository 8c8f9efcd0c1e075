/** JSON escapes only the first 32 controls. Others can steer a terminal too, or turn its text round. */
const UNPRINTABLE = /(?!\n)[\p{C}\p{Zl}\p{Zp}]/gu;

const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** JSON for a value that may quote a peer. It is safe to show, and parses to the same value. */
export function printableJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNPRINTABLE, (character) =>
    character.split("").map(escaped).join(""),
  );
}
