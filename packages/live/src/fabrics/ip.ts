import { preSharedKeysOf } from "@nvmeof/authentication";
import { CapturedStream, type Dial, type SocketAddress } from "@nvmeof/wire";
import { nodeCryptography } from "../security/cryptography.js";
import { tlsDial } from "../security/tls-dial.js";
import { tcpDial } from "../tcp-dial.js";
import { listenTcp, type StreamServer } from "../tcp-listener.js";
import type { FabricListener, SocketDial, SocketListen } from "./fabric.js";

/** TCP connections to the request's peer. A capture, if it asks for one, is made above TLS. */
export function dialStreams(request: SocketDial): Dial {
  const { peer, hostTraddr, poll, tls, capture, onReached } = request;
  const dial = tls
    ? tlsDial(peer, hostTraddr, preSharedKeysOf(nodeCryptography, tls.key, tls))
    : tcpDial(peer, hostTraddr, poll);
  return (settle) =>
    dial((outcome) => {
      if ("value" in outcome) onReached?.(outcome.value.remote);
      const isCaptured = capture && "value" in outcome;
      settle(
        isCaptured ? { value: new CapturedStream(outcome.value, capture, "client") } : outcome,
      );
    });
}

/** TCP connections at the request's address, captured likewise. */
export function listenForStreams(
  request: SocketListen,
  serverFor: (bound: SocketAddress) => StreamServer,
): Promise<FabricListener> {
  const { address, capture } = request;
  const capturing = (bound: SocketAddress): StreamServer => {
    const serve = serverFor(bound);
    return (stream, arrival) =>
      serve(capture ? new CapturedStream(stream, capture, "server") : stream, arrival);
  };
  return listenTcp(address, request, capturing);
}
