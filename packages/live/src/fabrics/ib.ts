import { DatagramListeners } from "../datagram/datagram-listener.js";
import { dialDatagrams } from "./datagram.js";
import type { SocketTransport } from "./fabric.js";
import { rdmaAcceptor } from "./rdma.js";

/** Native packets, one to a UDP datagram. The port is both UDP's and the connection manager's. */
export const ib: SocketTransport = {
  dial: (request) => dialDatagrams("infiniband", request.peer.port, request),

  async listen(request) {
    const { address, capture, log } = request;
    const listener = await new DatagramListeners({ framing: "infiniband", capture, log }).listen(
      { ...address, udp: address.port },
      (bound) => rdmaAcceptor("infiniband", bound, request),
    );
    const { host, port } = listener.address;
    return { ...listener, address: { host, port } };
  },
};
