/** What NVMe puts in the connection manager's private data, and in a discovery entry. */

import type { Provider } from "@nvmeof/rdma";
import { defineLayout, u16, u8, wordsFor } from "@nvmeof/wire";

/** What a host sends with its request to connect a queue. */
export const RequestData = defineLayout(32, {
  /** Record Format, of which only 0 is defined. */
  recfmt: u16(0),
  /** The ID of the NVMe queue that this queue pair is to carry. */
  qid: u16(2),
  /** Host Receive Queue Size: how many responses the host can take, counted from one. */
  hrqsize: u16(4),
  /** Host Send Queue Size: how many commands it may send, counted from zero. */
  hsqsize: u16(6),
  /** For an I/O queue, the controller that it is to join. */
  cntlid: u16(8),
});

/**
 * What a controller accepts with. The Controller Receive Queue Size (`crqsize`) counts from one.
 */
export const AcceptData = defineLayout(32, { recfmt: u16(0), crqsize: u16(2) });

/** What a controller rejects with. `sts` is a `RejectStatus`. */
export const RejectData = defineLayout(4, { recfmt: u16(0), sts: u16(2) });

/** All that a receive queue size can say, and all that the largest queue can hold. */
export const MAX_RECEIVES = 0xffff;

/** Why a controller has rejected a request to connect. */
export const RejectStatus = {
  invalidPrivateDataLength: 1,
  invalidRecordFormat: 2,
  invalidQueueId: 3,
  invalidHostSendQueueSize: 4,
  invalidHostReceiveQueueSize: 5,
  noResources: 6,
  invalidInboundReadDepth: 7,
  invalidOutboundReadDepth: 8,
  invalidControllerId: 9,
} as const;

export function describeRejection(sts: number): string {
  return `${wordsFor(RejectStatus, sts) ?? "an unknown reason"} (status ${sts})`;
}

/** The Transport Specific Address Subtype (TSAS) of a discovery entry for RDMA. */
export const RdmaAddress = defineLayout(256, {
  /** The queue pair's service type, which here is always `RELIABLE_CONNECTED`. */
  qptype: u8(0),
  /** A `ProviderType`. */
  prtype: u8(1),
  /** The Connection Management Service, which here is always `RDMA_IP_CM`. */
  cms: u8(2),
  /** InfiniBand's Partition Key. */
  pkey: u16(8),
});

const RELIABLE_CONNECTED = 1;
const RDMA_IP_CM = 1;

/** The TSAS of a port whose `ProviderType` is `prtype`. */
export const rdmaAddressOf = (prtype: number): Uint8Array =>
  RdmaAddress.encode({ qptype: RELIABLE_CONNECTED, prtype, cms: RDMA_IP_CM });

/** RDMA Provider Type (PRTYPE): which kind of RDMA network a port is on. */
export const ProviderType = {
  unspecified: 1,
  infiniband: 2,
  "roce-v1": 3,
  "roce-v2": 4,
  iwarp: 5,
} as const satisfies Record<Provider | "unspecified", number>;
