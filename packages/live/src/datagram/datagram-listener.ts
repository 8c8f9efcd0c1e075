import { isLoopback } from "@nvmeof/config";
import { type Acceptor, type DatagramPort, isStandardRoce, ROCE_UDP_PORT } from "@nvmeof/rdma";
import { formatAddress, NvmeofError, type SocketAddress } from "@nvmeof/wire";
import { plainCause } from "../system-error.js";
import type { Listener } from "../tcp-listener.js";
import { closePort, portOn, type UdpPortOptions } from "./datagram-port.js";
import { bindUdp, isAddressInUse, resolveHost, ROCE_PORT_HOLDERS } from "./udp.js";

/** The connection manager's port, on the adapter at a UDP port. Either may be 0, for a free one. */
export interface ServiceAddress extends SocketAddress {
  readonly udp: number;
}

export interface DatagramListener extends Listener {
  readonly address: ServiceAddress;
}

interface Shared {
  readonly port: DatagramPort;
  readonly wasPicked: boolean;
  listeners: number;
}

/** One target's listeners. Those on one UDP address share its adapter, as services do. */
export class DatagramListeners {
  readonly #options: UdpPortOptions;
  readonly #shared = new Set<Shared>();

  constructor(options: UdpPortOptions) {
    this.#options = options;
  }

  /** `serve` is told the bound address, and returns what answers each request. */
  async listen(
    wanted: ServiceAddress,
    serve: (bound: SocketAddress) => Acceptor,
  ): Promise<DatagramListener> {
    const shared = await this.#share(wanted).catch((error: unknown) => {
      throw this.#errorFor(wanted, error);
    });
    const { adapter, address } = shared.port;
    const port = wanted.port || shared.port.freeServicePort();
    if (adapter.isListening(port)) {
      const message = `cannot listen on ${formatAddress(wanted)}: this target already does`;
      throw new NvmeofError("address-in-use", message);
    }
    const bound = { host: address.host, port };
    const stop = adapter.listen(port, serve(bound));
    shared.listeners++;
    return {
      address: { ...bound, udp: address.port },
      close: async () => {
        stop();
        if (--shared.listeners > 0) return;
        this.#shared.delete(shared);
        await closePort(shared.port);
      },
    };
  }

  async #share({ host: name, udp }: ServiceAddress): Promise<Shared> {
    const { framing, log } = this.#options;
    const host = await resolveHost(name);
    // Discovery names no UDP port, so the listeners that leave it to us all get the same one.
    const found = [...this.#shared].find(
      ({ port: { address }, wasPicked }) =>
        address.host === host && (udp === 0 ? wasPicked : address.port === udp),
    );
    if (found) return found;
    const isStandard = isStandardRoce(framing, udp);
    const bound = await bindUdp({ host, port: udp }, isStandard);
    if (isStandard && !bound.descriptor && !isLoopback(host)) {
      log.warn({}, "only nvmeof can connect over RoCE: other hosts need koffi here, on Linux");
    }
    const port = portOn(bound, this.#options);
    const shared = { port, wasPicked: udp === 0, listeners: 0 };
    this.#shared.add(shared);
    return shared;
  }

  #errorFor({ host, udp }: ServiceAddress, error: unknown): NvmeofError {
    const failure = `cannot listen on UDP ${formatAddress({ host, port: udp })}: ${plainCause(error)}`;
    if (!isAddressInUse(error)) return new NvmeofError("cannot-listen", failure);
    const other = this.#options.framing === "roce-v2" ? "add ?udp=N for another, " : "";
    const hint = `stop what uses it, ${other}or take port 0 for a free one`;
    const holders = udp === ROCE_UDP_PORT ? `; ${ROCE_PORT_HOLDERS}` : "";
    return new NvmeofError("address-in-use", `${failure}; ${hint}${holders}`);
  }
}
