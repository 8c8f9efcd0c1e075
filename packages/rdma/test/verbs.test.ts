import { Access, KeyTable } from "@nvmeof/rdma";
import { describe, expect, it } from "vitest";
import { noise, SECOND } from "../../../test/support/lab.js";
import { mixesOf, PROVIDERS } from "../../../test/support/transports.js";
import { End, parameters } from "../../../test/support/verbs-end.js";
import { World } from "../../../test/support/world.js";

const READ_WRITE = Access.remoteRead | Access.remoteWrite;
const shifted = ({ key, address }, bytes) => ({ key, address: address + BigInt(bytes) });

describe.each(PROVIDERS)("verbs on %s", (_, { join, suffers }) => {
  /** Two adapters. Each call of `connect` joins them by one more queue pair. */
  function start(takeReceive) {
    const world = new World();
    const keys = new KeyTable();
    let passive;
    const connector = join(world, (request) => {
      world.request = request.parameters;
      if (request.parameters.privateData[0] === 0xff) return request.reject(Uint8Array.of(9, 8));
      const accept = (setup) => request.accept(parameters([4, 5, 6]), setup);
      passive = new End(accept, { keys, takeReceive });
      passive.receive(0);
    });
    const dial = (privateData) => new End((setup) => connector(parameters(privateData), setup));
    function connect() {
      const active = dial([1, 2, 3]);
      world.until(() => active.peer);
      // On iWARP the side that accepts may not speak first.
      active.send(Buffer.alloc(0));
      world.until(() => passive.completions.length + active.completions.length === 2);
      for (const end of [active, passive]) end.completions.length = 0;
      return { active, passive };
    }
    return { world, dial, connect, ...connect() };
  }

  it("connects, with private data both ways", () => {
    const { world, active, passive } = start();
    expect([...world.request.privateData.subarray(0, 3)]).toEqual([1, 2, 3]);
    expect([...active.peer.privateData.subarray(0, 3)]).toEqual([4, 5, 6]);
    expect([active.pair.state, passive.pair.state]).toEqual(["ready-to-send", "ready-to-send"]);
  });

  it("tells of a rejection with its private data, after flushing", () => {
    const { world, dial } = start();
    const end = dial([0xff]);
    expect(end.pair.state).toBe("init");
    end.receive(8);
    world.until(() => end.ending);
    expect(end.ending.kind).toBe("rejected");
    expect([...end.ending.privateData.subarray(0, 2)]).toEqual([9, 8]);
    expect([end.outcomes, end.pair.state, end.peer]).toEqual([
      ["receive flushed"],
      "error",
      undefined,
    ]);
  });

  it.each([["no faults", []], ...mixesOf(suffers)])(
    "carries Sends, Writes and Reads of every length, both ways and in order, under %s",
    (_, faults) => {
      const { world, active, passive } = start();
      world.faults = Object.fromEntries(faults.map((fault) => [fault, 0.02]));
      const lengths = [1, 2, 3, 96, 97, 1023, 1024, 1025, 1436, 1440, 4096, 8941, 70_001];
      const checks = [
        [active, passive],
        [passive, active],
      ].flatMap(([from, to]) =>
        lengths.map((length) => {
          const data = noise(length);
          const memory = Buffer.alloc(length + 2, 7);
          const inside = shifted(to.domain.register(memory, READ_WRITE), 1);
          const message = to.receive(length);
          from.write(inside, data);
          const back = from.read(inside, length);
          from.send(data);
          return () =>
            [message, back, memory.subarray(1, -1)].every((bytes) => bytes.equals(data)) &&
            memory[0] + memory.at(-1) === 14;
        }),
      );
      expect(active.completions).toEqual([]);
      const ends = [active, passive];
      world.until(() => ends.every(({ completions }) => completions.length === 4 * lengths.length));
      expect(checks.map((check) => check())).not.toContain(false);
      for (const end of ends) {
        expect(end.outcomes.filter((each) => each !== "receive success")).toEqual(
          lengths.flatMap(() => ["write success", "read success", "send success"]),
        );
        expect(end.messages.map(({ length }) => length)).toEqual(lengths);
        expect([end.loans, end.ending]).toEqual([0, undefined]);
      }
      for (const fault of faults) expect(world.struck[fault], fault).toBeGreaterThan(0);
    },
  );

  it("ends a key on a Send with Invalidate, and says which", () => {
    const { world, active, passive } = start();
    const { key, address } = passive.domain.register(Buffer.alloc(8), READ_WRITE);
    passive.receive(20_000);
    active.send(noise(20_000), key);
    world.until(() => passive.completions.length === 1);
    expect(passive.completions).toMatchObject([{ status: "success", invalidatedKey: key }]);
    expect(passive.domain.resolve(key, address, 1, Access.remoteRead)).toBe("invalid-key");
  });

  it("holds the peer back while a shared receive queue has nothing", () => {
    const shared = [{ opcode: "receive", into: Buffer.alloc(3000) }];
    const { world, active, passive } = start(() => shared.pop());
    const messages = [1, 2, 3].map((seed) => noise(3000, seed));
    for (const message of messages) active.send(message);
    world.clock.advance(SECOND / 100);
    expect(passive.messages).toHaveLength(1);
    passive.receive(3000);
    passive.receive(3000);
    expect(passive.messages).toHaveLength(1);
    world.until(() => passive.messages.length === 3);
    expect(passive.messages).toEqual(messages);
  });

  it("ends on a Send that is longer than its Receive", () => {
    const { world, active, passive } = start();
    passive.receive(63);
    passive.receive(64);
    active.send(noise(64));
    world.until(() => active.ending && passive.ending);
    expect(passive.outcomes).toEqual(["receive local-length", "receive flushed"]);
    expect(passive.ending).toMatchObject({ kind: "failed", status: "local-length" });
    expect(active.ending).toMatchObject({ kind: "failed", status: "remote-invalid-request" });
  });

  it("tells the peer of a disconnect, and then neither calls back nor touches memory", () => {
    const { world, active, passive } = start();
    const memory = Buffer.alloc(4096);
    passive.write(active.domain.register(memory, READ_WRITE), noise(4096));
    passive.receive(8);
    const back = active.read(passive.domain.register(noise(4096), READ_WRITE), 4096);
    for (let i = 0; i < 8; i++) {
      active.write(passive.domain.register(Buffer.alloc(65_536), READ_WRITE), noise(65_536));
    }
    active.pair.disconnect();
    active.send(noise(200));
    world.until(() => passive.ending);
    world.clock.advance(SECOND);
    expect(passive.ending.kind).toBe("disconnected");
    expect(passive.outcomes).toContain("receive flushed");
    expect([active.completions, active.ending, active.loans, passive.loans]).toEqual([
      [],
      undefined,
      0,
      0,
    ]);
    expect(Buffer.concat([memory, back]).every((byte) => byte === 0)).toBe(true);
  });

  /** Each makes what the peer will name, from 512 bytes of its own domain or of another. */
  const MISUSES = {
    "a wrong key": (own) => ({ ...own(READ_WRITE), key: 0x1234 }),
    "an invalidated key": (own, _, domain) => {
      const region = own(READ_WRITE);
      domain.invalidate(region.key);
      return region;
    },
    "a key of another connection": (_, other) => other(READ_WRITE),
    "an address before the region": (own) => shifted(own(READ_WRITE), -1),
    "a range one byte past the region": (own) => shifted(own(READ_WRITE), 1),
    "an address 2^32 past the region": (own) => shifted(own(READ_WRITE), 2 ** 32),
    "an address that wraps": (own) => ({ ...own(READ_WRITE), address: 2n ** 64n - 8n }),
    "a key without the right": (own, _, __, verb) =>
      own(verb === "read" ? Access.remoteWrite : Access.remoteRead),
  };
  const cases = [
    ...["read", "write"].flatMap((verb) => Object.keys(MISUSES).map((misuse) => [verb, misuse])),
    ...Object.keys(MISUSES)
      .slice(0, 3)
      .map((misuse) => ["invalidate", misuse]),
  ];

  it.each(cases)("a %s with %s touches no memory, and ends only its queue pair", (verb, misuse) => {
    const { world, connect, active, passive } = start();
    const bystander = connect();
    const memory = noise(1536);
    const middle = memory.subarray(512, 1024);
    const innocent = bystander.passive.domain.register(middle, READ_WRITE);
    const own = (access) => passive.domain.register(middle, access);
    const remote = MISUSES[misuse](own, () => innocent, passive.domain, verb);
    passive.receive(512);

    let back = Buffer.alloc(512);
    if (verb === "read") back = active.read(remote, 512);
    else if (verb === "write") active.write(remote, Buffer.alloc(512));
    else active.send(Buffer.alloc(8), remote.key);
    active.write(own(READ_WRITE), Buffer.alloc(512));
    world.until(() => active.ending && passive.ending);

    expect(passive.ending).toMatchObject({ kind: "failed", status: "local-access" });
    expect(active.ending).toMatchObject({ kind: "failed", status: "remote-access" });
    if (verb === "read") expect(active.outcomes[0]).toBe("read remote-access");
    expect([active.completions.length, active.loans, passive.messages]).toEqual([2, 0, []]);
    expect([memory, back]).toEqual([noise(1536), Buffer.alloc(512)]);

    const seen = bystander.active.read(innocent, 512);
    world.until(() => bystander.active.completions.length === 1);
    expect([seen, bystander.active.ending]).toEqual([middle, undefined]);
  });
});
