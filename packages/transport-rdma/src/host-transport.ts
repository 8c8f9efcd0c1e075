import { COMPLETION_BYTES, MAX_KEYED_BYTES, type MessageTransport } from "@nvmeof/nvme";
import { type Connector, KeyTable, ProtectionDomain } from "@nvmeof/rdma";
import { HostConnection } from "./host-connection.js";
import { ReceivePool } from "./receive-pool.js";

export interface RdmaHostSettings {
  /** For messages. */
  readonly name: string;
  readonly connect: Connector;
  /** Makes the domain of one queue pair, for a world that watches what is registered. */
  readonly newDomain?: () => ProtectionDomain;
}

export interface RdmaHostTransport extends MessageTransport {
  /** What it was made from, for a conformance check that must reach the verbs beneath. */
  readonly rdma: RdmaHostSettings;
}

export function rdmaHostTransport(settings: RdmaHostSettings): RdmaHostTransport {
  const { name, connect, newDomain } = settings;
  const keys = new KeyTable();
  const receives = new ReceivePool(COMPLETION_BYTES);
  return {
    model: "message",
    rdma: settings,
    name,
    // The largest power of two that a keyed SGL can describe.
    maxTransferBytes: (MAX_KEYED_BYTES + 1) / 2,
    openQueue(queue, events) {
      // With a domain of its own, a queue pair can reach only the data of its own commands.
      const domain = newDomain?.() ?? new ProtectionDomain(keys);
      return new HostConnection({ name, connect, domain, receives }, queue, events);
    },
    allocate: (bytes) => new Uint8Array(bytes),
  };
}
