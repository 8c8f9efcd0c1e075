/** The connecting side of an adapter on UDP. */

import type { SocketAddress } from "@nvmeof/wire";
import {
  ETHERNET_HEADER_BYTES,
  FRAMING_OVERHEAD_BYTES,
  headerBytesOf,
  PacketOpcode,
  PATH_MTUS,
} from "../infiniband/index.js";
import type { Connector, Ending } from "../verbs/index.js";
import { LateQueuePair } from "./late-queue-pair.js";
import { type DatagramPort, isStandardRoce } from "./port.js";
import type { DatagramFraming } from "./route.js";

const ETHERNET_MTU = 1500;
/** The longest transport headers before a payload: a Base and an RDMA Extended Transport Header. */
const TRANSPORT_HEADER_BYTES = headerBytesOf(PacketOpcode.writeOnly);
/** The most that an IP packet holds beside its payload. */
const HEADER_BYTES =
  FRAMING_OVERHEAD_BYTES["roce-v2-ipv6"] - ETHERNET_HEADER_BYTES + TRANSPORT_HEADER_BYTES;

/** What a host has found out about a peer before it sends anything. */
export interface PeerFacts {
  readonly framing: DatagramFraming;
  readonly udpPort: number;
  readonly isOnThisMachine: boolean;
  /** The MTU of the IP route to it, if the system tells. */
  readonly routeMtu: number | undefined;
}

/** The largest of InfiniBand's path MTUs whose packets cross the route without fragments. */
export function pathMtuToward({ routeMtu, isOnThisMachine }: PeerFacts): number {
  const mtu = routeMtu ?? (isOnThisMachine ? Infinity : ETHERNET_MTU);
  return PATH_MTUS.findLast((each) => each + HEADER_BYTES <= mtu) ?? PATH_MTUS[0]!;
}

/**
 * Whether the peer may be another stack, whose answers would come to our port 4791. One on this
 * machine can only be ours, which answers to any port.
 */
export function mayBeForeign({ framing, udpPort, isOnThisMachine }: PeerFacts): boolean {
  return isStandardRoce(framing, udpPort) && !isOnThisMachine;
}

/** An open socket's adapter, and the peer that it dials. */
export interface DialledPort {
  readonly port: DatagramPort;
  /** An address that `port.peerAt` has returned. */
  readonly peer: SocketAddress;
  /** Advice for the user, if something may keep another stack's answers from us. */
  readonly handicap: string | undefined;
  /** An attempt has ended before it was established. */
  readonly onUnanswered?: () => void;
}

export interface DatagramConnectorOptions {
  /** The port of the peer's connection manager that the service listens on. */
  readonly servicePort: number;
  /** Opens the socket, or finds it open. It calls one of the two, and only after it has returned. */
  readonly open: (opened: (port: DialledPort) => void, failed: (reason: string) => void) => void;
  /** It is told the peer's IP address whenever a connection has been established. */
  readonly onReached: (host: string) => void;
}

/** Verbs hand out a queue pair at once, so each one waits here until its socket has been opened. */
export function datagramConnector({
  servicePort,
  open,
  onReached,
}: DatagramConnectorOptions): Connector {
  return (parameters, setup) => {
    const pair = new LateQueuePair();
    const start = ({ port, peer, handicap, onUnanswered }: DialledPort): void => {
      let isEstablished = false;
      const connect = port.adapter.connector(peer, servicePort);
      pair.start(() =>
        connect(parameters, {
          ...setup,
          onEstablished(theirs) {
            isEstablished = true;
            onReached(peer.host);
            setup.onEstablished(theirs);
          },
          onEnded(ending) {
            if (!isEstablished) onUnanswered?.();
            setup.onEnded(isEstablished ? ending : explained(ending, handicap));
          },
        }),
      );
    };
    open(start, (reason) => pair.fail(setup, { kind: "unreachable", reason }));
    return pair;
  };
}

function explained(ending: Ending, handicap = "is a target listening there?"): Ending {
  if (ending.kind !== "unreachable" && ending.kind !== "disconnected") return ending;
  return { kind: "unreachable", reason: `${ending.reason}; ${handicap}` };
}
