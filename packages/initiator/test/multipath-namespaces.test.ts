import { NullStore } from "@nvmeof/controller";
import { Submission } from "@nvmeof/initiator";
import { Command } from "@nvmeof/nvme";
import { describe, expect, it } from "vitest";
import { Fabric, INACCESSIBLE, OPTIMIZED } from "./fabric.js";
import { patchIdentify } from "./patch-identify.js";
import { GatedStore, MIB, noise, SECOND } from "../../../test/support/lab.js";

describe("namespaces", () => {
  const sizesOf = (fabric) => {
    fabric.settle();
    return fabric.host.routes.map(({ info, paths }) => [
      info.nsid,
      info.sizeBytes / MIB,
      paths.length,
    ]);
  };
  const remove = ({ subsystem }, nsid) =>
    subsystem.removeNamespace(subsystem.namespaces.get(nsid), () => {});

  it("show as they are added, resized and removed, time after time", () => {
    const fabric = new Fabric();
    const store = new NullStore(MIB);
    fabric.addNamespace(7, store);
    expect(sizesOf(fabric)).toEqual([
      [1, 64, 2],
      [7, 1, 2],
    ]);
    store.sizeBytes = 3 * MIB;
    fabric.subsystem.namespaceChanged({ nsid: 7 });
    expect(sizesOf(fabric)).toEqual([
      [1, 64, 2],
      [7, 3, 2],
    ]);
    remove(fabric, 1);
    expect(sizesOf(fabric)).toEqual([[7, 3, 2]]);
  });

  it("show after a reconnect, and after a look that the controller failed", () => {
    const fabric = new Fabric({ paths: 1 });
    fabric.network.cut();
    fabric.addNamespace(2, new NullStore(MIB));
    fabric.clock.advance(11 * SECOND);
    expect(sizesOf(fabric)).toHaveLength(2);
    fabric.fault({ kind: "status", status: 6, opcode: { isAdmin: true, code: 6 }, count: 1 });
    remove(fabric, 2);
    expect(sizesOf(fabric)).toHaveLength(2);
    fabric.clock.advance(SECOND);
    expect(sizesOf(fabric)).toHaveLength(1);
  });

  it("that take over an NSID get none of the old one's I/O", () => {
    const fabric = new Fabric();
    fabric.setAna(INACCESSIBLE, INACCESSIBLE);
    fabric.settle();
    const waiting = fabric.start("write");
    const store = new GatedStore();
    remove(fabric, 1);
    fabric.addNamespace(1, store);
    fabric.settle();
    fabric.setAna(OPTIMIZED, OPTIMIZED);
    expect(fabric.outcomeAfter(1, fabric.start("write"))).toBe("invalid-namespace");
    expect([waiting.outcome, store.calls]).toEqual(["invalid-namespace", []]);
    store.open();
    expect(fabric.outcomeAfter(1, fabric.start("write", noise(512), fabric.diskOf(1)))).toBe(
      "done",
    );
  });

  it.each([
    [false, "failed"],
    [true, "live"],
  ])(
    "are not reached by a path that came back to another disk (scratch: %s)",
    (isScratch, state) => {
      const fabric = new Fabric({ isScratch });
      patchIdentify(0, 104, [1, 2, 3])(fabric);
      fabric.networks[1].cut();
      fabric.clock.advance(11 * SECOND);
      expect([fabric.states, fabric.spread()]).toEqual([
        ["live", state],
        [12, 0],
      ]);
    },
  );

  it.each([
    [8, "blocks of 256 bytes"],
    [0, "blocks of 1 bytes"],
    [21, "blocks of 2097152 bytes, and moves at most 1048576 in a command"],
    [20, undefined],
  ])("with an LBADS of %i have the flaw: %s", (lbads, flaw) => {
    const beforeConnect = patchIdentify(0, 130, [lbads]);
    expect(new Fabric({ paths: 1, beforeConnect }).host.routes[0].info.flaw).toBe(flaw);
  });

  it("still tell a user's own event request of their changes", () => {
    const fabric = new Fabric();
    const results = [];
    const request = () => {
      const done = (_, completion) => results.push(completion.dw0);
      fabric.host.submitOnce(0, new Submission(Command.of({ opcode: 0x0c }), undefined, done));
    };
    request();
    fabric.clock.advance(600 * SECOND);
    fabric.addNamespace(2);
    fabric.settle();
    request();
    expect([results, fabric.warnings]).toEqual([[0x04_00_02, 0x0c_03_02], []]);
  });
});

it.each([
  [patchIdentify(1, 768, [65]), /they have nqn.* and Aqn/],
  [patchIdentify(0, 104, [1, 2, 3]), /namespace 1 is another disk on each/],
  [patchIdentify(1, 78, [1, 0]), /each has its own controller 1/],
])("paths to different subsystems are refused: %#", (beforeConnect, how) => {
  expect(() => new Fabric({ beforeConnect })).toThrow(how);
});
