/** What is known of each transport, whichever world it runs in. */

import { TransportType } from "@nvmeof/nvme";
import { ProviderType } from "@nvmeof/transport-rdma";

/** How the hosts of a transport that has a URL scheme find their targets. */
export interface Addressing {
  /** The Transport Type (TRTYPE) of its entries in a discovery log. */
  readonly trtype: number;
  /** For RDMA, the Provider Type (RDMA_PRTYPE) of those entries. */
  readonly prtype?: number;
  /** Its `trtype`, and any `adrfam`, in the files of Linux and SPDK, if they can tell it apart. */
  readonly foreignName?: { readonly trtype: string; readonly adrfam?: string };
  /** Where to look for discovery when an endpoint has no port, in order. */
  readonly discoveryPorts: readonly number[];
  readonly hasTls?: boolean;
  /** Whether its packets have a UDP port beside the port of the service, which `?udp=` sets. */
  readonly hasUdpPort?: boolean;
}

export interface TransportDescriptor {
  /** What it asks of the network, as a phrase that can follow "needs". */
  readonly needs: string;
  /** Whether its hosts reach one target through a network, and have no drives of their own. */
  readonly isFabric: boolean;
  readonly isComparedByDefault: boolean;
  /** For a fabric: the NVMe driver that runs it, which is also a section of a scenario. */
  readonly driver?: "tcp" | "rdma" | "fc";
  /** For a fabric: the kind of network that it crosses. */
  readonly medium?: "ethernet" | "infiniband" | "fc";
  /** With this, its name is a URL scheme, and it runs on sockets as well as in the model. */
  readonly addressing?: Addressing;
}

export const DEFAULT_PORT = 4420;
/** IANA's port for discovery over NVMe/TCP. */
const TCP_DISCOVERY_PORT = 8009;

const LOCAL = { needs: "drives in each host", isFabric: false };
const USUAL_FABRIC = { isFabric: true, isComparedByDefault: true };
const RARE_FABRIC = { isFabric: true, isComparedByDefault: false };
const RDMA = { trtype: TransportType.rdma, discoveryPorts: [DEFAULT_PORT] };

/** In the order of a comparison's rows. Each world must have an entry for each one that it can run. */
const DESCRIPTORS = {
  pcie: { ...LOCAL, isComparedByDefault: true },
  roce: {
    ...USUAL_FABRIC,
    driver: "rdma",
    medium: "ethernet",
    needs: "RoCE adapters at both ends, and PFC and ECN set up on every switch between them",
    addressing: {
      ...RDMA,
      prtype: ProviderType["roce-v2"],
      foreignName: { trtype: "rdma" },
      hasUdpPort: true,
    },
  },
  iwarp: {
    ...USUAL_FABRIC,
    driver: "rdma",
    medium: "ethernet",
    needs: "any IP network, and iWARP adapters at both ends",
    addressing: { ...RDMA, prtype: ProviderType.iwarp },
  },
  ib: {
    ...USUAL_FABRIC,
    driver: "rdma",
    medium: "infiniband",
    needs: "an InfiniBand fabric of its own",
    addressing: {
      ...RDMA,
      prtype: ProviderType.infiniband,
      foreignName: { trtype: "rdma", adrfam: "ib" },
    },
  },
  tcp: {
    ...USUAL_FABRIC,
    driver: "tcp",
    medium: "ethernet",
    needs: "any IP network, and plain adapters",
    addressing: {
      trtype: TransportType.tcp,
      foreignName: { trtype: "tcp" },
      discoveryPorts: [TCP_DISCOVERY_PORT, DEFAULT_PORT],
      hasTls: true,
    },
  },
  fc: {
    ...USUAL_FABRIC,
    driver: "fc",
    medium: "fc",
    needs: "a Fibre Channel fabric of its own, with HBAs at both ends",
    addressing: {
      trtype: TransportType.fc,
      foreignName: { trtype: "fc" },
      discoveryPorts: [DEFAULT_PORT],
    },
  },
  "roce-v1": {
    ...RARE_FABRIC,
    driver: "rdma",
    medium: "ethernet",
    needs: "RoCE adapters at both ends, PFC on every switch, and no router between them",
  },
  fcoe: {
    ...RARE_FABRIC,
    driver: "fc",
    medium: "ethernet",
    needs: "converged adapters at both ends, PFC on every switch, and no router between them",
  },
  scsi: { ...LOCAL, isComparedByDefault: false },
} satisfies Record<string, TransportDescriptor>;

export type TransportName = keyof typeof DESCRIPTORS;

export type Scheme = {
  [Name in TransportName]: (typeof DESCRIPTORS)[Name] extends { addressing: object } ? Name : never;
}[TransportName];

export const TRANSPORTS: Readonly<Record<TransportName, TransportDescriptor>> = DESCRIPTORS;
export const TRANSPORT_NAMES = Object.keys(TRANSPORTS) as readonly TransportName[];

export const isTransport = (name: string): name is TransportName => Object.hasOwn(TRANSPORTS, name);
export const isScheme = (name: string): name is Scheme =>
  isTransport(name) && TRANSPORTS[name].addressing !== undefined;

export const SCHEMES: readonly Scheme[] = TRANSPORT_NAMES.filter(isScheme);

export const addressingOf = (scheme: Scheme): Addressing => DESCRIPTORS[scheme].addressing;

/** The scheme that stands for an address in a file of Linux's or SPDK's. */
export function schemeOfForeign(trtype: string, adrfam = ""): Scheme | undefined {
  const named = (wanted: string | undefined): Scheme | undefined =>
    SCHEMES.find((scheme) => {
      const { foreignName } = addressingOf(scheme);
      return foreignName?.trtype === trtype.toLowerCase() && foreignName.adrfam === wanted;
    });
  return named(adrfam.toLowerCase()) ?? named(undefined);
}
