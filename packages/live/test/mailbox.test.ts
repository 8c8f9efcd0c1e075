import fc from "fast-check";
import { expect, it } from "vitest";
import { Mailbox } from "../src/mailbox.js";

const SLOTS = 7;

it("delivers each written slot once, in order, with its last value", () => {
  const write = fc.tuple(fc.nat(SLOTS - 1), fc.nat(2 ** 32 - 1));
  fc.assert(
    fc.property(fc.array(fc.array(write, { size: "medium" })), (rounds) => {
      const buffer = Mailbox.allocate(SLOTS);
      const [writer, reader] = [new Mailbox(buffer, SLOTS), new Mailbox(buffer, SLOTS)];
      for (const writes of rounds) {
        const delivered = [];
        for (const [slot, value] of writes) writer.post(slot, value);
        reader.drain((...each) => delivered.push(each));
        expect(delivered).toEqual([...new Map(writes)]);
      }
    }),
  );
});
