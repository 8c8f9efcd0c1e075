import { NamespaceChannel, ZonedSink } from "@nvmeof/initiator";
import { describe, expect, it } from "vitest";
import { Lab, noise } from "../../../test/support/lab.js";
import { addZoned } from "../../../test/support/zones.js";

function start(format, policy) {
  const lab = new Lab();
  const { zones } = addZoned(lab, 2, { count: 2, zoneBytes: 8192, maxOpen: 1, ...format });
  const { session } = lab.connect();
  const info = session.namespaces[1];
  const disk = new NamespaceChannel(new ZonedSink(session, info), 1, info, policy);
  /** Loses the link just as the controller has taken a write. `meanwhile` follows at once. */
  const loseNextCompletion = (meanwhile = () => undefined) => {
    zones.recordWrite = (...given) => {
      delete zones.recordWrite;
      zones.recordWrite(...given);
      lab.target.controllers[0].destroy("the test");
      meanwhile();
    };
  };
  const write = (offset, data) => lab.wait((done) => disk.write(offset, data, done));
  return { lab, info, zones, write, loseNextCompletion };
}

it("learns a zoned namespace's shape, and leaves room for metadata in an append", () => {
  const zoning = { zoneBytes: 8192, maxOpen: 1, maxActive: Infinity, maxAppendBytes: 2 ** 20 };
  expect(start().info.zoning).toEqual(zoning);
  expect(start({ metadataBytes: 8 }).info.zoning.maxAppendBytes).toBe(2016 * 512);
});

describe("a write whose completion is lost", () => {
  it.each([
    [4096, {}],
    [8192, {}],
    [4096, { metadataBytes: 8, protection: 1 }],
    [4096, { metadataBytes: 16, protection: 1 }, { isLeftToController: true }],
  ])("succeeds once, at %d bytes with %j", (length, format, policy = {}) => {
    const { zones, write, loseNextCompletion } = start(format, policy);
    loseNextCompletion();
    write(0, noise(length));
    expect(zones.writePointerOf(0)).toBe(length / 512);
  });

  it("fails if the zone no longer holds its data", () => {
    const { lab, write, loseNextCompletion } = start();
    loseNextCompletion(() => lab.subsystem.namespaces.get(2).deallocate(0, 1, () => undefined));
    expect(() => write(0, noise(4096))).toThrow(/zone-invalid-write/);
  });

  it("is not mistaken for one that its caller has made twice", () => {
    const { write } = start();
    write(0, noise(4096));
    expect(() => write(0, noise(4096))).toThrow(/zone-invalid-write/);
  });
});

it("a path gives up on a scratch namespace that comes back with other zones", () => {
  const { lab, write } = start({ isScratch: true });
  lab.target.controllers[0].destroy("the test");
  lab.subsystem.removeNamespace(lab.subsystem.namespaces.get(2), () => undefined);
  addZoned(lab, 2, { count: 1, zoneBytes: 16384, isScratch: true });
  expect(() => write(0, noise(4096))).toThrow(/is now another disk/);
});
