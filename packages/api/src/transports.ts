import type { NvmeTarget } from "@nvmeof/controller";
import { type Listener, listenTcp, tcpDial, wallClock } from "@nvmeof/live";
import { type MessageTransport, TransportType } from "@nvmeof/nvme";
import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import {
  type Capture,
  CapturedStream,
  type Dial,
  type Log,
  type SocketAddress,
} from "@nvmeof/wire";

export interface DialRequest {
  /** For messages. */
  readonly name: string;
  readonly peer: SocketAddress;
  readonly hostTraddr: string | undefined;
  readonly hdrDigest: boolean;
  readonly dataDigest: boolean;
  readonly capture: Capture | undefined;
  /** Told the address that the peer's name led to. */
  readonly onReached?: (address: SocketAddress) => void;
}

export interface ListenRequest {
  readonly address: SocketAddress;
  readonly target: NvmeTarget;
  readonly inCapsuleBytes: number | undefined;
  readonly maxH2cDataBytes: number | undefined;
  readonly capture: Capture | undefined;
  readonly log: Log;
}

/** A transport joined to the live world. */
export interface Fabric {
  readonly trtype: number;
  /** Where to look for discovery when an endpoint has no port, in order. */
  readonly discoveryPorts: readonly number[];
  dial(request: DialRequest): MessageTransport;
  listen(request: ListenRequest): Promise<Listener>;
}

const tcp: Fabric = {
  trtype: TransportType.tcp,
  discoveryPorts: [8009, 4420],

  dial({ name, peer, hostTraddr, hdrDigest, dataDigest, capture, onReached }) {
    const plain = tcpDial(peer, hostTraddr);
    const dial: Dial = (settle) =>
      plain((outcome) => {
        if ("value" in outcome) onReached?.(outcome.value.remote);
        const isCaptured = capture && "value" in outcome;
        settle(
          isCaptured ? { value: new CapturedStream(outcome.value, capture, "client") } : outcome,
        );
      });
    return tcpHostTransport({ name, dial, headerDigest: hdrDigest, dataDigest, hpda: 0 });
  },

  listen({ address, target, capture, log, ...limits }) {
    const settings = {
      ...DEFAULT_TCP_TARGET,
      inCapsuleBytes: limits.inCapsuleBytes ?? DEFAULT_TCP_TARGET.inCapsuleBytes,
      maxH2cDataBytes: limits.maxH2cDataBytes ?? DEFAULT_TCP_TARGET.maxH2cDataBytes,
      clock: wallClock,
      log,
    };
    return listenTcp(address, log, (bound) => {
      const serve = serveTcp(bound, settings, (port) => target.addPort(port));
      return (stream) => serve(capture ? new CapturedStream(stream, capture, "server") : stream);
    });
  },
};

/** By URL scheme. */
export const FABRICS: ReadonlyMap<string, Fabric> = new Map([["tcp", tcp]]);
