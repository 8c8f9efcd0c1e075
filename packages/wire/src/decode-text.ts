import libraries from "./libraries.cjs";

/**
 * A user's file as text, by the WHATWG Encoding standard's "decode": it is UTF-8 unless a byte-order
 * mark says UTF-16, the mark is dropped, and each malformed sequence becomes U+FFFD.
 */
export function decodeText(bytes: Uint8Array): string {
  return libraries.encoding().legacyHookDecode(bytes, "utf-8");
}

/** The same, for a file that comes in pieces, of which `start` is the first. */
export function textDecoderFor(start: Uint8Array): {
  decode(bytes?: Uint8Array, options?: { stream: boolean }): string;
} {
  const { TextDecoder, getBOMEncoding } = libraries.encoding();
  return new TextDecoder(getBOMEncoding(start) ?? "utf-8");
}
