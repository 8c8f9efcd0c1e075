import { blockCommand, SglType } from "@nvmeof/nvme";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { pdu } from "../../../test/support/pdus.js";
import { framingOf } from "../src/pdu.js";
import { PduReader } from "../src/pdu-reader.js";
import { PduWriter } from "../src/pdu-writer.js";

const MAX_DATA_BYTES = 600;

it("the writer's bytes are those that Linux 6.12 sent, digests included", () => {
  const sent = [];
  const writer = new PduWriter({ write: (bytes) => sent.push(Buffer.from(bytes).toString("hex")) });
  writer.framing = framingOf(3, 0);
  const read = Object.assign(blockCommand(2, 1, 0, 8), { cid: 1 });
  read.setSgl(SglType.transport, 4096);
  writer.command(read);
  writer.response({ dw0: 0, dw1: 0, sqhd: 2, sqid: 1, cid: 1, status: 0 });
  writer.transfer(9, 0, { cccid: 5, ttag: 4, offset: 0, length: 131_072 });
  expect(sent).toEqual([
    "040148004c0000000240010001000000" +
      "0".repeat(48) +
      "001000000000005a" +
      "0".repeat(16) +
      "07" +
      "0".repeat(30) +
      "0704808b",
    "050118001c0000000000000000000000020001000100000074290e29",
    "090118001c000000050004000000000000000200000000003b6eb211",
  ]);
});

/**
 * All that a reader reports of `stream`, pushed in pieces of the sizes in `cuts`. By `gaps`, each
 * piece goes into the reader's gap, or is pushed although the gap was asked for, or is only pushed.
 */
function eventsOf(stream, digests, cuts, pauses = false, gaps = ["ignore"]) {
  const events = [];
  const reader = new PduReader({
    ruleFor: (type) => (type === 7 ? { hlen: 24, maxDataBytes: MAX_DATA_BYTES } : undefined),
    onHeader(header) {
      events.push({ header: Buffer.from(header.copy()) });
      if (pauses) reader.pause();
    },
    bufferFor(length) {
      expect(length).toBeLessThanOrEqual(MAX_DATA_BYTES);
      return new Uint8Array(length);
    },
    onData: (data, isGood) => events.push({ data: Buffer.from(data), isGood }),
    onViolation: ({ fes, fei }) => events.push({ fes, fei }),
  });
  reader.framing = framingOf(digests, 0);
  for (let at = 0, i = 0; at < stream.length; i++) {
    const piece = Uint8Array.from(stream.subarray(at, (at += cuts[i % cuts.length])));
    const use = gaps[i % gaps.length];
    const gap = use === "ignore" ? undefined : reader.nextGap();
    const inGap = gap && use === "fill" ? Math.min(gap.length, piece.length) : 0;
    if (inGap > 0) {
      gap.set(piece.subarray(0, inGap));
      reader.onGapFilled(inGap);
    }
    reader.push(piece.subarray(inGap));
    piece.fill(0xee);
    if (i % 3 === 0) reader.resume();
  }
  for (let i = 0; i < 10; i++) reader.resume();
  return events;
}

describe("the reader", () => {
  const part = fc.record({
    body: fc.uint8Array({ minLength: 16, maxLength: 16 }),
    data: fc.option(fc.uint8Array({ minLength: 1, maxLength: MAX_DATA_BYTES, size: "large" }), {
      nil: undefined,
    }),
  });
  const parts = fc.array(part, { minLength: 1, maxLength: 5 });
  const cuts = fc.array(
    fc.oneof(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 900 })),
    { minLength: 1 },
  );
  const encode = (all, digests) => all.map(({ body, data }) => pdu(7, body, { data, digests }));

  it("finds the same PDUs however the stream is cut, and across pauses", () => {
    fc.assert(
      fc.property(parts, fc.nat(3), cuts, fc.boolean(), (all, digests, sizes, pauses) => {
        const pdus = encode(all, digests);
        const expected = all.flatMap(({ data }, i) => [
          { header: pdus[i].subarray(0, 24) },
          ...(data ? [{ data: Buffer.from(data), isGood: true }] : []),
        ]);
        expect(eventsOf(Buffer.concat(pdus), digests, sizes, pauses)).toEqual(expected);
      }),
    );
  });

  it("finds the same PDUs when the stream puts data straight into its gaps", () => {
    const gaps = fc.array(fc.constantFrom("fill", "ask", "ignore"), { minLength: 1 });
    const cutsAtHeaders = fc.oneof(cuts, fc.constantFrom([24, 900], [28, 900]));
    fc.assert(
      fc.property(parts, fc.nat(3), cutsAtHeaders, fc.boolean(), gaps, (all, digests, ...how) => {
        const stream = Buffer.concat(encode(all, digests));
        expect(eventsOf(stream, digests, ...how)).toEqual(eventsOf(stream, digests, [Infinity]));
      }),
      { numRuns: 300 },
    );
  });

  it("notices any flipped bit under both digests, in the same way however the stream is cut", () => {
    fc.assert(
      fc.property(parts, cuts, fc.nat(), fc.boolean(), (all, sizes, bit, inFirstHeader) => {
        const stream = Buffer.concat(encode(all, 3));
        stream[(bit >> 3) % (inFirstHeader ? 28 : stream.length)] ^= 1 << (bit & 7);
        const events = eventsOf(stream, 3, [stream.length]);
        expect(events.filter(({ fes, isGood }) => fes || isGood === false)).toHaveLength(1);
        expect(eventsOf(stream, 3, sizes)).toEqual(events);
      }),
      { numRuns: 300 },
    );
  });
});
