import { ROCE_UDP_PORT } from "@nvmeof/rdma";
import { DatagramListeners } from "../datagram/datagram-listener.js";
import { dialDatagrams } from "./datagram.js";
import type { SocketTransport } from "./fabric.js";
import { rdmaAcceptor } from "./rdma.js";

export const roce: SocketTransport = {
  dial: (request) => dialDatagrams("roce-v2", request.peer.udp ?? ROCE_UDP_PORT, request),

  async listen(request) {
    const { address, capture, log, shared } = request;
    const listeners =
      (shared.get(roce) as DatagramListeners | undefined) ??
      new DatagramListeners({ framing: "roce-v2", capture, log });
    shared.set(roce, listeners);
    const listener = await listeners.listen(
      { ...address, udp: address.udp ?? (address.port === 0 ? 0 : ROCE_UDP_PORT) },
      (bound) => rdmaAcceptor("roce-v2", bound, request),
    );
    const { udp, ...bound } = listener.address;
    return { ...listener, address: udp === ROCE_UDP_PORT ? bound : { ...bound, udp } };
  },
};
