import { printableJson } from "@nvmeof/wire";
import { expect, it } from "vitest";

it("escapes all that could steer a terminal, and loses nothing", () => {
  const name = "é\n\x1b\x7f\x9b\u202e\u2028\u{e0041}";
  const json = printableJson([name], 1);
  expect(json).toBe('[\n "é\\n\\u001b\\u007f\\u009b\\u202e\\u2028\\udb40\\udc41"\n]');
  expect(JSON.parse(json)).toEqual([name]);
});
