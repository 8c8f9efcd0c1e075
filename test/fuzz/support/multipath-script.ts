/** What a damaged host with two paths does, while the target's namespaces and ANA states change. */

import { randomUUID } from "node:crypto";
import { NullStore } from "@nvmeof/controller";
import { Multipath, NamespaceChannel } from "@nvmeof/initiator";
import { AnaState } from "@nvmeof/nvme";
import { inParallel, until, wordsFor } from "@nvmeof/wire";
import { MIB, SECOND } from "../../support/lab.js";
import { BLOCK_BYTES, once } from "./host.js";
import { pick } from "./mutator.js";
import { DISK_BYTES, NSID } from "./script.js";

const STEPS = 8;
const SPARE_NSID = 9;
const STATES = [AnaState.optimized, ...Object.values(AnaState)];

function changesOf({ target, subsystem, network }, random) {
  const setAna = () => {
    const [port, only] = [
      pick(random, [...target.ports.values()]),
      pick(random, [undefined, subsystem]),
    ];
    target.setAnaState(port, 1, pick(random, STATES), only);
  };
  const toggleNamespace = () => {
    const spare = subsystem.namespaces.get(SPARE_NSID);
    const fresh = { nsid: SPARE_NSID, uuid: randomUUID(), blockBytes: BLOCK_BYTES };
    if (spare) subsystem.removeNamespace(spare, () => {});
    else subsystem.addNamespace({ ...fresh, store: new NullStore(MIB) });
  };
  return [setAna, setAna, setAna, toggleNamespace, () => network.cut()];
}

/** The helpers are those of `script`. The second transport leads to the lab's own port. */
export function* multipathScript(world, transports, settings, random, helpers) {
  const { attempt, buffer, meanwhile, note } = helpers;
  const subsystem = new Multipath(transports, settings);
  const noteBeliefs = (left) => {
    for (const { info, paths } of subsystem.routes) {
      const states = paths.map((path) => wordsFor(AnaState, path.anaStateOf(info.nsid)));
      note(`${"|".repeat(left)} ${info.flaw} ${states}`);
    }
  };
  const changes = changesOf(world, random);
  function* transfer() {
    const route = subsystem.routes.find(({ info }) => info.nsid === NSID);
    // The library and the workloads refuse a namespace with a flaw.
    if (!route || route.info.flaw || route.info.blockBytes > 4096) return;
    const disk = new NamespaceChannel(route, 1 + random.below(subsystem.ioQueueCount), route.info);
    const at = random.below(DISK_BYTES / 8192) * 4096;
    const method = pick(random, ["read", "write"]);
    yield* once((done) => disk[method](at, buffer(pick(random, [4096, 32_768])), done));
  }
  const isUp =
    (yield* attempt(subsystem.identify())) &&
    (yield* attempt(subsystem.openIoQueues(2, (granted) => Array(granted).fill(8))));
  for (let left = STEPS; isUp && left > 0; left--) {
    pick(random, changes)();
    const tasks = [meanwhile(), attempt(transfer()), attempt(transfer())];
    yield* inParallel(tasks.length, tasks.length, (index) => tasks[index]);
    const pauseNs = pick(random, [0, 2 * SECOND]);
    yield* until((settle) => world.clock.after(pauseNs, () => settle({ value: undefined })));
    noteBeliefs(left);
  }
  yield* subsystem.close();
  for (const port of world.target.ports.values()) world.target.setAnaState(port, 1, STATES[0]);
}
