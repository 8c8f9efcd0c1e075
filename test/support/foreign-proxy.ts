import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { splitPdus } from "./pdus.js";

const MODEL = "nvmeof emulator";

/**
 * Stands before one of our targets and changes its model number, and the NQN that Identify gives.
 * Returns the URL to use.
 */
export async function foreignProxy({ url, subsystems }, subnqn = "") {
  const server = createServer({ noDelay: true }, (host) => {
    const target = connect(Number(new URL(url).port), "127.0.0.1");
    let unfinished = Buffer.alloc(0);
    host.pipe(target);
    target.on("data", (bytes) => {
      const { pdus, rest } = splitPdus(Buffer.concat([unfinished, bytes]));
      unfinished = rest;
      for (const pdu of pdus) {
        if (pdu.data.indexOf(MODEL) === 24) {
          pdu.data.write("Another Array".padEnd(MODEL.length), 24);
          pdu.data.write(subnqn, 768);
        }
        host.write(pdu.bytes);
      }
    });
    for (const [socket, other] of [
      [host, target],
      [target, host],
    ]) {
      socket.on("error", () => {}).on("close", () => other.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `tcp://127.0.0.1:${server.address().port}/${subsystems[0]}`;
}
