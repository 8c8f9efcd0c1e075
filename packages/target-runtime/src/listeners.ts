import {
  type Advertised,
  anaStateName,
  type Endpoint,
  formatAdvertised,
  formatEndpoint,
  type ListenerSpec,
  refersTo,
} from "@nvmeof/config";
import type { NvmeTarget, Port } from "@nvmeof/controller";
import { AnaState, type FabricsPort, ipTransportAddress, type PortDescription } from "@nvmeof/nvme";
import { assert, type Task, UsageError } from "@nvmeof/wire";
import type { Keyring } from "./keyring.js";
import type { TargetPlatform } from "./platform.js";
import type { ListenerStatus } from "./status.js";

export interface OpenListener {
  readonly spec: ListenerSpec;
  readonly bound: Endpoint;
  readonly url: string;
  readonly port: Port;
  close(): Task<void>;
}

/** A running target's listeners, oldest first. */
export class Listeners {
  readonly #target: NvmeTarget;
  readonly #keyring: Keyring;
  readonly #platform: TargetPlatform;
  readonly #open = new Set<OpenListener>();

  constructor(target: NvmeTarget, keyring: Keyring, platform: TargetPlatform) {
    this.#target = target;
    this.#keyring = keyring;
    this.#platform = platform;
  }

  get all(): OpenListener[] {
    return [...this.#open];
  }

  /** The one that is this port of the target, if that is still open. */
  at(port: PortDescription | undefined): OpenListener | undefined {
    return this.all.find((each) => each.port.description === port);
  }

  matching(reference: string): OpenListener[] {
    return this.all.filter(({ spec, bound }) => refersTo(reference, spec, bound));
  }

  find(reference: string): OpenListener {
    const [listener, another] = this.matching(reference);
    if (listener && !another) return listener;
    const known = this.all.map(({ spec, url }) => (spec.name ? `${spec.name} (${url})` : url));
    const problem = listener ? "more than one listener is" : "there is no listener";
    const message = `${problem} ${reference}; the target has ${known.join(", ") || "none"}`;
    throw new UsageError(message, listener ? "usage" : "not-found");
  }

  /** `reservedIds` are Port IDs that listeners yet to come have asked for. */
  *add(spec: ListenerSpec, reservedIds: readonly number[] = []): Task<OpenListener> {
    const { portId = this.#target.freePortId(reservedIds) } = spec;
    if (this.all.some(({ port }) => port.id === portId)) {
      throw new UsageError(`two listeners have the Port ID ${portId}`, "already-exists");
    }
    if (spec.name !== undefined && this.matching(spec.name).length > 0) {
      throw new UsageError(`two listeners are named ${spec.name}`, "already-exists");
    }
    let port: Port | undefined;
    const addPort = (own: PortDescription): FabricsPort => {
      const description = spec.advertised ? advertising(own, spec.advertised) : own;
      const entrance = this.#target.addPort(description, portId);
      port = this.#target.ports.get(description)!;
      for (const { group, state, subnqn } of spec.ana) {
        const only = subnqn === undefined ? undefined : this.#target.findSubsystem(subnqn);
        this.#target.setAnaState(port, group, state, only);
      }
      return entrance;
    };
    try {
      const tls = spec.tls
        ? { isOptional: spec.tls === "optional", keyOf: this.#keyring.tlsKeyOf }
        : undefined;
      const listener = yield* this.#platform.listen({ endpoint: spec.endpoint, addPort, tls });
      assert(port, "a listener is a port");
      const bound = listener.endpoint;
      const open = { spec, bound, url: formatEndpoint(bound), port, close: () => listener.close() };
      this.#open.add(open);
      return open;
    } catch (error) {
      if (port) this.#target.removePort(port.description);
      throw error;
    }
  }

  *remove(listener: OpenListener): Task<void> {
    this.#open.delete(listener);
    this.#target.removePort(listener.port.description);
    yield* listener.close();
  }

  describe({ spec: { name, tls, advertised }, url, port }: OpenListener): ListenerStatus {
    const ana: ListenerStatus["ana"] = {};
    for (const { anaGroups } of this.#target.subsystems) {
      for (const group of anaGroups.keys()) ana[group] = "optimized";
    }
    Object.assign(ana, namesOf(port.anaStates, AnaState.optimized));
    const differing = this.#target.subsystems
      .map((each) => [each.nqn, namesOf(port.ownAnaStatesOf(each))] as const)
      .filter(([, states]) => Object.keys(states).length > 0);
    return {
      url,
      ...(name !== undefined && { name }),
      ...(advertised && { advertise: formatAdvertised(advertised) }),
      tls,
      ana,
      ...(differing.length > 0 && { subsystemAna: Object.fromEntries(differing) }),
    };
  }
}

/** The name of each group's state, but for those in the state `usual`. */
function namesOf(states: readonly (number | undefined)[], usual?: number): ListenerStatus["ana"] {
  const names: ListenerStatus["ana"] = {};
  states.forEach((state, group) => {
    if (state !== undefined && state !== usual) names[group] = anaStateName(state);
  });
  return names;
}

/** What a subsystem remembers a listener by. */
export const referenceTo = ({ spec, url }: OpenListener): string => spec.name ?? url;

/** The same port, which discovery places at another address. */
function advertising(own: PortDescription, { host, port }: Advertised): PortDescription {
  return {
    ...own,
    trsvcid: port === undefined ? own.trsvcid : String(port),
    addressFor: (reached) =>
      host === undefined ? own.addressFor(reached) : ipTransportAddress(host),
  };
}
