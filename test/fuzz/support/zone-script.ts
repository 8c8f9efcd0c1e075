/** A damaged host that writes, appends to, manages and reports the zones of a namespace. */

import { NamespaceChannel, ZoneChannel, ZonedSink } from "@nvmeof/initiator";
import { IoOpcode, ZoneAction } from "@nvmeof/nvme";
import { inParallel } from "@nvmeof/wire";
import { addZoned } from "../../support/zones.js";
import { once } from "./host.js";
import { pick } from "./mutator.js";

const NSID = 6;
const [COUNT, ZONE_BLOCKS] = [4, 32];

/** `tally(name)` hears of each step that the controller carried out. */
export function* zoneScript(world, host, random, { attempt, buffer, meanwhile }, tally) {
  const format = pick(random, [{}, { metadataBytes: 8, protection: 1 }]);
  const shape = { count: COUNT, zoneBytes: ZONE_BLOCKS * 512, capacityBytes: 12_288 };
  const namespace = addZoned(world, NSID, { ...shape, maxOpen: 2, maxActive: 3, ...format });
  const isConnected = yield* attempt(host.connect([16]));
  const info = isConnected && host.session.namespaces.find(({ nsid }) => nsid === NSID);
  if (info?.zoning && !info.flaw && info.blockBytes === 512) {
    const disk = new NamespaceChannel(new ZonedSink(host.session, info), 1, info);
    const zones = new ZoneChannel(host.session, 1, info);
    const data = () => Buffer.alloc(pick(random, [1, 4, 8, 12]) * 512, 1 + random.below(255));
    const pointerOf = (slba) => namespace.zones.writePointerOf(namespace.zones.zoneAt(slba));
    const steps = {
      append: (slba) => zones.append(slba, data()),
      write: (slba) => once((done) => disk.write(pointerOf(slba) * 512, data(), done)),
      zeroes: (slba) =>
        host.execute(1, { opcode: IoOpcode.writeZeroes, nsid: NSID, cdw10: pointerOf(slba) }),
      read: (slba) => once((done) => disk.read(slba * 512, buffer(4096), done)),
      send: (slba) => {
        const action = pick(random, Object.values(ZoneAction));
        return once((done) => zones.manage(action, random.below(4) ? slba : "all", done));
      },
      receive: (slba) =>
        zones.report(slba, 1 + random.below(COUNT), pick(random, [undefined, 1, 2])),
    };
    for (let left = 16; left > 0; left--) {
      const name = pick(random, Object.keys(steps));
      const step = function* () {
        if (yield* attempt(steps[name](random.below(COUNT) * ZONE_BLOCKS))) tally(name);
      };
      const tasks = [meanwhile(), step()];
      yield* inParallel(tasks.length, tasks.length, (index) => tasks[index]);
    }
  }
  yield* host.session.close();
  checkZones(namespace.zones);
}

/** Whatever has reached the controller, its zones are within their limits. */
function checkZones(zones) {
  const { count, capacityBlocks, maxOpen, maxActive } = zones.shape;
  const states = Array.from({ length: count }, (_, zone) => zones.stateOf(zone));
  const inState = (...wanted) => states.filter((state) => wanted.includes(state)).length;
  const isSound = states.every((state, zone) => {
    const written = zones.writePointerOf(zone) - zones.startOf(zone);
    return state === 0xe
      ? written === capacityBlocks
      : written < (state === 1 ? 1 : capacityBlocks);
  });
  if (!isSound || inState(2, 3) > maxOpen || inState(2, 3, 4) > maxActive) {
    throw new Error(`the zones have broken their rules: ${states}`);
  }
}
