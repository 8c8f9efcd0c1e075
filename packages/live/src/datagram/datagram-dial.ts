import { isIP } from "node:net";
import { isLoopback } from "@nvmeof/config";
import {
  type Connector,
  datagramConnector,
  type DialledPort,
  isStandardRoce,
  mayBeForeign,
  pathMtuToward,
  ROCE_UDP_PORT,
} from "@nvmeof/rdma";
import { formatAddress } from "@nvmeof/wire";
import { plainCause } from "../system-error.js";
import type { ServiceAddress } from "./datagram-listener.js";
import { StandardInbox } from "./standard-inbox.js";
import { mtuToward } from "./udp-descriptor.js";
import { closePort, portOn, type UdpPortOptions } from "./datagram-port.js";
import { bindUdp, connectUdp, resolveHost, ROCE_PORT_HOLDERS, routeTo } from "./udp.js";

export interface DatagramDialOptions extends UdpPortOptions {
  readonly peer: ServiceAddress;
  readonly localHost: string | undefined;
  /** It is told the address that the peer's name led to. */
  readonly onReached: (host: string) => void;
}

interface Sockets extends DialledPort {
  readonly inbox?: StandardInbox;
}

/** Queue pairs to one peer. They share a socket, which is opened for the first of them. */
export class DatagramDial {
  readonly connect: Connector;
  #sockets: Promise<Sockets> | undefined;

  constructor(options: DatagramDialOptions) {
    const { peer, localHost, onReached } = options;
    const from = localHost === undefined ? "" : ` (from ${localHost})`;
    this.connect = datagramConnector({
      servicePort: peer.port,
      onReached,
      open: (opened, failed) => {
        (this.#sockets ??= openSockets(options)).then(opened, (error: unknown) => {
          this.#sockets = undefined;
          failed(plainCause(error) + from);
        });
      },
    });
  }

  async close(): Promise<void> {
    const sockets = await this.#sockets?.catch(() => undefined);
    if (!sockets) return;
    await closePort(sockets.port);
    await sockets.inbox?.close();
  }
}

async function openSockets(options: DatagramDialOptions): Promise<Sockets> {
  const { framing, localHost } = options;
  const { udp } = options.peer;
  if (udp === 0) throw new Error("port 0 is only for listeners");
  const from = localHost === undefined ? undefined : await resolveHost(localHost);
  const host = await resolveHost(options.peer.host, from === undefined ? 4 : isIP(from));
  const route = await routeTo({ host, port: udp });
  const peer = { host: route.remote, port: udp };
  const local = from ?? route.local;
  const isOnThisMachine = isLoopback(peer.host) || peer.host === route.local;
  const routeMtu = isStandardRoce(framing, udp) ? mtuToward(peer) : undefined;
  const facts = { framing, udpPort: udp, isOnThisMachine, routeMtu };
  const pathMtu = pathMtuToward(facts);
  const bound = await bindUdp({ host: local, port: 0 }, mayBeForeign(facts));

  if (bound.isStandard && bound.descriptor) {
    const port = portOn(bound, options, { pathMtu });
    const inbox = new StandardInbox(local, (datagram, sender) => port.offer(datagram, sender));
    const standard = formatAddress({ host: local, port: ROCE_UDP_PORT });
    const handicap = (await inbox.claim())
      ? undefined
      : `if the target is not nvmeof, see that no other program has UDP ${standard}; ${ROCE_PORT_HOLDERS}`;
    // Port 4791 may have come free for the next attempt.
    return {
      port,
      peer: port.peerAt(peer),
      inbox,
      handicap,
      onUnanswered: () => void inbox.claim(),
    };
  }
  await connectUdp(bound.socket, peer);
  const handicap = bound.isStandard
    ? "a target that is not nvmeof needs the optional package koffi here, on Linux"
    : undefined;
  const port = portOn(bound, options, { isConnected: true, pathMtu });
  return { port, peer: port.peerAt(peer), handicap };
}
