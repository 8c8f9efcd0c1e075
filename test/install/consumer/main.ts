// A user's program, compiled in a project that has only this package and no types for Node.
import { compare, connect, discover, runJobs, startTarget } from "nvmeof";

await using target = await startTarget({ listen: ["tcp://127.0.0.1:0"], metrics: "127.0.0.1:0" });
const events: (string | number | null)[] = [];
target.on("connect", ({ cntlid }) => events.push(cntlid));
using trace = target.trace({ opcode: "write" }, ({ lba }) => events.push(lba));
const { records } = await discover(target.url);

await using connection = await connect(target.url);
const namespace = connection.namespaces[0]!;
await namespace.write(8, new Uint8Array(namespace.blockSize).fill(7));
const block: Uint8Array = await namespace.read(8, 1);
trace.stop();

// @ts-expect-error Were the types lost on the way, this would compile.
export const mistyped: string = namespace.size;
// @ts-expect-error And so would this.
target.on("connect", ({ lba }) => lba);

// The program ends only if `await using` closes the connection and the target.
console.log(
  JSON.stringify([records.at(-1)?.trtype, block[0], typeof runJobs, typeof compare, events]),
);
