import type { NvmeTarget, Port } from "@nvmeof/controller";
import { AnaState, type FabricsPort, type PortDescription } from "@nvmeof/nvme";
import { assert, UsageError, wordsFor } from "@nvmeof/wire";
import { DEFAULT_PORT, type Endpoint, formatEndpoint } from "../endpoint.js";
import type { ListenRequest } from "../fabrics/fabric.js";
import type { Keyring } from "../security/keyring.js";
import { FABRICS } from "../transports.js";
import { type ListenerSpec, refersTo } from "./listener-spec.js";
import type { AnaStateName } from "./options.js";
import type { ListenerStatus } from "./status.js";

/** What all of a target's listeners share. */
type ListenSettings = Omit<ListenRequest, "address" | "addPort">;

export interface OpenListener {
  readonly spec: ListenerSpec;
  readonly bound: Endpoint;
  readonly url: string;
  readonly port: Port;
  close(): Promise<void>;
}

/** A running target's listeners, oldest first. */
export class Listeners {
  readonly #target: NvmeTarget;
  readonly #keyring: Keyring;
  readonly #settings: () => ListenSettings;
  readonly #open = new Set<OpenListener>();

  constructor(target: NvmeTarget, keyring: Keyring, settings: () => ListenSettings) {
    this.#target = target;
    this.#keyring = keyring;
    this.#settings = settings;
  }

  get all(): OpenListener[] {
    return [...this.#open];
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

  async add(spec: ListenerSpec): Promise<OpenListener> {
    if (spec.name !== undefined && this.matching(spec.name).length > 0) {
      throw new UsageError(`two listeners are named ${spec.name}`, "already-exists");
    }
    const { scheme, host, port: number = DEFAULT_PORT, udp } = spec.endpoint;
    let port: Port | undefined;
    const addPort = (description: PortDescription): FabricsPort => {
      const entrance = this.#target.addPort(description);
      port = this.#target.ports.get(description)!;
      for (const { group, state } of spec.ana) this.#target.setAnaState(port, group, state);
      return entrance;
    };
    try {
      const listener = await FABRICS.get(scheme)!.listen({
        ...this.#settings(),
        address: { host, port: number, udp },
        addPort,
        tlsKeyOf: spec.tls ? this.#keyring.tlsKeyOf : undefined,
        isTlsOptional: spec.tls === "optional",
      });
      assert(port, "a listener is a port");
      const bound = { scheme, ...listener.address };
      const open = { spec, bound, url: formatEndpoint(bound), port, close: () => listener.close() };
      this.#open.add(open);
      return open;
    } catch (error) {
      if (port) this.#target.removePort(port.description);
      throw error;
    }
  }

  async remove(listener: OpenListener): Promise<void> {
    this.#open.delete(listener);
    this.#target.removePort(listener.port.description);
    await listener.close();
  }

  describe({ spec: { name, tls }, url, port }: OpenListener): ListenerStatus {
    const ana: ListenerStatus["ana"] = {};
    for (const { anaGroups } of this.#target.subsystems) {
      for (const group of anaGroups.keys()) ana[group] = "optimized";
    }
    port.anaStates.forEach((state, group) => {
      if (state === AnaState.optimized) return;
      ana[group] = wordsFor(AnaState, state)!.replace(" ", "-") as AnaStateName;
    });
    return { url, ...(name !== undefined && { name }), tls, ana };
  }
}
