import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { crc32cByBits } from "../../../test/support/pdus.js";
import * as wire from "@nvmeof/wire";

const { crc32c, defineLayout, Fifo, inParallel, runTask, until, VirtualClock } = wire;

describe("a layout", () => {
  const Sample = defineLayout(32, {
    a: wire.u16(0),
    b: wire.u32be(2),
    c: wire.u64(8),
    d: wire.text(16, 4, " "),
    e: wire.text(20, 4, "\0"),
  });

  it("puts each field in its place", () => {
    const bytes = Sample.encode({
      a: 0x0102,
      b: 0xfffefdfc,
      c: (1n << 63n) + 5n,
      d: "ab",
      e: "cd",
    });
    expect(wire.toHex(bytes)).toBe(
      "0201fffefdfc0000" + "0500000000000080" + "6162202063640000" + "00".repeat(8),
    );
  });

  it("reads back what it wrote, at any offset", () => {
    const word = fc.stringMatching(/^[a-z]{4}$/);
    const values = fc.record({
      a: fc.nat(0xffff),
      b: fc.nat(2 ** 32 - 1),
      c: fc.bigInt(0n, 2n ** 64n - 1n),
      d: word,
      e: word,
    });
    fc.assert(
      fc.property(values, fc.nat(9), (value, at) => {
        expect(Sample.decode(Buffer.concat([Buffer.alloc(at), Sample.encode(value)]), at)).toEqual(
          value,
        );
      }),
    );
  });

  it("refuses fields that overlap, and values that do not fit", () => {
    expect(() => defineLayout(4, { a: wire.u16(0), b: wire.u16(1) })).toThrow(/follows/);
    expect(() => Sample.encode({ a: 0x10000 })).toThrow(/fits/);
  });
});

describe("CRC-32C", () => {
  it("gives the standard check value", () => {
    expect(crc32c(Buffer.from("123456789"))).toBe(0xe3069283);
  });

  it("agrees with the bitwise definition, however the bytes are divided", () => {
    fc.assert(
      fc.property(fc.uint8Array({ maxLength: 900, size: "max" }), fc.nat(900), (bytes, cut) => {
        expect(crc32c(bytes.subarray(cut), crc32c(bytes.subarray(0, cut)))).toBe(
          crc32cByBits(bytes),
        );
      }),
    );
  });
});

it("a Fifo behaves as an array does", () => {
  fc.assert(
    fc.property(
      fc.array(fc.integer({ min: -2, max: 4 }), { maxLength: 400, size: "max" }),
      (steps) => {
        const [fifo, array] = [new Fifo(), []];
        steps.forEach((step, i) => {
          if (step < 0) expect(fifo.shift()).toBe(array.shift());
          else if (step < 4) [fifo, array].forEach((each) => each.push(i));
          else {
            const matches = (item) => item % 7 === 0;
            const at = array.findIndex(matches);
            expect(fifo.remove(matches)).toBe(at < 0 ? undefined : array.splice(at, 1)[0]);
          }
          expect([fifo.length, fifo.peek()]).toEqual([array.length, array[0]]);
        });
        expect(fifo.takeAll()).toEqual(array);
      },
    ),
  );
});

it("a virtual clock runs timers by time, then in the order that they were set", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(20), fc.boolean()), { size: "medium" }), (timers) => {
      const clock = new VirtualClock();
      const ran = [];
      timers.forEach(([delay, isKept], i) => {
        const timer = clock.after(delay, () => ran.push([clock.nowNs(), i]));
        if (!isKept) timer.cancel();
      });
      clock.advance(20);
      const kept = timers.flatMap(([delay, isKept], i) => (isKept ? [[delay, i]] : []));
      expect(ran).toEqual(kept.sort(([a], [b]) => a - b));
    }),
  );
});

it("a virtual clock keeps that order for events that set others", () => {
  const delays = fc.array(fc.nat(6), { maxLength: 3 });
  fc.assert(
    fc.property(fc.array(delays, { maxLength: 400, size: "max" }), (offspring) => {
      const clock = new VirtualClock();
      const [set, ran] = [[], []];
      const add = (delay) => {
        const event = [clock.nowNs() + delay, set.length];
        set.push(event);
        clock.schedule(delay, run, event[1]);
      };
      const run = (id) => {
        ran.push([clock.nowNs(), id]);
        offspring[id]?.forEach(add);
      };
      for (let i = 0; i < 60; i++) add(i % 5);
      expect(clock.runUntil(() => false)).toBe(false);
      expect(ran).toEqual(set.sort(([a], [b]) => a - b));
    }),
  );
});

it("cancelling a virtual timer that has run leaves later ones alone", () => {
  const clock = new VirtualClock();
  let hasRun = false;
  const first = clock.after(1, () => clock.after(1, () => (hasRun = true)));
  clock.advance(1);
  first.cancel();
  clock.advance(1);
  expect(hasRun).toBe(true);
});

describe("tasks", () => {
  it("take any number of steps that settle at once", () => {
    let outcome;
    function* count() {
      let total = 0;
      for (let i = 0; i < 100_000; i++) total += yield* wire.finished(1);
      return total;
    }
    runTask(count(), (ended) => (outcome = ended));
    expect(outcome).toEqual({ value: 100_000 });
  });

  it("run so many at a time, and start no more after a failure", () => {
    const clock = new VirtualClock();
    const starts = [];
    const outcomes = [];
    const error = new Error("the fourth failed");
    const step = (index) =>
      until((settle) => {
        starts.push(clock.nowNs());
        clock.after(10, () => settle(index === 3 ? { error } : { value: index }));
      });
    runTask(inParallel(10, 2, step), (outcome) => outcomes.push(outcome));
    clock.advance(1000);
    expect([starts, outcomes]).toEqual([[0, 0, 10, 10, 20], [{ error }]]);
  });
});

it("a step that throws as it starts fails its task, whose clean-up runs", () => {
  const seen = [];
  function* task() {
    try {
      yield* until(() => JSON.parse("{"));
    } finally {
      seen.push("cleaned");
    }
  }
  runTask(task(), ({ error }) => seen.push(error.name));
  expect(seen).toEqual(["cleaned", "SyntaxError"]);
});
