import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { splitPdus } from "./pdus.js";

export const [RESPONSE, C2H_DATA] = [5, 7];

/** A URL at which `change(pdu, command)` may edit, or return other bytes for, the target's data and responses. */
export async function editingProxy({ url, subsystems }, change) {
  const server = createServer({ noDelay: true }, (host) => {
    const target = connect(Number(new URL(url).port), "127.0.0.1");
    const commands = new Map();
    const relay = (from, to, edit) => {
      let unfinished = Buffer.alloc(0);
      from.on("error", () => {}).on("close", () => to.destroy());
      from.on("data", (bytes) => {
        const { pdus, rest } = splitPdus(Buffer.concat([unfinished, bytes]));
        unfinished = rest;
        for (const pdu of pdus) to.write(edit(pdu) ?? pdu.bytes);
      });
    };
    relay(host, target, ({ type, bytes }) => {
      if (type === 4) commands.set(bytes.readUInt16LE(10), bytes.subarray(8, 72));
    });
    relay(target, host, (pdu) => {
      const cid = pdu.bytes.readUInt16LE(pdu.type === RESPONSE ? 20 : 8);
      return [RESPONSE, C2H_DATA].includes(pdu.type) ? change(pdu, commands.get(cid)) : undefined;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `tcp://127.0.0.1:${server.address().port}/${subsystems[0]}`;
}
