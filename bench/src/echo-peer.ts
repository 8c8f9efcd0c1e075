/** One end of the socket echo: `ask|answer PORT DEPTH REQUEST_BYTES ANSWER_BYTES`. */

import { connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { MEASURED_SECONDS, WARM_UP_SECONDS } from "./workloads.js";

const role = process.argv[2];
const [port = 0, depth = 0, requestBytes = 0, answerBytes = 0] = process.argv.slice(3).map(Number);
const [inBytes, outBytes] =
  role === "ask" ? [answerBytes, requestBytes] : [requestBytes, answerBytes];
const filler = new Uint8Array(depth * outBytes).fill(1);
let receivedBytes = 0;

/** Sends one message for each that `length` more bytes complete. */
function reply(socket: Socket, length: number): true {
  const before = Math.floor(receivedBytes / inBytes);
  receivedBytes += length;
  const count = Math.floor(receivedBytes / inBytes) - before;
  if (count > 0) socket.write(filler.subarray(0, count * outBytes));
  return true;
}

if (role === "answer") {
  createServer({ noDelay: true }, (socket) => {
    receivedBytes = 0;
    socket.on("data", ({ length }) => reply(socket, length)).on("error", () => socket.destroy());
  }).listen(port, "127.0.0.1");
} else {
  const buffer = new Uint8Array(256 * 1024);
  const onread = { buffer, callback: (length: number): boolean => reply(socket, length) };
  const socket: Socket = connect({ port, host: "127.0.0.1", noDelay: true, onread });
  socket.write(filler);
  await sleep(WARM_UP_SECONDS * 1000);
  const [startBytes, startMs] = [receivedBytes, performance.now()];
  await sleep(MEASURED_SECONDS * 1000);
  console.log((((receivedBytes - startBytes) / inBytes) * 1000) / (performance.now() - startMs));
  socket.destroy();
}
