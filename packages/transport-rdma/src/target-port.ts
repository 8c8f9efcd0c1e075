import {
  COMMAND_BYTES,
  type FabricsPort,
  ipListenerAddress,
  MAX_ADMIN_QUEUE_ENTRIES,
  type PortDescription,
  Sgls,
  TransportType,
} from "@nvmeof/nvme";
import { type Acceptor, type ConnectionParameters, KeyTable, type Provider } from "@nvmeof/rdma";
import { DataPool, formatAddress, type SocketAddress } from "@nvmeof/wire";
import {
  describeRejection,
  ProviderType,
  rdmaAddressOf,
  RejectData,
  RejectStatus,
  RequestData,
} from "./private-data.js";
import { ReceivePool } from "./receive-pool.js";
import {
  type Listening,
  type QueueTerms,
  type RdmaTargetSettings,
  TargetConnection,
} from "./target-connection.js";

export const DEFAULT_RDMA_TARGET = {
  inCapsuleBytes: 4096,
  readDepth: 128,
  budgetBytes: 16 * 1024 * 1024,
} as const;

export interface RdmaListener {
  readonly provider: Provider;
  readonly bound: SocketAddress;
  readonly settings: RdmaTargetSettings;
}

/** Makes a listener a port of the target. Returns what answers each of its connect requests. */
export function serveRdma(
  { provider, bound, settings }: RdmaListener,
  addPort: (description: PortDescription) => FabricsPort,
): Acceptor {
  const { inCapsuleBytes, log } = settings;
  const prtype = ProviderType[provider];
  const port = addPort({
    trtype: TransportType.rdma,
    trsvcid: String(bound.port),
    tsas: rdmaAddressOf(prtype),
    inCapsuleBytes,
    sgls: Sgls.supported | Sgls.keyed | (inCapsuleBytes > 0 ? Sgls.addressIsOffset : 0),
    addressFor: (reached) => ipListenerAddress(bound.host, reached),
  });
  const listening: Listening = {
    settings,
    port,
    keys: new KeyTable(),
    receives: new ReceivePool(COMMAND_BYTES + inCapsuleBytes),
    data: new DataPool(),
  };
  return (request) => {
    const verdict = judge(request.parameters);
    if ("entries" in verdict) {
      new TargetConnection(listening, request, verdict);
      return;
    }
    const peer = formatAddress(request.remote);
    log.warn({ peer }, `rejected a queue pair: ${describeRejection(verdict.sts)}`);
    request.reject(RejectData.encode(verdict));
  };
}

function judge({
  privateData,
  responderResources,
}: ConnectionParameters): QueueTerms | { sts: number } {
  if (privateData.length < RequestData.size) return { sts: RejectStatus.invalidPrivateDataLength };
  const { recfmt, qid, hrqsize, hsqsize } = RequestData.decode(privateData);
  if (recfmt !== 0) return { sts: RejectStatus.invalidRecordFormat };
  if (hsqsize === 0 || (qid === 0 && hsqsize >= MAX_ADMIN_QUEUE_ENTRIES)) {
    return { sts: RejectStatus.invalidHostSendQueueSize };
  }
  if (hrqsize < hsqsize) return { sts: RejectStatus.invalidHostReceiveQueueSize };
  // Even a Connect has data to be fetched.
  if (responderResources === 0) return { sts: RejectStatus.invalidInboundReadDepth };
  return { qid, entries: hsqsize + 1 };
}
