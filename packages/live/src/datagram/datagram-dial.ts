import { isIP } from "node:net";
import {
  type Connector,
  type Ending,
  FRAMING_OVERHEAD_BYTES,
  PATH_MTUS,
  ROCE_UDP_PORT,
} from "@nvmeof/rdma";
import { formatAddress, type SocketAddress } from "@nvmeof/wire";
import { plainCause } from "../system-error.js";
import type { ServiceAddress } from "./datagram-listener.js";
import { DatagramPort, type DatagramPortOptions } from "./datagram-port.js";
import { LateQueuePair } from "./late-queue-pair.js";
import { loadRoceOptions } from "./roce-options.js";
import { StandardInbox } from "./standard-inbox.js";
import { bindUdp, connectUdp, isLoopback, resolveHost, ROCE_PORT_HOLDERS, routeTo } from "./udp.js";

const ETHERNET_MTU = 1500;
/** What an IP packet holds beside its payload, at most: the framing, a BTH and a RETH. */
const HEADER_BYTES = FRAMING_OVERHEAD_BYTES["roce-v2-ipv6"] - 14 + 28;

export interface DatagramDialOptions extends DatagramPortOptions {
  readonly peer: ServiceAddress;
  readonly localHost: string | undefined;
  /** Told the address that the peer's name led to. */
  readonly onReached: (host: string) => void;
}

interface Path {
  readonly port: DatagramPort;
  readonly peer: SocketAddress;
  readonly inbox?: StandardInbox;
  /** What may keep another stack's answers from us. */
  readonly handicap: string | undefined;
}

/** Queue pairs to one peer. They share a socket, which is opened for the first of them. */
export class DatagramDial {
  readonly #options: DatagramDialOptions;
  #path: Promise<Path> | undefined;

  constructor(options: DatagramDialOptions) {
    this.#options = options;
  }

  readonly connect: Connector = (parameters, setup) => {
    const { peer: service, localHost, onReached } = this.#options;
    const pair = new LateQueuePair();
    const start = ({ port, peer, inbox, handicap }: Path): void => {
      let isEstablished = false;
      const connect = port.adapter.connector(peer, service.port);
      pair.start(() =>
        connect(parameters, {
          ...setup,
          onEstablished(theirs) {
            isEstablished = true;
            onReached(peer.host);
            setup.onEstablished(theirs);
          },
          onEnded: (ending) => {
            // Port 4791 may have come free for the next attempt.
            if (!isEstablished) void inbox?.claim();
            setup.onEnded(isEstablished ? ending : explained(ending, handicap));
          },
        }),
      );
    };
    void (this.#path ??= openPath(this.#options)).then(start, (error: unknown) => {
      this.#path = undefined;
      const from = localHost === undefined ? "" : ` (from ${localHost})`;
      pair.fail(setup, { kind: "unreachable", reason: plainCause(error) + from });
    });
    return pair;
  };

  async close(): Promise<void> {
    const path = await this.#path?.catch(() => undefined);
    await path?.port.close();
    await path?.inbox?.close();
  }
}

function explained(ending: Ending, handicap?: string): Ending {
  if (ending.kind !== "unreachable" && ending.kind !== "disconnected") return ending;
  const hint = handicap ?? "is a target listening there?";
  return { kind: "unreachable", reason: `${ending.reason}; ${hint}` };
}

async function openPath(options: DatagramDialOptions): Promise<Path> {
  const { framing, localHost } = options;
  const { udp } = options.peer;
  if (udp === 0) throw new Error("port 0 is only for listeners");
  const from = localHost === undefined ? undefined : await resolveHost(localHost);
  const host = await resolveHost(options.peer.host, from === undefined ? 4 : isIP(from));
  const route = await routeTo({ host, port: udp });
  const remote = { host: route.remote, port: udp };
  const local = from ?? route.local;
  const isHere = isLoopback(remote.host) || remote.host === route.local;
  const isStandard = framing === "roce-v2" && udp === ROCE_UDP_PORT;
  const roce = isStandard ? loadRoceOptions() : undefined;
  const mtu = roce?.mtuToward(remote) ?? (isHere ? Infinity : ETHERNET_MTU);
  const pathMtu = PATH_MTUS.findLast((each) => each + HEADER_BYTES <= mtu) ?? PATH_MTUS[0];

  // On this machine the peer can only be our own stack, which answers to any port.
  const mayBeForeign = isStandard && !isHere;
  if (mayBeForeign && roce) {
    const socket = await bindUdp({ host: local, port: 0 }, roce);
    const port = new DatagramPort(socket, options, { pathMtu });
    const inbox = new StandardInbox(local, roce, (datagram, sender) =>
      port.offer(datagram, sender),
    );
    const standard = formatAddress({ host: local, port: ROCE_UDP_PORT });
    const handicap = (await inbox.claim())
      ? undefined
      : `if the target is not nvmeof, see that no other program has UDP ${standard}; ${ROCE_PORT_HOLDERS}`;
    return { port, peer: port.peerAt(remote), inbox, handicap };
  }
  const socket = await bindUdp({ host: local, port: 0 });
  await connectUdp(socket, remote);
  const port = new DatagramPort(socket, options, { isConnected: true, pathMtu });
  const handicap = mayBeForeign
    ? "a target that is not nvmeof needs the optional package koffi here, on Linux"
    : undefined;
  return { port, peer: port.peerAt(remote), handicap };
}
