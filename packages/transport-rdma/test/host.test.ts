// Our NVMe/RDMA host, on each provider, over a target whose answers are built by hand.

import { Command } from "@nvmeof/nvme";
import { rdmaHostTransport } from "@nvmeof/transport-rdma";
import { describe, expect, it } from "vitest";
import { packed } from "../../../test/support/pdus.js";
import { noise } from "../../../test/support/lab.js";
import { PROVIDERS } from "../../../test/support/transports.js";
import { End, parameters } from "../../../test/support/verbs-end.js";
import { World } from "../../../test/support/world.js";

const [WRITE, READ] = [1, 2];
const response = (cid) => packed(16, [12, 2, cid]);

describe.each(PROVIDERS)("the RDMA host on %s", (_, { join }) => {
  function start() {
    const world = new World();
    let onRequest;
    const connect = join(world, (request) => onRequest(request));
    const transport = rdmaHostTransport({ name: "there", connect });

    function open({ entries = 8, accept = packed(32, [2, 2, 8]), reject } = {}) {
      const link = { completed: [] };
      onRequest = (request) => {
        link.privateData = Buffer.from(request.parameters.privateData.subarray(0, 32));
        if (reject) return request.reject(reject);
        const takeReceive = () => ({ opcode: "receive", into: Buffer.alloc(8192) });
        link.target = new End((setup) => request.accept(parameters(accept), setup), {
          takeReceive,
        });
      };
      const queue = transport.openQueue(
        { qid: 3, entries, inCapsuleBytes: 1024, cntlid: 0x77 },
        {
          onOpen: () => (link.isOpen = true),
          onCompletion: ({ cid }) => link.completed.push(cid),
          onFailure: (error) => (link.error = error),
        },
      );
      world.until(() => link.isOpen ?? link.error);
      /** Returns the capsule as it arrives, and the memory that it names. */
      link.submit = (opcode, cid, data) => {
        const before = link.target.messages.length;
        queue.submit(Command.of({ opcode, cid }), data);
        world.until(() => link.target.messages.length > before);
        const capsule = link.target.messages.at(-1);
        return { capsule, key: capsule.readUInt32LE(35), address: capsule.readBigUInt64LE(24) };
      };
      return link;
    }
    return { world, open };
  }

  it.each([
    [8, 128, 7],
    [129, 129, 128],
    [65_536, 65_535, 65_535],
  ])("asks for a queue of %i entries", (entries, hrqsize, hsqsize) => {
    const link = start().open({ entries, accept: packed(32, [2, 2, hrqsize]) });
    expect(link.privateData).toEqual(
      packed(32, [2, 2, 3], [4, 2, hrqsize], [6, 2, hsqsize], [8, 2, 0x77]),
    );
    expect(link.isOpen).toBe(true);
  });

  it.each([
    [{ reject: packed(4, [2, 2, 6]) }, "there rejected queue 3: no resources (status 6)"],
    [{ accept: packed(32, [2, 2, 6]) }, "there takes 6 commands on a queue; lower `queueSize`"],
    [{ accept: packed(32, [0, 2, 1], [2, 2, 8]) }, "there does not speak NVMe/RDMA"],
  ])("explains a refusal: %#", (answer, message) => {
    expect(start().open(answer).error.message).toBe(message);
  });

  it("puts in the capsule only a write that fits, and keys the rest", () => {
    const link = start().open();
    const described = [
      [WRITE, noise(1024)],
      [WRITE, noise(1536)],
      [READ, Buffer.alloc(512)],
      [0, undefined],
    ].map(([opcode, data], cid) => {
      const { capsule } = link.submit(opcode, cid, data);
      return [capsule.length, capsule[1], capsule.readUIntLE(32, 3), capsule[39]];
    });
    expect(described).toEqual([
      [64 + 1024, 0x40, 1024, 0x01],
      [64, 0x40, 1536, 0x4f],
      [64, 0x40, 512, 0x4f],
      [64, 0x40, 0, 0x40],
    ]);
  });

  const stray = Buffer.alloc(512);
  const late =
    (invalidates) =>
    ({ target, read, world, link }) => {
      target.send(response(0), invalidates ? read.key : undefined);
      world.until(() => link.completed.length === 1);
      target.write(read, stray);
    };

  it.each(
    Object.entries({
      "writes with a wrong key": ({ target, read }) => target.write({ ...read, key: 5 }, stray),
      "writes past the buffer": ({ target, read }) => target.write(read, Buffer.alloc(513)),
      "writes with a key that it has ended": late(true),
      "writes after a response that left the key to us": late(false),
      "writes with the key of another queue": ({ target, other }) => target.write(other, stray),
      "ends the key of another queue": ({ target, other }) => target.send(response(0), other.key),
      "ends the key of another command": ({ target, write }) => target.send(response(0), write.key),
      "writes to the data of a write": ({ target, write }) => target.write(write, stray),
      "reads the buffer of a read": ({ target, read }) => target.read(read, 512),
      "answers no command": ({ target }) => target.send(response(5)),
      "sends a short response": ({ target }) => target.send(Buffer.alloc(15)),
      "sends a long response": ({ target }) => target.send(Buffer.alloc(17)),
    }),
  )("loses only that queue, and no memory is touched, when the target %s", (_, misbehave) => {
    const { world, open } = start();
    const [link, bystander] = [open(), open()];
    const memory = noise(4096);
    const read = link.submit(READ, 0, memory.subarray(512, 1024));
    const write = link.submit(WRITE, 1, memory.subarray(2048));
    const other = bystander.submit(READ, 0, memory.subarray(0, 512));
    misbehave({ world, link, target: link.target, read, write, other });
    world.until(() => link.error && link.target.ending);
    expect(`${link.error.code}: ${link.error.message}`).toMatch(/^protocol: there broke the/);
    expect(link.target.outcomes).not.toContain("read success");
    expect(memory).toEqual(noise(4096));

    bystander.target.write(other, stray);
    bystander.target.send(response(0), other.key);
    world.until(() => bystander.completed.length === 1);
    expect([memory.subarray(0, 512), bystander.error]).toEqual([stray, undefined]);
  });
});
