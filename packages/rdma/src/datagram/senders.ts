import { type Clock, NS_PER_S, type SocketAddress } from "@nvmeof/wire";
import { LRUCache } from "lru-cache";
import type { Route } from "./route.js";

const MAX_SENDERS = 4096;
const IDLE_NS = 30 * NS_PER_S;

/** A remote socket that sends to us. */
export interface Sender {
  /** It checks and unwraps the sender's datagrams. */
  readonly inbound: Route;
  /** The address of ours that it sends to. */
  readonly localHost: string;
  /** Where its answers go, as the adapter is told. */
  readonly peer: SocketAddress;
}

interface Entry {
  readonly from: SocketAddress;
  readonly localPort: number;
  readonly sender: Sender;
  heardNs: number;
}

/** Those who have lately sent to a socket. One that is forgotten is only worked out again. */
export class Senders {
  readonly #clock: Pick<Clock, "nowNs">;
  readonly #known = new LRUCache<string, Entry>({ max: MAX_SENDERS });
  /** Datagrams come in runs from one sender, and a key costs more to make than this to check. */
  #last: Entry | undefined;
  /** When the latest newcomer came, which spares a look at the clock for each datagram. */
  #latelyNs = 0;

  constructor(clock: Pick<Clock, "nowNs">) {
    this.#clock = clock;
  }

  get(from: SocketAddress, localPort: number): Sender | undefined {
    const last = this.#last;
    const isLast =
      last?.localPort === localPort && last.from.port === from.port && last.from.host === from.host;
    this.#last = isLast ? last : this.#known.get(keyOf(from, localPort));
    if (this.#last) this.#last.heardNs = this.#latelyNs;
    return this.#last?.sender;
  }

  add(from: SocketAddress, localPort: number, sender: Sender): void {
    const idle: string[] = [];
    for (const other of this.#known.rkeys()) {
      const entry = this.#known.peek(other)!;
      if (entry.heardNs > this.#latelyNs - IDLE_NS) break;
      // What NAT does to a route is learnt only while a queue pair connects.
      if (!entry.sender.inbound.isRewritten) idle.push(other);
    }
    for (const other of idle) this.#known.delete(other);
    this.#latelyNs = this.#clock.nowNs();
    this.#last = { from, localPort, sender, heardNs: this.#latelyNs };
    this.#known.set(keyOf(from, localPort), this.#last);
  }
}

const keyOf = ({ host, port }: SocketAddress, localPort: number): string =>
  `${host} ${port} ${localPort}`;
