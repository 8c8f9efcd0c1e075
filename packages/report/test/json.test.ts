import fc from "fast-check";
import { expect, it } from "vitest";
import { jsonParts } from "../src/json.js";

it("writes in parts what JSON.stringify writes whole", () => {
  fc.assert(
    fc.property(
      fc.dictionary(fc.string(), fc.option(fc.jsonValue(), { nil: undefined })),
      (object) => {
        expect([...jsonParts(object)].join("")).toBe(`${JSON.stringify(object, null, 2)}\n`);
      },
    ),
  );
});
