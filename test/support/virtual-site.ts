import { randomUUID } from "node:crypto";
import { checkTarget, formatEndpoint } from "@nvmeof/config";
import { PagePool } from "@nvmeof/controller";
import { startTargetOn, volatileStores } from "@nvmeof/target-runtime";
import { DEFAULT_TCP_TARGET, serveTcp } from "@nvmeof/transport-tcp";
import { finished } from "@nvmeof/wire";
import { Lab } from "./lab.js";
import { VirtualNetwork } from "./virtual-network.js";

/** Whole running targets on TCP in virtual time. `network` leads to the newest listener. */
export class VirtualSite extends Lab {
  /** By the listener's URL. */
  networks = new Map();

  /** Returns the target, and `ask`, which runs one of its verbs to the end. `stores` may add kinds of store. */
  start(options, { capBytes = 1024 ** 3, stores, ...extras } = {}) {
    const { clock, log } = this;
    const readSecret = (_, text) => text;
    const pool = new PagePool(capBytes);
    const platform = {
      ...{ clock, log, pool, readSecret, clockStartUs: 1e15, firmwareRevision: "1" },
      stores: { ...volatileStores(pool, randomUUID), ...stores },
      listen: ({ endpoint, addPort }) => {
        const serve = serveTcp(endpoint, { ...DEFAULT_TCP_TARGET, clock, log }, addPort);
        this.network = new VirtualNetwork(clock, serve, endpoint);
        this.networks.set(formatEndpoint(endpoint), this.network);
        return finished({ endpoint, close: () => finished(undefined) });
      },
    };
    const target = this.run(startTargetOn(platform, checkTarget(options, readSecret), extras));
    return { target, pool, ask: (verb, argument) => this.run(target.verbs[verb](argument)) };
  }

  /** This site, for a raw host that comes through the listener at `url`. */
  through(url) {
    return { network: this.networks.get(url), settle: () => this.settle() };
  }
}
