import { NamespaceChannel } from "@nvmeof/initiator";
import { expect, it } from "vitest";
import { providers } from "../../../test/fixtures/transports/iwarp.js";
import { serveOn } from "../../../test/support/transports.js";
import { World } from "../../../test/support/world.js";
import { GatedStore, MIB } from "../../../test/support/lab.js";
import { rdmaHostTransport } from "../dist/index.js";

function start(queues, options) {
  const world = new World(options);
  const transport = rdmaHostTransport({ name: "it", connect: serveOn(providers.iWARP, world) });
  return { world, ...world.connect({ transport, queues }) };
}

it("a queue holds 65,535 commands, and no buffer for any of them", () => {
  const store = new GatedStore();
  const { world, disk } = start([65_536], { store, limits: { maxActiveCommands: Infinity } });
  const before = process.memoryUsage().arrayBuffers;
  let done = 0;
  for (let i = 0; i < 65_536; i++) disk.flush((error) => (done += error ? NaN : 1));
  world.until(() => store.calls.length === 65_535);
  // A posted Receive for each would take 260 MiB.
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(64 * MIB);
  store.isOpen = true;
  for (const finish of store.waiting) finish();
  world.until(() => done === 65_536);
});

it("a thousand queues of the greatest depth connect and do I/O", () => {
  const before = process.memoryUsage().arrayBuffers;
  const { world, session } = start(Array(1000).fill(65_536));
  let done = 0;
  for (let qid = 1; qid <= 1000; qid++) {
    const disk = new NamespaceChannel(session, qid, session.namespaces[0]);
    disk.write(0, Buffer.alloc(512), (error) => (done += error ? NaN : 1));
  }
  world.until(() => done === 1000);
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(64 * MIB);
});
