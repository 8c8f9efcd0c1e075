import { crc32c } from "@node-rs/crc32";
import fc from "fast-check";
import { expect, it } from "vitest";
import { SocketBuffers } from "../src/socket-buffers.js";
import { WriteBatch } from "../src/write-batch.js";

const size = fc.constantFrom(24, 512, 4095, 4096, 8192, 8193, 65_536);
const pieces = fc.array(
  fc.oneof(
    fc.record({ header: fc.constantFrom(24, 72) }),
    fc.record({ chunks: fc.array(size, { minLength: 1, maxLength: 2 }), withCrc: fc.boolean() }),
  ),
  { maxLength: 80, size: "max" },
);

/** A payload's owner reuses its memory as soon as it is released. */
function fill(batch, pieces) {
  const expected = [];
  const releases = [];
  let mark = 0;
  const marked = (length) => {
    expected.push(Buffer.alloc(length, (mark++ % 255) + 1));
    return Buffer.from(expected.at(-1));
  };
  for (const piece of pieces) {
    if (piece.header) {
      batch.copy(marked(piece.header));
      continue;
    }
    const chunks = piece.chunks.map(marked);
    if (piece.withCrc) {
      expected.push(Buffer.alloc(4));
      expected.at(-1).writeUInt32LE(crc32c(Buffer.concat(chunks)));
    }
    const index = releases.push(0) - 1;
    batch.add(
      {
        chunks,
        release() {
          releases[index]++;
          for (const chunk of chunks) chunk.fill(0);
        },
      },
      piece.withCrc,
    );
  }
  return { expected: Buffer.concat(expected), releases };
}

it("keeps its pieces in order, and releases each payload once, sent or not", () => {
  const buffers = new SocketBuffers();
  fc.assert(
    fc.property(pieces, fc.boolean(), (pieces, isSent) => {
      const batch = new WriteBatch(buffers);
      const { expected, releases } = fill(batch, pieces);
      expect(batch.bytes).toBe(expected.length);
      if (isSent) expect(Buffer.concat(batch.seal()).equals(expected)).toBe(true);
      batch.release();
      expect(releases).toEqual(releases.map(() => 1));
    }),
  );
});
