import { Random } from "@nvmeof/wire";
import { Lab, SECOND } from "./lab.js";
import { VirtualNetwork } from "./virtual-network.js";

const LATENCY_NS = 1000;
const PATIENCE_NS = 3600 * SECOND;

/** A target in virtual time, and the link over which a fixture joins a host to it. */
export class World extends Lab {
  address = { host: "127.0.0.1", port: 4420 };
  /** The chances of loss, duplication and reordering, for each packet. */
  faults = {};
  /** How often each has struck. */
  struck = { loss: 0, duplication: 0, reordering: 0 };
  /** Loses all that is sent, as a pulled cable does. */
  isSilent = false;
  /**
   * Returns what is to pass in place of one message, which it leaves as it is. `site` names the
   * layer and the sender. A host keeps the one that was set when it joined.
   */
  damage = (site, bytes) => [bytes];
  #shared = new Map();

  constructor({ seed = 1, ...options } = {}) {
    super(options);
    this.random = new Random(seed + Number(process.env.TEST_SEED ?? 0));
  }

  addPort = (description) => this.target.addPort((this.port = description));

  /** Makes a part of the target's side for the first host that joins. Later hosts share it. */
  shared(name, make) {
    if (!this.#shared.has(name)) this.#shared.set(name, make());
    return this.#shared.get(name);
  }

  /** Takes one packet across the link. */
  carry = (bytes, deliver) => {
    if (this.isSilent || this.#strikes("loss")) return;
    for (let copies = this.#strikes("duplication") ? 2 : 1; copies > 0; copies--) {
      const copy = new Uint8Array(bytes);
      const lateNs = this.#strikes("reordering") ? this.random.below(5 * LATENCY_NS) : 0;
      this.clock.after(LATENCY_NS + lateNs, () => deliver(copy));
    }
  };

  /** Dials streams to `serve`. They arrive cut at random places, from one byte up. */
  streamsTo(serve) {
    const network = new VirtualNetwork(this.clock, serve, this.address);
    Object.defineProperty(network, "isSilent", { get: () => this.isSilent });
    const { damage } = this;
    network.onConnection = (ends) => {
      for (const [side, end] of Object.entries(ends)) {
        const write = end.write.bind(end);
        end.write = (bytes) => damage(`${side} stream`, bytes).forEach(write);
        end.nextCut = () => 1 + this.random.below(4 ** this.random.below(10));
      }
    };
    this.streams = network.connections;
    return network.dial;
  }

  /** Lets time pass until `condition` holds. */
  until(condition) {
    const deadlineNs = this.clock.nowNs() + PATIENCE_NS;
    this.clock.runUntil(() => condition() || this.clock.nowNs() > deadlineNs);
    if (!condition()) throw new Error(`it never came to pass that ${condition}`);
  }

  #strikes(fault) {
    const strikes = this.random.fraction() < (this.faults[fault] ?? 0);
    if (strikes) this.struck[fault]++;
    return strikes;
  }
}
