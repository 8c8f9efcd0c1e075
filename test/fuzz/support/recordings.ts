/** What each side sends in a sound live session, as a relay on loopback sees it. */

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect as dial, createServer } from "node:net";
import { connect } from "nvmeof";
import { onTestFinished } from "vitest";
import { NQN } from "../../support/lab.js";

export const LOOPBACK = "127.0.0.1";

export const portOf = (url) => Number(/:(\d+)/.exec(url)[1]);

export async function listenOnLoopback(onSocket) {
  const server = createServer((socket) => onSocket(socket.on("error", () => {})));
  onTestFinished(() => void server.close());
  await once(server.listen(0, LOOPBACK), "listening");
  return server.address().port;
}

export async function udpSocket() {
  const socket = createSocket("udp4");
  onTestFinished(() => void socket.close());
  await once(socket.bind(0, LOOPBACK), "listening");
  return socket;
}

async function visit(url, options) {
  const connection = await connect(url, { ...options, nrIoQueues: 1 });
  await connection.namespaces[0].write(0, await connection.namespaces[0].read(0, 16));
  await connection.close();
}

/** The messages of the first stream, by sender. */
export async function recordStream(url, options) {
  const recordings = [];
  const port = await listenOnLoopback((near) => {
    const far = dial(portOf(url), LOOPBACK).on("error", () => {});
    const sent = { host: [], target: [] };
    recordings.push(sent);
    near.on("data", (bytes) => sent.host.push(bytes)).pipe(far);
    far.on("data", (bytes) => sent.target.push(bytes)).pipe(near);
    near.on("close", () => far.destroy());
  });
  await visit(`${new URL(url).protocol}//${LOOPBACK}:${port}/${NQN}`, options);
  return recordings[0];
}

/** A RoCE host's datagrams. */
export async function recordDatagrams(url, options) {
  const relay = await udpSocket();
  const sent = [];
  let hostPort;
  relay.on("message", (datagram, { port }) => {
    const isFromHost = port !== portOf(url);
    if (isFromHost) sent.push(datagram);
    if (isFromHost) hostPort = port;
    relay.send(datagram, isFromHost ? portOf(url) : hostPort, LOOPBACK);
  });
  await visit(`roce://${LOOPBACK}:${portOf(url)}/${NQN}?udp=${relay.address().port}`, options);
  return sent;
}
