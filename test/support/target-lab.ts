import { HOST_NQN, MIB, NQN } from "./lab.js";
import { adminQueue, ioQueue } from "./raw-host.js";
import { VirtualSite } from "./virtual-site.js";

/** One running target in virtual time, with a memory cap of 64 MiB, for several raw hosts. */
export function startInLab(options = {}, extras = {}) {
  const lab = new VirtualSite();
  const hostids = new Map();
  return {
    lab,
    ...lab.start({ nqn: NQN, ...options }, { capBytes: 64 * MIB, ...extras }),
    /** A new path of this host: an I/O queue, with its `admin` queue. */
    host(hostnqn = HOST_NQN, { cc } = {}) {
      if (!hostids.has(hostnqn)) hostids.set(hostnqn, 7 + hostids.size);
      const identity = { hostnqn, hostid: hostids.get(hostnqn) };
      const admin = adminQueue(lab, { ...identity, cc });
      return Object.assign(ioQueue(admin, { ...identity, sqsize: 4095 }), { admin });
    },
  };
}
