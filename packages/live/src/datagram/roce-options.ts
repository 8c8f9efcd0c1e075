/** What a real RoCEv2 peer needs of a UDP socket, and Node has no call for. */

import { isIPv6 } from "node:net";
import { endianness } from "node:os";
import { ipToBytes, type SocketAddress, viewOf } from "@nvmeof/wire";
import { type CLibrary, loadCLibrary } from "../c-library.js";

const Family = { ipv4: 2, ipv6: 10 } as const;
const DATAGRAM_CLOSED_ON_EXEC = 0x8_0002;
const IP_PMTUDISC_DO = 2;

/** Each is a level and a name. */
const Option = {
  ipMtuDiscover: [0, 10],
  ipMtu: [0, 14],
  ipv6Mtu: [41, 24],
  udpNoCheck6Rx: [17, 102],
} as const;

export interface RoceOptions {
  /** A bound socket's descriptor. Throws as Node's own `bind` would. */
  bind(address: SocketAddress): number;
  /** The MTU of the route to `peer`, if there is one. */
  mtuToward(peer: SocketAddress): number | undefined;
}

export function loadRoceOptions(): RoceOptions | undefined {
  const libc = loadCLibrary();
  return libc && optionsThrough(libc);
}

function optionsThrough(libc: CLibrary): RoceOptions {
  const socket = libc.func("int socket(int, int, int)");
  const bind = libc.func("int bind(int, void *, unsigned int)");
  const connect = libc.func("int connect(int, void *, unsigned int)");
  const setsockopt = libc.func("int setsockopt(int, int, int, void *, unsigned int)");
  const getsockopt = libc.func("int getsockopt(int, int, int, void *, void *)");
  const interfaceIndex = libc.func("unsigned int if_nametoindex(const char *)");
  const close = libc.func("int close(int)");

  const open = ({ host }: SocketAddress): number =>
    socket(isIPv6(host) ? Family.ipv6 : Family.ipv4, DATAGRAM_CLOSED_ON_EXEC, 0);

  function sockaddrOf({ host, port }: SocketAddress): [Uint8Array, number] {
    const isLittleEndian = endianness() === "LE";
    const bytes = new Uint8Array(28);
    const view = viewOf(bytes);
    const [, zone] = host.split("%");
    view.setUint16(0, isIPv6(host) ? Family.ipv6 : Family.ipv4, isLittleEndian);
    view.setUint16(2, port);
    bytes.set(ipToBytes(host), isIPv6(host) ? 8 : 4);
    if (zone) view.setUint32(24, interfaceIndex(zone), isLittleEndian);
    return [bytes, bytes.length];
  }

  return {
    bind(address) {
      const fd = open(address);
      if (fd < 0 || bind(fd, ...sockaddrOf(address)) < 0) {
        const error = Object.assign(new Error("bind failed"), { errno: -libc.errno() });
        if (fd >= 0) close(fd);
        throw error;
      }
      // The ICRC covers IPv4's ID. An unconnected socket that never fragments leaves it at 0.
      setsockopt(fd, ...Option.ipMtuDiscover, Int32Array.of(IP_PMTUDISC_DO), 4);
      // RoCE has no UDP checksum, and over IPv6 the kernel would drop that.
      if (isIPv6(address.host)) setsockopt(fd, ...Option.udpNoCheck6Rx, Int32Array.of(1), 4);
      return fd;
    },

    mtuToward(peer) {
      const fd = open(peer);
      if (fd < 0) return undefined;
      const mtu = new Int32Array(1);
      const option = isIPv6(peer.host) ? Option.ipv6Mtu : Option.ipMtu;
      const isKnown =
        connect(fd, ...sockaddrOf(peer)) === 0 &&
        getsockopt(fd, ...option, mtu, Uint32Array.of(4)) === 0;
      close(fd);
      return isKnown ? mtu[0] : undefined;
    },
  };
}
