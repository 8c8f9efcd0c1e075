// A user's program, compiled in a project that has only this package and no types for Node.
import { compare, connect, discover, runJobs, startTarget } from "nvmeof";

const target = await startTarget({ listen: ["tcp://127.0.0.1:0"] });
const { records } = await discover(target.url);

const connection = await connect(target.url);
const namespace = connection.namespaces[0]!;
await namespace.write(8, new Uint8Array(namespace.blockSize).fill(7));
const block: Uint8Array = await namespace.read(8, 1);
await connection.close();
await target.close();

// @ts-expect-error Were the types lost on the way, this would compile.
export const mistyped: string = namespace.size;

console.log(JSON.stringify([records.at(-1)?.trtype, block[0], typeof runJobs, typeof compare]));
