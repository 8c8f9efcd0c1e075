import libraries from "./libraries.cjs";

/**
 * A user's file as text, by the WHATWG Encoding standard's "decode": it is UTF-8 unless a byte-order
 * mark says UTF-16, the mark is dropped, and each malformed sequence becomes U+FFFD.
 */
export function decodeText(bytes: Uint8Array): string {
  return libraries.encoding().legacyHookDecode(bytes, "utf-8");
}
