import { type DiscoveryEntry, type PortDescription, TransportRequirement } from "@nvmeof/nvme";
import type { FabricsAttachment } from "./controller.js";
import type { NvmeTarget } from "./target.js";

export interface DirectoryRecord {
  readonly port: Partial<DiscoveryEntry>;
  readonly subnqn: string;
}

/** What discovery offers each host: a record for each subsystem and port that it may use. */
export class Directory {
  readonly #target: NvmeTarget;
  /** A long log is read in many parts, and to list it anew for each would take its length squared. */
  #latest: { host: FabricsAttachment; generation: number; records: DirectoryRecord[] } | undefined;

  constructor(target: NvmeTarget) {
    this.#target = target;
  }

  recordsFor(host: FabricsAttachment): readonly DirectoryRecord[] {
    const { generation } = this.#target;
    if (this.#latest?.host !== host || this.#latest.generation !== generation) {
      this.#latest = { host, generation, records: this.#list(host) };
    }
    return this.#latest.records;
  }

  #list({ hostnqn, reached }: FabricsAttachment): DirectoryRecord[] {
    const ports = [...this.#target.ports.values()].flatMap(({ id: portid, description }) => {
      const address = description.addressFor(reached);
      const { trtype, trsvcid, tsas } = description;
      const port = { ...address, trtype, trsvcid, tsas, treq: requirementsOf(description), portid };
      return address ? [{ description, port }] : [];
    });
    return this.#target.subsystems
      .filter(({ hosts }) => hosts.allows(hostnqn))
      .flatMap((subsystem) =>
        ports
          .filter(({ description }) => subsystem.isServedBy(description))
          .map(({ port }) => ({ port, subnqn: subsystem.nqn })),
      );
  }
}

function requirementsOf({ secureChannel }: PortDescription): number {
  const { canDisableSqFlowControl, secureChannelRequired, secureChannelNotRequired } =
    TransportRequirement;
  const bits = { required: secureChannelRequired, optional: secureChannelNotRequired };
  return canDisableSqFlowControl | (secureChannel ? bits[secureChannel] : 0);
}
