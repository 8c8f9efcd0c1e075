import { randomUUID } from "node:crypto";
import { checkTarget } from "@nvmeof/config";
import { PagePool } from "@nvmeof/controller";
import { startTargetOn, volatileStores } from "@nvmeof/target-runtime";
import { DEFAULT_TCP_TARGET, serveTcp } from "@nvmeof/transport-tcp";
import { finished } from "@nvmeof/wire";
import { HOST_NQN, Lab, MIB, NQN } from "./lab.js";
import { adminQueue, ioQueue } from "./raw-host.js";
import { VirtualNetwork } from "./virtual-network.js";

/** A whole running target in virtual time, with its verbs. `stores` may add kinds of store. */
export function startInLab(options = {}, { capBytes = 64 * MIB, stores, ...extras } = {}) {
  const lab = new Lab();
  const { clock, log } = lab;
  const pool = new PagePool(capBytes);
  const platform = {
    ...{ clock, log, pool, clockStartUs: 1e15, firmwareRevision: "1" },
    stores: { ...volatileStores(pool, randomUUID), ...stores },
    listen({ endpoint, addPort }) {
      const serve = serveTcp(endpoint, { ...DEFAULT_TCP_TARGET, clock, log }, addPort);
      lab.network = new VirtualNetwork(clock, serve);
      return finished({ endpoint, close: () => finished(undefined) });
    },
  };
  const target = lab.run(startTargetOn(platform, checkTarget({ nqn: NQN, ...options }), extras));
  const hostids = new Map();
  return {
    lab,
    pool,
    target,
    ask: (verb, argument) => lab.run(target.verbs[verb](argument)),
    /** A new path of this host: an I/O queue, with its `admin` queue. */
    host(hostnqn = HOST_NQN, { cc } = {}) {
      if (!hostids.has(hostnqn)) hostids.set(hostnqn, 7 + hostids.size);
      const identity = { hostnqn, hostid: hostids.get(hostnqn) };
      const admin = adminQueue(lab, { ...identity, cc });
      return Object.assign(ioQueue(admin, { ...identity, sqsize: 4095 }), { admin });
    },
  };
}
