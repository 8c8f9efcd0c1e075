import { fileURLToPath } from "node:url";
import type { Contenders } from "./contest.js";
import { HOST_CORE, output, Server } from "./processes.js";
import type { Workload } from "./workloads.js";

const PEER = [process.execPath, fileURLToPath(new URL("echo-peer.js", import.meta.url))];

/** NVMe/TCP's command, response and data headers. */
const [COMMAND_BYTES, RESPONSE_BYTES, DATA_HEADER_BYTES] = [72, 24, 24];

/** Two Node processes that exchange as many bytes as the workload does, and look at none. */
export async function echoContender({ rw, bytes, depth }: Workload): Promise<Contenders> {
  const sizes = rw.endsWith("read")
    ? [COMMAND_BYTES, DATA_HEADER_BYTES + bytes + RESPONSE_BYTES]
    : [COMMAND_BYTES + bytes, RESPONSE_BYTES];
  const commandFor = (role: string, port: number): string[] => [
    ...PEER,
    ...[role, port, depth, ...sizes].map(String),
  ];
  const server = await Server.start((port) => commandFor("answer", port));
  const ask = async (port: number): Promise<number> =>
    Number(await output([HOST_CORE], commandFor("ask", port)));
  return { echo: () => server.use(ask) };
}
