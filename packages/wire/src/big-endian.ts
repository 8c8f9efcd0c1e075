/** Header fields on a data path, where making a DataView would cost more than all that is read through it. */

export const get16be = (bytes: Uint8Array, at: number): number =>
  (bytes[at]! << 8) | bytes[at + 1]!;

export const get24be = (bytes: Uint8Array, at: number): number =>
  (bytes[at]! << 16) | get16be(bytes, at + 1);

export const get32be = (bytes: Uint8Array, at: number): number =>
  ((bytes[at]! << 24) | get24be(bytes, at + 1)) >>> 0;

export const get64be = (bytes: Uint8Array, at: number): bigint =>
  (BigInt(get32be(bytes, at)) << 32n) | BigInt(get32be(bytes, at + 4));

export function put32be(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value >>> 24;
  bytes[at + 1] = value >>> 16;
  bytes[at + 2] = value >>> 8;
  bytes[at + 3] = value;
}

export function put64be(bytes: Uint8Array, at: number, value: bigint): void {
  put32be(bytes, at, Number(BigInt.asUintN(32, value >> 32n)));
  put32be(bytes, at + 4, Number(BigInt.asUintN(32, value)));
}
