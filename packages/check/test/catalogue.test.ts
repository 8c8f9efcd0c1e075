/**
 * Each file in `breakages` exports `breakages`: by a check's ID, a way to break its rule, or a list
 * of ways. It may export `skips` too: by ID, the schemes on which our own target skips the check.
 */

import { CHECKS, FAMILIES } from "@nvmeof/check";
import { describe, expect, test } from "vitest";
import { BrokenTarget, FABRICS } from "./broken-target.js";

const files = Object.values(import.meta.glob("./breakages/*.ts", { eager: true }));
const BREAKAGES = Object.assign({}, ...files.map((file) => file.breakages));
const SKIPS = Object.assign({}, ...files.map((file) => file.skips));
const EVIDENCE = /^sent: .+\nexpected: .+\nreceived: .+/;

test("each check has an ID of its own in its family, and a breakage", () => {
  expect(Object.keys(BREAKAGES).sort()).toEqual(CHECKS.map(({ id }) => id).sort());
  for (const { name, checks } of FAMILIES) {
    for (const { id } of checks) expect(id).toMatch(new RegExp(`^${name}\\.[a-z0-9-]+$`));
  }
});

describe.each(CHECKS.map((check) => [check.id, check]))("%s", (id, check) => {
  test("our target passes over every fabric, and is left with no controller", () => {
    for (const [fabric, scheme] of Object.entries(FABRICS)) {
      const world = new BrokenTarget({ fabric });
      const { result, detail } = world.check(id);
      expect(result, `${fabric}: ${detail}`).toBe(SKIPS[id]?.includes(scheme) ? "skip" : "pass");
      world.clock.advance(1e9);
      expect(world.target.controllers, fabric).toEqual([]);
    }
  });

  test.each([BREAKAGES[id] ?? []].flat())(
    "a target that breaks the rule is caught (%#)",
    (breakage) => {
      const { result, detail } = new BrokenTarget(breakage).check(id);
      expect(result, detail).toBe(breakage.result ?? check.severity);
      expect(detail).toMatch(EVIDENCE);
    },
  );
});
