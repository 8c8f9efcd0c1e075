/** Records of blktrace's format, spelt out without the product's reader. */

export const STEP = { queued: 1, merged: 2, issued: 7, completed: 8 };
export const KIND = {
  read: 1,
  write: 2,
  flush: 4,
  sync: 8,
  notify: 0x400,
  discard: 0x2000,
  fua: 0x8000,
};
const OF_STEP = {
  [STEP.queued]: 0x10,
  [STEP.merged]: 0x10,
  [STEP.issued]: 0x40,
  [STEP.completed]: 0x80,
};

export interface BlktraceRecord {
  us: number;
  kind: number;
  step?: number;
  sector?: number;
  bytes?: number;
  minor?: number;
  dataBytes?: number;
}

export function blktraceOf(records: BlktraceRecord[], isLittle = true): Buffer {
  const parts = records.map((record, index) => {
    const {
      us,
      kind,
      step = STEP.queued,
      sector = 0,
      bytes = 0,
      minor = 0,
      dataBytes = 0,
    } = record;
    const view = new DataView(new ArrayBuffer(48 + dataBytes));
    view.setUint32(0, 0x65617407, isLittle);
    view.setUint32(4, index + 1, isLittle);
    view.setBigUint64(8, BigInt(us * 1000), isLittle);
    view.setBigUint64(16, BigInt(sector), isLittle);
    view.setUint32(24, bytes, isLittle);
    view.setUint32(28, (kind | (OF_STEP[step] ?? 0)) * 0x10000 + step, isLittle);
    view.setUint32(36, 259 * 2 ** 20 + minor, isLittle);
    view.setUint16(46, dataBytes, isLittle);
    return Buffer.from(view.buffer);
  });
  return Buffer.concat(parts);
}
