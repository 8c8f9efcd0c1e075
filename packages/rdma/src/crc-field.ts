/** A CRC travels with its lowest byte first, unlike every other field of InfiniBand and iWARP. */

export function putCrc(bytes: Uint8Array, at: number, length: number, crc: number): void {
  for (let i = 0; i < length; i++) bytes[at + i] = crc >> (8 * i);
}

export function crcAt(bytes: Uint8Array, at: number, length: number): number {
  let crc = 0;
  for (let i = 0; i < length; i++) crc |= bytes[at + i]! << (8 * i);
  return crc;
}
