import type { Socket } from "node:dgram";
import { once } from "node:events";
import { BroadcastChannel } from "node:worker_threads";
import { ROCE_UDP_PORT } from "@nvmeof/rdma";
import type { SocketAddress } from "@nvmeof/wire";
import { bindUdp, unmapped } from "./udp.js";

type Notice = { readonly datagram: Uint8Array; readonly from: SocketAddress } | "vacant";

/**
 * Port 4791 of one address, to which every other stack answers a host. Only one socket can have it,
 * so whichever of a process's hosts got it passes on what is not its own, across threads too.
 */
export class StandardInbox {
  readonly #address: SocketAddress;
  readonly #offer: (datagram: Uint8Array, from: SocketAddress) => boolean;
  readonly #others: BroadcastChannel;
  #claim: Promise<Socket | undefined> = Promise.resolve(undefined);
  #isClosed = false;

  /** `offer` says whether it took the datagram. */
  constructor(host: string, offer: (datagram: Uint8Array, from: SocketAddress) => boolean) {
    this.#address = { host, port: ROCE_UDP_PORT };
    this.#offer = offer;
    this.#others = new BroadcastChannel(`nvmeof RoCE ${host}`);
    this.#others.onmessage = (event) => {
      const notice = (event as { data: Notice }).data;
      if (notice === "vacant") void this.claim();
      else offer(notice.datagram, notice.from);
    };
  }

  /** Resolves to whether this one has the port. */
  async claim(): Promise<boolean> {
    if (this.#isClosed) return false;
    this.#claim = this.#claim.then((held) => held ?? this.#bind());
    return (await this.#claim) !== undefined;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const socket = await this.#claim;
    if (socket) {
      await once(socket.close(), "close");
      this.#tell("vacant");
    }
    this.#others.close();
  }

  async #bind(): Promise<Socket | undefined> {
    const socket = (await bindUdp(this.#address, true).catch(() => undefined))?.socket;
    // A datagram that cannot be read is as good as lost.
    socket?.on("error", () => undefined);
    return socket?.on("message", (datagram, { address, port }) => {
      const from = { host: unmapped(address), port };
      if (!this.#offer(datagram, from)) this.#tell({ datagram, from });
    });
  }

  #tell(notice: Notice): void {
    this.#others.postMessage(notice);
  }
}
