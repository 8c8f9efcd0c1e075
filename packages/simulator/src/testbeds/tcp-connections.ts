import type { ByteStream, Dial } from "@nvmeof/wire";
import type { Core } from "../hardware/cpu.js";
import { Holdups } from "../measure/gauges.js";
import type { Adapter } from "../network/adapter.js";
import type { Ethernet } from "../network/ethernet.js";
import { encodeFrame } from "../tcp/capture.js";
import type { Processor } from "../tcp/processor.js";
import type { TcpContext } from "../tcp/sender.js";
import { Socket, type SocketPlace } from "../tcp/socket.js";
import { busyQueuesOf, ipAddressOf, type QueueEnd, type QueueEnds } from "./queue-ends.js";
import { type Site, tapHosts } from "./testbed.js";

const FIRST_CLIENT_PORT = 10_000;

/** Takes a connection that has come in through one of the target's adapters. */
type Server = (stream: ByteStream, adapter: Adapter) => void;

/** The TCP connections of one simulation. */
export class TcpConnections {
  readonly #context: TcpContext;
  readonly #processorOf: (core: Core) => Processor;
  /** By port. */
  readonly #servers = new Map<number, Server>();
  #count = 0;

  constructor(site: Site, ethernet: Ethernet, processorOf: (core: Core) => Processor) {
    const { world, scenario, capture } = site;
    const queues = busyQueuesOf(site);
    this.#processorOf = processorOf;
    this.#context = {
      world,
      scenario,
      byLoss: world.gauges.add("loss", new Holdups(world, queues)),
      byWindow: world.gauges.add("credits", new Holdups(world, queues)),
      mostUnacknowledgedBytes: 0,
      isCapturing: () => capture?.isFull === false,
    };
    tapHosts(site, ethernet, encodeFrame);
  }

  get mostUnacknowledgedBytes(): number {
    return this.#context.mostUnacknowledgedBytes;
  }

  /** Returns a function that stops listening, after which each new connection is reset. */
  listen(port: number, server: Server): () => void {
    this.#servers.set(port, server);
    return () => void this.#servers.delete(port);
  }

  dial({ near, far }: QueueEnds, farPort: number): Dial {
    const serve = (stream: ByteStream): void => {
      const server = this.#servers.get(farPort);
      if (server) server(stream, far.adapter);
      else stream.abort();
    };
    return (settle) => {
      const port = FIRST_CLIENT_PORT + (this.#count++ % (0x10000 - FIRST_CLIENT_PORT));
      const socket = Socket.connect(
        this.#context,
        this.#placeOf(near, port, (value) => settle({ value })),
        this.#placeOf(far, farPort, serve),
      );
      return () => socket.abort();
    };
  }

  #placeOf({ adapter, core }: QueueEnd, port: number, onOpen: SocketPlace["onOpen"]): SocketPlace {
    const address = ipAddressOf(adapter, port);
    return { adapter, processor: this.#processorOf(core), address, onOpen };
  }
}
