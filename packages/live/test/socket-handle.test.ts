import { once } from "node:events";
import { connect, createServer } from "node:net";
import { payloadOf, Random } from "@nvmeof/wire";
import { expect, it, onTestFinished, vi } from "vitest";
import { SocketBuffers } from "../src/socket-buffers.js";
import { readNow, writeNow } from "../src/socket-calls.js";
import { descriptorOf, withOnRead } from "../src/socket-handle.js";
import { SocketStream } from "../src/socket-stream.js";

/** Both ends of a connection. The accepted one's handle lacks the properties that are named. */
async function connection(missing) {
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = connect(server.address().port, "127.0.0.1");
  const [accepted] = await once(server, "connection");
  for (const name of missing) Object.defineProperty(accepted._handle, name, { value: undefined });
  onTestFinished(() => {
    client.destroy();
    accepted.destroy();
    server.close();
  });
  return { client, accepted };
}

it.each([
  ["is as we know it", []],
  ["shows no descriptor", ["fd"]],
  ["takes no buffer", ["useUserBuffer"]],
  ["has neither", ["fd", "useUserBuffer"]],
])("echoes every byte through a socket whose handle %s", async (_, missing) => {
  const { client, accepted } = await connection(missing);
  const stream = new SocketStream(new SocketBuffers(), (onread) => withOnRead(accepted, onread));
  const throughStream = vi.spyOn(stream.socket, "write");
  stream.start({
    onData: (bytes) => stream.send(payloadOf(Buffer.from(bytes))),
    onDrain() {},
    onClose() {},
  });
  expect(stream.socket === accepted).toBe(missing.includes("useUserBuffer"));
  expect(stream.segmentBytes).toBeGreaterThan(1000);

  client.write("x");
  expect(String(await once(client, "data"))).toBe("x");
  const hasDescriptor = !missing.includes("fd") && process.platform !== "win32";
  expect(throughStream).toHaveBeenCalledTimes(hasDescriptor ? 0 : 1);

  const sent = new Random(1).fill(Buffer.alloc(2 ** 21));
  const echoed = await client.end(sent).toArray();
  expect(Buffer.concat(echoed).equals(sent)).toBe(true);
});

it("moves nothing past the stream of a socket with no descriptor", async () => {
  const { client, accepted } = await connection(["fd"]);
  await once(client.end("x"), "finish");
  const parts = [Buffer.from("y")];
  expect([readNow(accepted, Buffer.alloc(1)), writeNow(accepted, parts)]).toEqual([0, parts]);
  expect((await accepted.toArray()).join()).toBe("x");
});

it("leaves alone a socket that has no handle at all", () => {
  const socket = {};
  expect(descriptorOf(socket)).toBe(-1);
  expect(withOnRead(socket, {})).toBe(socket);
});
