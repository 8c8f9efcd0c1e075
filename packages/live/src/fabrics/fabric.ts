import type { Parties, Secret } from "@nvmeof/authentication";
import type { DigestPolicy, FabricAddress } from "@nvmeof/config";
import type { Capacity } from "@nvmeof/controller";
import type { FabricsPort, MessageTransport, PortDescription } from "@nvmeof/nvme";
import type { Capture, CleanUp, Log } from "@nvmeof/wire";
import type { Spinning } from "../read-ahead.js";
import type { Listener } from "../tcp-listener.js";

export interface SocketDial {
  /** For messages. */
  readonly name: string;
  readonly peer: FabricAddress;
  readonly hostTraddr: string | undefined;
  readonly hdrDigest: boolean;
  readonly dataDigest: boolean;
  readonly poll: boolean;
  /** Given only to a transport that has TLS. */
  readonly tls?: Parties & { readonly key: Secret };
  readonly capture: Capture | undefined;
  readonly log: Log;
  /** Told the address that the peer's name led to. */
  readonly onReached?: (address: FabricAddress) => void;
  /** Takes what must be closed once the transport's queues are. */
  readonly cleanUp: CleanUp;
}

export interface SocketListen {
  readonly address: FabricAddress;
  readonly addPort: (description: PortDescription) => FabricsPort;
  /** The same for all of a target's listeners: each transport keeps here what its own must share. */
  readonly shared: Map<SocketTransport, unknown>;
  readonly capacity: Capacity;
  readonly spinning: Spinning;
  readonly inCapsuleBytes: number | undefined;
  readonly maxH2cDataBytes: number | undefined;
  readonly headerDigest: DigestPolicy;
  readonly dataDigest: DigestPolicy;
  /** Makes it a TLS listener. Given only to a transport that has TLS. */
  readonly tlsKeyOf?: (hostnqn: string) => Secret | undefined;
  readonly isTlsOptional?: boolean;
  readonly capture: Capture | undefined;
  readonly log: Log;
}

export interface FabricListener extends Listener {
  readonly address: FabricAddress;
}

/** A transport's two sides, joined to this machine's sockets. */
export interface SocketTransport {
  dial(request: SocketDial): MessageTransport;
  listen(request: SocketListen): Promise<FabricListener>;
}
