/** What the RDMA fabrics share, whichever provider is beneath. */

import type { Acceptor, Provider } from "@nvmeof/rdma";
import { DEFAULT_RDMA_TARGET, serveRdma } from "@nvmeof/transport-rdma";
import type { SocketAddress } from "@nvmeof/wire";
import { wallClock } from "../wall-clock.js";
import type { SocketListen } from "./fabric.js";

/** Makes a listener on `bound` a port of the target. */
export function rdmaAcceptor(
  provider: Provider,
  bound: SocketAddress,
  { inCapsuleBytes = DEFAULT_RDMA_TARGET.inCapsuleBytes, log, addPort }: SocketListen,
): Acceptor {
  // UDP sends datagrams of one size as a train, where iWARP's stream has no use for that.
  const groupsResponses = provider !== "iwarp";
  const settings = {
    ...DEFAULT_RDMA_TARGET,
    inCapsuleBytes,
    groupsResponses,
    clock: wallClock,
    log,
  };
  return serveRdma({ provider, bound, settings }, addPort);
}
