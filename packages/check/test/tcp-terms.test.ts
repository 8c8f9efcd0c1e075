import { CHECKS } from "@nvmeof/check";
import { DEFAULT_TCP_TARGET, serveTcp } from "@nvmeof/transport-tcp";
import { expect, test } from "vitest";
import { BrokenTarget } from "./broken-target.js";

/** The checks of TCP that do not pass against a sound target with these settings. */
function exceptionsWith(settings, breakage = {}) {
  const target = new BrokenTarget(breakage);
  const { address, clock, log, addPort } = target;
  const all = { ...DEFAULT_TCP_TARGET, ...settings, clock, log };
  target.shared("listener", () => serveTcp(address, all, addPort));
  return CHECKS.filter(({ id }) => id.startsWith("tcp"))
    .map((check) => target.check(check))
    .filter(({ result }) => result !== "pass")
    .map(({ id, result, detail }) => `${id}: ${result === "skip" ? result : detail}`);
}

test("a target may require digests, wide alignment and short PDUs", () => {
  const settings = {
    headerDigest: "required",
    dataDigest: "required",
    cpda: 31,
    maxH2cDataBytes: 4096,
  };
  const host = { hdrDigest: true, dataDigest: true };
  expect(exceptionsWith(settings, { fabric: "TCP with digests", host })).toEqual([]);
});

test("a target is not held to the rules of what it does not offer", () => {
  const settings = { headerDigest: "refused", dataDigest: "refused", inCapsuleBytes: 0 };
  expect(exceptionsWith(settings)).toEqual([
    "tcp.digests: skip",
    "tcp.in-capsule: skip",
    "tcp-errors.header-digest: skip",
    "tcp-errors.data-digest: skip",
  ]);
});
