import type { MessageTransport } from "@nvmeof/nvme";
import type { DatagramFraming } from "@nvmeof/rdma";
import { rdmaHostTransport } from "@nvmeof/transport-rdma";
import { DatagramDial } from "../datagram/datagram-dial.js";
import { awaited } from "../promises.js";
import type { SocketDial } from "./fabric.js";

/** A host's queue pairs to the adapter at the peer's UDP port `udp`. */
export function dialDatagrams(
  framing: DatagramFraming,
  udp: number,
  { name, peer, hostTraddr, capture, log, onReached, cleanUp }: SocketDial,
): MessageTransport {
  const dial = new DatagramDial({
    framing,
    capture,
    log,
    peer: { ...peer, udp },
    localHost: hostTraddr,
    onReached: (host) => onReached?.({ ...peer, host }),
  });
  cleanUp.add(() => awaited(dial.close()));
  return rdmaHostTransport({ name, connect: dial.connect });
}
