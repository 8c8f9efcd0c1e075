// NVMe/TCP by hand, with none of the product's codecs, so that a mistake there cannot cancel out.

export function crc32cByBits(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return ~crc >>> 0;
}

/** Little-endian fields, each as [offset, size, value]. */
export function packed(length, ...fields) {
  const bytes = Buffer.alloc(length);
  for (const [offset, size, value] of fields) bytes.writeUIntLE(value, offset, size);
  return bytes;
}

const digestOf = (bytes) => packed(4, [0, 4, crc32cByBits(bytes)]);

/** `body` is the header after its first eight bytes. */
export function pdu(type, body, { data, flags = 0, digests = 0 } = {}) {
  const hlen = 8 + body.length;
  const used = data ? digests : digests & 1;
  const pdo = hlen + (used & 1 ? 4 : 0);
  const plen = pdo + (data?.length ?? 0) + (used & 2 ? 4 : 0);
  const common = packed(
    8,
    [0, 1, type],
    [1, 1, flags | used],
    [2, 1, hlen],
    [3, 1, data ? pdo : 0],
    [4, 4, plen],
  );
  const header = Buffer.concat([common, body]);
  const parts = [header, used & 1 && digestOf(header), data, used & 2 && digestOf(data)];
  return Buffer.concat(parts.filter(Boolean));
}

export const icReq = ({ pfv = 0, hpda = 0, digests = 0 } = {}) =>
  pdu(0, packed(120, [0, 2, pfv], [2, 1, hpda], [3, 1, digests]));

export const icResp = ({ pfv = 0, cpda = 0, digests = 0, maxh2cdata = 131_072 } = {}) =>
  pdu(1, packed(120, [0, 2, pfv], [2, 1, cpda], [3, 1, digests], [4, 4, maxh2cdata]));

/** The header body that H2CData, C2HData and R2T share. */
export const transfer = (cid, ttag, offset, length) =>
  packed(16, [0, 2, cid], [2, 2, ttag], [4, 4, offset], [8, 4, length]);

export const response = (cid, status = 0) => pdu(5, packed(16, [12, 2, cid], [14, 2, status << 1]));

export function sqe({ opcode, flags = 0x40, cid = 0, nsid = 0, sgl = [0x5a, 0], ...dwords }) {
  const [sglType, sglLength, sglAddress = 0] = sgl;
  return packed(
    64,
    ...[
      [0, 1, opcode],
      [1, 1, flags],
      [2, 2, cid],
      [4, 4, nsid],
    ],
    ...[
      [24, 6, sglAddress],
      [32, 4, sglLength],
      [39, 1, sglType],
    ],
    ...Object.entries(dwords).map(([name, value]) => [Number(name.slice(3)) * 4, 4, value >>> 0]),
  );
}

/** The whole PDUs at the start of `bytes`, and the bytes after them. */
export function splitPdus(bytes) {
  const pdus = [];
  let rest = bytes;
  while (rest.length >= 8 && rest.length >= rest.readUInt32LE(4)) {
    const whole = rest.subarray(0, rest.readUInt32LE(4));
    const [type, flags, hlen, pdo] = whole;
    const data = pdo === 0 ? whole.subarray(0, 0) : whole.subarray(pdo, flags & 2 ? -4 : undefined);
    pdus.push({ type, flags, hlen, pdo, data, bytes: whole });
    rest = rest.subarray(whole.length);
  }
  return { pdus, rest };
}

export function completionOf({ bytes }) {
  const field = bytes.readUInt16LE(22) >>> 1;
  return {
    dw0: bytes.readUInt32LE(8),
    dw1: bytes.readUInt32LE(12),
    sqhd: bytes.readUInt16LE(16),
    sqid: bytes.readUInt16LE(18),
    cid: bytes.readUInt16LE(20),
    status: field & 0x7ff,
    retryDelay: (field >>> 11) & 3,
    doNotRetry: (field & 0x4000) !== 0,
  };
}

export const terminationOf = ({ type, bytes }) => ({
  type,
  fes: bytes.readUInt16LE(8),
  fei: bytes.readUInt32LE(10),
});
