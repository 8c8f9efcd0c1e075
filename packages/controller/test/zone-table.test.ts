// The zone state machine against a model that keeps no counts, and is written from the standard's tables.

import fc from "fast-check";
import { expect, it } from "vitest";
import { ZoneTable } from "../dist/zones/zone-table.js";

const CODES = { empty: 1, implicit: 2, explicit: 3, closed: 4, full: 0xe };
const ACTIONS = { close: 1, finish: 2, open: 3, reset: 4, offline: 5 };
const [BOUNDARY, FULL, INVALID_WRITE] = [0x1b8, 0x1b9, 0x1bc];
const [TOO_MANY_ACTIVE, TOO_MANY_OPEN, INVALID_TRANSITION] = [0x1bd, 0x1be, 0x1bf];

/** For each action, the state that follows each state. One that is missing is an invalid transition. */
const NEXT = {
  close: { implicit: "closed", explicit: "closed", closed: "closed" },
  finish: { empty: "full", implicit: "full", explicit: "full", closed: "full", full: "full" },
  open: { empty: "explicit", implicit: "explicit", explicit: "explicit", closed: "explicit" },
  reset: { empty: "empty", implicit: "empty", explicit: "empty", closed: "empty", full: "empty" },
  offline: {},
};
const SELECTED = {
  close: ["implicit", "explicit"],
  finish: ["implicit", "explicit", "closed"],
  open: ["closed"],
  reset: ["implicit", "explicit", "closed", "full"],
  offline: [],
};

class Model {
  #clock = 0;

  constructor(shape) {
    this.shape = shape;
    this.zones = Array.from({ length: shape.count }, () => ({ state: "empty", written: 0 }));
  }

  write(index, from, blocks) {
    const { state, written } = this.zones[index];
    if (state === "full") return FULL;
    if (from !== written) return INVALID_WRITE;
    if (written + blocks > this.shape.capacityBlocks) return BOUNDARY;
    const opens = state === "empty" || state === "closed";
    const status = opens ? this.#open([index], "implicit") : 0;
    if (status !== 0) return status;
    const zone = this.zones[index];
    zone.written += blocks;
    if (zone.written === this.shape.capacityBlocks) zone.state = "full";
    return 0;
  }

  act(action, index) {
    const chosen = [...this.zones.keys()].filter((each) =>
      index === "all" ? SELECTED[action].includes(this.zones[each].state) : each === index,
    );
    if (chosen.some((each) => !NEXT[action][this.zones[each].state])) return INVALID_TRANSITION;
    if (action === "open") return this.#open(chosen, "explicit");
    for (const zone of chosen.map((each) => this.zones[each])) {
      zone.state = NEXT[action][zone.state];
      if (action === "reset") zone.written = 0;
      if (action === "finish") zone.written = this.shape.capacityBlocks;
    }
    return 0;
  }

  /** Tries it on a copy, and keeps that if it is within the limits. */
  #open(chosen, state) {
    const zones = structuredClone(this.zones);
    const inState = (...states) => zones.filter((zone) => states.includes(zone.state));
    const closable = inState("implicit")
      .filter((zone) => !chosen.includes(zones.indexOf(zone)))
      .sort((a, b) => a.openedAt - b.openedAt);
    for (const index of chosen) Object.assign(zones[index], { state, openedAt: this.#clock++ });
    if (inState("implicit", "explicit", "closed").length > this.shape.maxActive)
      return TOO_MANY_ACTIVE;
    while (inState("implicit", "explicit").length > this.shape.maxOpen) {
      if (closable.length === 0) return TOO_MANY_OPEN;
      closable.shift().state = "closed";
    }
    this.zones = zones;
    return 0;
  }
}

const COUNT = 5;
const ZONE_BLOCKS = 8;
const limit = fc.constantFrom(1, 2, 3, 4, Infinity);
const shapes = fc.tuple(fc.constantFrom(1, 5, 8), limit, limit).map(([capacityBlocks, a, b]) => ({
  ...{ count: COUNT, zoneBlocks: ZONE_BLOCKS, capacityBlocks },
  ...{ maxOpen: Math.min(a, b), maxActive: Math.max(a, b) },
}));
const zone = fc.nat(COUNT - 1);
const steps = fc.oneof(
  fc.record({
    zone,
    blocks: fc.integer({ min: 1, max: 4 }),
    miss: fc.constantFrom(0, 0, 0, 0, 1, 7),
  }),
  fc.record({
    zone: fc.oneof({ arbitrary: zone, weight: 4 }, fc.constant("all")),
    action: fc.constantFrom("open", ...Object.keys(ACTIONS)),
  }),
);

function write(table, slba, blocks) {
  const status = table.checkWrite(slba, blocks);
  if (status === 0) table.recordWrite(slba, blocks);
  return status;
}

function act(table, action, index) {
  const chosen = index === "all" ? table.selectedBy(action) : [index];
  const status = table.checkAction(action, chosen);
  if (status === 0) for (const each of chosen) table.recordAction(action, each);
  return status;
}

it("gives the status, the states and the write pointers that a plain model does", () => {
  const seen = new Set();
  const agree = fc.property(
    shapes,
    fc.array(steps, { minLength: 40, maxLength: 80 }),
    (shape, all) => {
      const [table, model] = [new ZoneTable(shape), new Model(shape)];
      for (const { zone, action, blocks, miss } of all) {
        const from = action ? 0 : (model.zones[zone].written + miss) % ZONE_BLOCKS;
        const status = action
          ? act(table, ACTIONS[action], zone)
          : write(table, zone * ZONE_BLOCKS + from, blocks);
        seen.add(status);
        const expected = action ? model.act(action, zone) : model.write(zone, from, blocks);
        const found = model.zones.map((_, i) => [
          table.stateOf(i),
          table.writePointerOf(i) - i * ZONE_BLOCKS,
        ]);
        const modelled = model.zones.map(({ state, written }) => [CODES[state], written]);
        expect([status, found].join()).toBe([expected, modelled].join());
      }
    },
  );
  fc.assert(agree, { numRuns: 150 });
  expect([...seen].sort()).toEqual([
    0,
    BOUNDARY,
    FULL,
    INVALID_WRITE,
    TOO_MANY_ACTIVE,
    TOO_MANY_OPEN,
    INVALID_TRANSITION,
  ]);
});
