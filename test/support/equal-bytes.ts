import { expect } from "vitest";

// Vitest compares bytes as it does any other keys, which takes a second for each megabyte. This
// only says sooner that two arrays of one class are equal, and leaves every other case to vitest.
expect.addEqualityTesters([
  (a, b) =>
    (a instanceof Uint8Array && a.constructor === b?.constructor && Buffer.compare(a, b) === 0) ||
    undefined,
]);
