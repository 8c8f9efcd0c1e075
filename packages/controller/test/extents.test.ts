import fc from "fast-check";
import { expect, it } from "vitest";
import { Extents } from "../src/stores/extents.js";

it.each([0, 2 ** 53 - 64])("finds the gaps between any extents, from byte %d", (base) => {
  const extent = fc
    .uniqueArray(fc.nat(64), { minLength: 2, maxLength: 2 })
    .map((ends) => ({ start: base + Math.min(...ends), end: base + Math.max(...ends) }));
  const property = fc.property(fc.array(extent, { maxLength: 4 }), extent, (added, asked) => {
    const extents = new Extents();
    for (const each of added) extents.add(each);
    const expected = [];
    for (let at = asked.start; at < asked.end; at++) {
      if (added.some(({ start, end }) => start <= at && at < end)) continue;
      if (expected.at(-1)?.end === at) expected.at(-1).end++;
      else expected.push({ start: at, end: at + 1 });
    }
    expect(extents.gapsIn(asked)).toEqual(expected);
  });
  fc.assert(property);
});
