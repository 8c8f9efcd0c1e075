import type { Parties, Secret } from "@nvmeof/authentication";
import type { Capacity } from "@nvmeof/controller";
import type { Listener } from "@nvmeof/live";
import type { DiscoveryEntry, FabricsPort, MessageTransport, PortDescription } from "@nvmeof/nvme";
import type { Capture, Log, SocketAddress } from "@nvmeof/wire";
import type { DigestPolicy } from "../target/options.js";

export interface FabricAddress extends SocketAddress {
  /** For RoCE, in place of UDP port 4791. */
  readonly udp?: number;
}

export interface DialRequest {
  /** For messages. */
  readonly name: string;
  readonly peer: FabricAddress;
  readonly hostTraddr: string | undefined;
  readonly hdrDigest: boolean;
  readonly dataDigest: boolean;
  readonly poll: boolean;
  /** Given only to a fabric that has TLS. */
  readonly tls?: Parties & { readonly key: Secret };
  readonly capture: Capture | undefined;
  readonly log: Log;
  /** Told the address that the peer's name led to. */
  readonly onReached?: (address: FabricAddress) => void;
  /** Takes what must be closed once the transport's queues are. */
  readonly onCleanUp: (close: () => void | Promise<void>) => void;
}

export interface ListenRequest {
  readonly address: FabricAddress;
  readonly addPort: (description: PortDescription) => FabricsPort;
  /** The same for all of a target's listeners: each fabric keeps here what its own must share. */
  readonly shared?: Map<Fabric, unknown>;
  readonly capacity: Capacity;
  readonly inCapsuleBytes: number | undefined;
  readonly maxH2cDataBytes: number | undefined;
  readonly headerDigest?: DigestPolicy;
  readonly dataDigest?: DigestPolicy;
  /** Makes it a TLS listener. Given only to a fabric that has TLS. */
  readonly tlsKeyOf?: (hostnqn: string) => Secret | undefined;
  readonly isTlsOptional?: boolean;
  readonly capture: Capture | undefined;
  readonly log: Log;
}

export interface FabricListener extends Listener {
  readonly address: FabricAddress;
}

/** A transport joined to the live world. */
export interface Fabric {
  /** Where to look for discovery when an endpoint has no port, in order. */
  readonly discoveryPorts: readonly number[];
  readonly hasTls?: boolean;
  /** Where an entry that was read at `reached` leads, if it is of this fabric. */
  addressOf(entry: DiscoveryEntry, reached: FabricAddress): FabricAddress | undefined;
  dial(request: DialRequest): MessageTransport;
  listen(request: ListenRequest): Promise<FabricListener>;
}
