const POLYNOMIAL = 0x82f63b78;
export const TABLE_ENTRIES = 256;

/** Fills `tables` so that table k holds the CRC-32C of a byte followed by `zeros` + k zero bytes. */
export function fillTables(tables: Int32Array, zeros: number): void {
  for (let i = 0; i < tables.length; i++) {
    const isFirst = i < TABLE_ENTRIES;
    let crc = isFirst ? i : tables[i - TABLE_ENTRIES]!;
    for (let bits = isFirst ? 8 * (zeros + 1) : 8; bits > 0; bits--) {
      crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
    }
    tables[i] = crc;
  }
}
