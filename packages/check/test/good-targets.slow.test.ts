/** The checks that look at namespaces, against targets that are unusual and yet break no rule. */

import { createHash } from "node:crypto";
import { chooseChecks } from "@nvmeof/check";
import {
  AdminOpcode,
  AnaState,
  DataDirection,
  IoOpcode,
  ReservationType,
  Status,
} from "@nvmeof/nvme";
import { describe, expect, test } from "vitest";
import { MIB, noise } from "../../../test/support/lab.js";
import { BrokenTarget, identifiesAs, isAdmin, isIo } from "./broken-target.js";

const FAMILIES = [
  "identify",
  "logs",
  "features",
  "events",
  "status",
  "ana",
  "reservations",
  "data",
];
const OTHER_HOST = { name: "another", hostid: new Uint8Array(16).fill(7) };

/** Leaves the subsystem with these namespaces alone. */
const withOnly = (...all) => ({
  setUp(world) {
    for (const each of [...world.subsystem.namespaces.values()]) {
      world.subsystem.removeNamespace(each, () => {});
    }
    world.settle();
    for (const [i, settings] of all.entries()) {
      world.addFormatted(settings.nsid ?? i + 1, { blockBytes: 512, ...settings });
    }
  },
});

const withOne = (change, rest) => ({
  setUp(world) {
    withOnly({}).setUp(world);
    change(world.subsystem.namespaces.get(1), world);
  },
  ...rest,
});

function reserve({ reservation }, type) {
  reservation.register(OTHER_HOST, 1n);
  if (type) reservation.acquire(reservation.find(OTHER_HOST), type);
}

const inState = (state) => ({
  ...withOnly({}),
  onCommand: ({ world }) =>
    world.target.controllers.forEach(({ port }) => (port.anaStates[1] = state)),
});

function fillWithNoise({ subsystem }) {
  for (const { store, zones } of subsystem.namespaces.values()) {
    if (!zones) store.write(0, noise(store.sizeBytes), () => {});
  }
}

/** All that a check must leave as it found it. */
function stateOf({ subsystem }) {
  return [...subsystem.namespaces.values()].map(({ store, reservation, isProtectedByHost }) => {
    const hash = createHash("md5");
    store.read(0, store.sizeBytes, (_, payload) => {
      for (const chunk of payload.chunks) hash.update(chunk);
      payload.release();
    });
    const { type, registrants } = reservation.snapshot();
    return { data: hash.digest("hex"), type, registrants, isProtectedByHost };
  });
}

/** What each is, a check that it must still pass, and one that it must skip, with the reason. */
const UNUSUAL = [
  ["no namespace", withOnly(), "identify.namespace-list", ["data.round-trip", /no namespace/]],
  ["a lone high NSID", withOnly({ nsid: 65_535, blockBytes: 4096 }), "data.round-trip"],
  ["metadata", withOnly({ metadataBytes: 64 }), "data.copy", ["data.protection", /no protection/]],
  [
    "protection of types 2 and 3",
    withOnly(
      { metadataBytes: 16, protection: 2, isProtectionFirst: true },
      { blockBytes: 4096, metadataBytes: 64, protection: 3 },
    ),
    "data.protection",
  ],
  [
    "zones",
    withOnly({ zoning: { zoneBytes: MIB, capacityBytes: MIB / 2 } }),
    "status.read-past-end",
    ["data.round-trip", /is zoned/],
  ],
  [
    "a read-only namespace",
    withOnly({ readOnly: true }),
    "data.reads-agree",
    ["data.flush", /write protected/],
  ],
  ["a read-only namespace before another", withOnly({ readOnly: true }, {}), "data.flush"],
  [
    "an inaccessible group",
    inState(AnaState.inaccessible),
    "ana.states",
    ["data.flush", /inaccessible/],
  ],
  [
    "a group that is changing",
    inState(AnaState.change),
    "ana.states",
    ["data.flush", /transition/],
  ],
  [
    "the smallest MDTS",
    { ...withOnly({ blockBytes: 4096, metadataBytes: 8 }), limits: { maxTransferBytes: 8192 } },
    "status.transfer-limit",
  ],
  [
    "one I/O queue of two entries",
    { ...withOnly({}), limits: { maxIoQueues: 1, maxQueueEntries: 2 } },
    "data.many-at-once",
  ],
  [
    "another host's key",
    withOne((each) => reserve(each)),
    "data.flush",
    ["reservations.clear", /has a registrant/],
  ],
  [
    "another host's reservation",
    withOne((each) => reserve(each, ReservationType.writeExclusive)),
    "reservations.report-form",
    ["features.write-protection", /is reserved/],
  ],
  [
    "another host's exclusive access",
    withOne((each) => reserve(each, ReservationType.exclusiveAccess)),
    "ana.states",
    ["data.reads-agree", /reservation-conflict/],
  ],
  [
    "nothing optional",
    {
      ...withOnly({}),
      ...identifiesAs({ oncs: 0, nwpc: 0, vwc: 0, lpa: 0, oaes: 0, cmic: 2, ver: 0x10201 }),
    },
    "data.round-trip",
    ["data.compare", /no Compare/],
  ],
];

test.each(UNUSUAL)(
  "a target with %s passes, and is left as it was",
  (_, target, passed, skipped) => {
    const world = new BrokenTarget(target);
    fillWithNoise(world);
    const before = stateOf(world);
    const results = new Map(chooseChecks(FAMILIES).map(({ id }) => [id, world.check(id)]));
    const faults = [...results.values()].filter(
      ({ result }) => result === "fail" || result === "warn",
    );
    expect(faults).toEqual([]);
    expect(results.get(passed).result).toBe("pass");
    if (skipped) {
      const detail = expect.stringMatching(skipped[1]);
      expect(results.get(skipped[0])).toMatchObject({ result: "skip", detail });
    }
    expect(stateOf(world)).toEqual(before);
  },
);

describe("a target that drops the connection is left as it was", () => {
  const changes = (x) =>
    !x.sent.isFabrics &&
    (x.queue.qid === 0
      ? isAdmin(x, AdminOpcode.setFeatures)
      : x.sent.direction !== DataDirection.toHost);
  const writers = chooseChecks(FAMILIES).filter(({ writes }) => writes);

  test.each(writers.map(({ id }) => id))("at any of the changes of %s, or of its undoing", (id) => {
    let left;
    const world = new BrokenTarget({
      ...withOnly(id === "data.protection" ? { metadataBytes: 8, protection: 1 } : {}),
      limits: { maxTransferBytes: 32_768 },
      onReply: (x) => changes(x) && left-- === 0 && x.disconnect(),
    });
    fillWithNoise(world);
    const before = stateOf(world);
    // The steps grow, so that a long check is not run once for each of its commands.
    for (let nth = 0; !(left >= 0); nth += 1 + (nth >> 2)) {
      left = nth;
      expect(world.check(id).detail).not.toContain("could not");
      expect(stateOf(world), `after change ${nth}`).toEqual(before);
    }
  });
});

test("blocks that cannot be read are not written", () => {
  const world = new BrokenTarget({
    onCommand: (x) =>
      isIo(x, IoOpcode.read) &&
      x.sent.slba > 0 &&
      x.answer({ status: Status.unrecoveredReadError }),
  });
  expect(world.check("data.round-trip")).toMatchObject({
    result: "skip",
    detail: expect.stringContaining("cannot be saved"),
  });
  expect(world.exchanges.filter((x) => isIo(x, IoOpcode.write))).toEqual([]);
});

test("a host that registers during the check of Clear keeps its key", () => {
  const world = new BrokenTarget({
    onReply: (x) =>
      isIo(x, IoOpcode.reservationAcquire) && reserve(x.world.subsystem.namespaces.get(1)),
  });
  expect(world.check("reservations.clear").result).toBe("skip");
  expect(world.subsystem.namespaces.get(1).reservation.registrants).toMatchObject([{ key: 1n }]);
});
