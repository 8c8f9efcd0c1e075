import { preSharedKeysOf } from "@nvmeof/authentication";
import { listenTcp, nodeCryptography, type StreamServer, tcpDial, tlsDial } from "@nvmeof/live";
import type { DiscoveryEntry } from "@nvmeof/nvme";
import { CapturedStream, type Dial, type SocketAddress } from "@nvmeof/wire";
import type { DialRequest, FabricAddress, FabricListener, ListenRequest } from "./fabric.js";

const WILDCARDS = ["0.0.0.0", "::"];

/** Where an entry with an IP address and a port leads. */
export function ipAddressOf(
  { traddr, trsvcid }: DiscoveryEntry,
  reached: FabricAddress,
): FabricAddress | undefined {
  const port = Number(trsvcid);
  if (!Number.isInteger(port) || port <= 0 || port > 0xffff) return undefined;
  return { host: WILDCARDS.includes(traddr) ? reached.host : traddr, port };
}

/** TCP connections to the request's peer. A capture, if it asks for one, is made above TLS. */
export function dialStreams(request: DialRequest): Dial {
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
  request: ListenRequest,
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
