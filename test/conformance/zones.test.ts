import { NamespaceChannel, ZoneChannel, ZonedSink } from "@nvmeof/initiator";
import { gather } from "@nvmeof/wire";
import { describe, expect, it } from "vitest";
import { MIB, noise } from "../support/lab.js";
import { TRANSPORTS } from "../support/transports.js";
import { World } from "../support/world.js";
import { addZoned } from "../support/zones.js";

const ZONE_BLOCKS = 1024;
const [FINISH, RESET] = [2, 4];
const [EMPTY, IMPLICITLY_OPEN, FULL] = [1, 2, 0xe];

describe.each(TRANSPORTS)("zones over %s", (_, { join }) => {
  function start(options) {
    const world = new World({ limits: { maxTransferBytes: 32_768 } });
    addZoned(world, 2, { count: 600, zoneBytes: MIB / 2, ...options });
    const { session } = world.connect({ transport: join(world), queues: [16] });
    const info = session.namespaces[1];
    const disk = new NamespaceChannel(new ZonedSink(session, info), 1, info);
    const read = (lba, length) => {
      const data = Buffer.alloc(length);
      world.wait((done) => disk.read(lba * 512, data, done));
      return data;
    };
    return { world, disk, read, zones: new ZoneChannel(session, 1, info) };
  }

  it.each([{}, { metadataBytes: 8, protection: 1 }])(
    "lands each of many appends where it says, with %j",
    (format) => {
      const { world, zones, read } = start(format);
      // A long one must be fetched, and the short ones in their capsules may pass it.
      const all = [24_576, 512, 4096, 17_408, 1024].map((length) => noise(length));
      const lbas = world.run(gather(all.map((data) => zones.append(ZONE_BLOCKS, data))));
      expect(all.map(({ length }, index) => read(lbas[index], length))).toEqual(all);
      expect(world.run(zones.report(ZONE_BLOCKS, 1))).toEqual([
        { slba: 1024, capacity: 1024, state: IMPLICITLY_OPEN, writePointer: 1024 + 93 },
      ]);
    },
  );

  it("keeps the parts of a long write in order, and refuses one that is out of place", () => {
    const { world, disk, read } = start();
    const data = noise(65_536 + 512);
    world.wait((done) => disk.write(0, data, done));
    expect(read(0, data.length)).toEqual(data);
    expect(() => world.wait((done) => disk.write(0, data, done))).toThrow(/zone-invalid-write/);
  });

  it("finishes and resets zones, and reports more than one command holds", () => {
    const { world, zones } = start();
    const statesOf = (...query) => world.run(zones.report(...query)).map(({ state }) => state);
    world.wait((done) => zones.manage(FINISH, 599 * ZONE_BLOCKS, done));
    expect(statesOf(0, Infinity)).toEqual([...Array(599).fill(EMPTY), FULL]);
    expect(statesOf(0, Infinity, FULL)).toEqual([FULL]);
    world.wait((done) => zones.manage(RESET, "all", done));
    expect(statesOf(0, Infinity, FULL)).toEqual([]);
  });
});
