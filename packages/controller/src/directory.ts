import {
  DISCOVERY_NQN,
  type DiscoveryEntry,
  EntryFlag,
  type PortDescription,
  SubsystemType,
  type TransportAddress,
  TransportRequirement,
} from "@nvmeof/nvme";
import type { FabricsAttachment } from "./controller.js";
import type { NvmeTarget } from "./target.js";

/** Where another discovery service is. */
export interface Referral
  extends
    TransportAddress,
    Pick<PortDescription, "trtype" | "trsvcid" | "tsas" | "secureChannel"> {}

export interface DirectoryRecord {
  /** The fields that say where it leads, which many records may share. */
  readonly port: Partial<DiscoveryEntry>;
  readonly subnqn: string;
  readonly subtype: number;
  readonly eflags?: number;
}

/**
 * nvme-cli 3 keeps a persistent connection only if the service's own entry says that it may. With
 * no flag that it leads to the same log, `nvme connect-all` would take it for one more log to read.
 */
const OWN_FLAGS = EntryFlag.persistentConnections | EntryFlag.duplicateInformation;

/**
 * What discovery offers each host: a record for each subsystem and port that it may use, then the
 * referrals, and last the discovery subsystem itself, at the port through which the host came.
 */
export class Directory {
  readonly #target: NvmeTarget;
  #referrals: readonly Referral[] = [];
  /** A long log is read in many parts, and to list it anew for each would take its length squared. */
  #latest: { host: FabricsAttachment; generation: number; records: DirectoryRecord[] } | undefined;

  constructor(target: NvmeTarget) {
    this.#target = target;
  }

  setReferrals(referrals: readonly Referral[]): void {
    this.#referrals = referrals;
    this.#target.discoveryChanged();
  }

  recordsFor(host: FabricsAttachment): readonly DirectoryRecord[] {
    const { generation } = this.#target;
    if (this.#latest?.host !== host || this.#latest.generation !== generation) {
      this.#latest = { host, generation, records: this.#list(host) };
    }
    return this.#latest.records;
  }

  #list({ hostnqn, reached, port: entrance }: FabricsAttachment): DirectoryRecord[] {
    const ports = [...this.#target.ports.values()].flatMap(({ id: portid, description }) => {
      const address = description.addressFor(reached);
      const { trtype, trsvcid, tsas } = description;
      const treq = TransportRequirement.canDisableSqFlowControl | secureChannelOf(description);
      const port = { ...address, trtype, trsvcid, tsas, treq, portid };
      return address ? [{ description, port }] : [];
    });
    const subsystems = this.#target.subsystems
      .filter(({ hosts }) => hosts.allows(hostnqn))
      .flatMap((subsystem) =>
        ports
          .filter(({ description }) => subsystem.isServedBy(description))
          .map(({ port }) => ({ port, subnqn: subsystem.nqn, subtype: SubsystemType.nvme })),
      );
    const subnqn = DISCOVERY_NQN;
    const referrals = this.#referrals.map((referral) => {
      const { trtype, adrfam, traddr, trsvcid, tsas } = referral;
      const port = { trtype, adrfam, traddr, trsvcid, tsas, treq: secureChannelOf(referral) };
      return { port, subnqn, subtype: SubsystemType.referral };
    });
    const subtype = SubsystemType.currentDiscovery;
    const own = ports
      .filter(({ description }) => description === entrance)
      .map(({ port }) => ({ port, subnqn, subtype, eflags: OWN_FLAGS }));
    return [...subsystems, ...referrals, ...own];
  }
}

function secureChannelOf({ secureChannel }: Pick<PortDescription, "secureChannel">): number {
  const { secureChannelRequired, secureChannelNotRequired } = TransportRequirement;
  const bits = { required: secureChannelRequired, optional: secureChannelNotRequired };
  return secureChannel ? bits[secureChannel] : 0;
}
