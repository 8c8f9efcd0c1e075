import type { MessageTransport } from "@nvmeof/nvme";
import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { type ByteStream, type Dial, silentLog, type SocketAddress } from "@nvmeof/wire";
import { Machine } from "../hardware/cpu.js";
import { Holdups } from "../measure/gauges.js";
import type { Adapter } from "../network/adapter.js";
import { checkEthernet, Ethernet } from "../network/ethernet.js";
import { encodeFrame } from "../tcp/capture.js";
import type { TcpContext } from "../tcp/sender.js";
import { Socket } from "../tcp/socket.js";
import { targetTiming } from "./target-timing.js";
import {
  coreOfQueue,
  type HostEnd,
  type ModelledTransport,
  type Parts,
  plainDriver,
  type Testbed,
} from "./testbed.js";

const NVME_PORT = 4420;
const FIRST_CLIENT_PORT = 10_000;

/** From the range that is set aside for benchmarks. */
function addressOf({ address }: Adapter, port: number): SocketAddress {
  return { host: `198.18.${(address + 1) >> 8}.${(address + 1) & 0xff}`, port };
}

/** NVMe/TCP's own code at both ends, on modelled sockets, adapters and switches. */
class TcpTestbed implements Testbed {
  readonly hosts: readonly HostEnd[];
  readonly #context: TcpContext;
  readonly #target: Machine;
  readonly #ethernet: Ethernet;
  readonly #serve: (stream: ByteStream) => void;
  #connections = 0;

  constructor(parts: Parts) {
    const { world, scenario, capture } = parts;
    this.#target = new Machine(world, "target", scenario.target);
    this.#ethernet = new Ethernet(world, scenario, parts.hosts, this.#target);
    this.#context = {
      world,
      scenario,
      byLoss: world.gauges.add("loss", new Holdups(world)),
      byWindow: world.gauges.add("credits", new Holdups(world)),
      isCapturing: () => capture?.isFull === false,
    };
    const { inCapsuleBytes } = scenario.tcp;
    const settings = { ...DEFAULT_TCP_TARGET, inCapsuleBytes, clock: world, log: silentLog };
    this.#serve = serveTcp({ host: "0.0.0.0", port: NVME_PORT }, settings, (port) =>
      parts.target.addPort(port),
    );

    const timing = targetTiming(this.#target, scenario.ssd, this.#target.stack.tcpTargetCommandNs);
    this.hosts = this.#ethernet.hosts.map((adapter, index) => {
      const { tcpHostSubmitNs, tcpHostCompleteNs } = adapter.machine.stack;
      if (capture) {
        adapter.tap = (frame) => {
          const bytes = capture.isFull ? undefined : encodeFrame(frame);
          if (bytes) capture.record(bytes, world.nowNs());
        };
      }
      return {
        transport: this.#transportOf(adapter, index),
        subnqn: parts.addSubsystem(index, timing).nqn,
        driver: plainDriver(tcpHostSubmitNs, tcpHostCompleteNs),
      };
    });
  }

  onConnected(): void {
    this.#ethernet.startBackground();
  }

  #transportOf(adapter: Adapter, index: number): MessageTransport {
    const { hdrDigest: headerDigest, dataDigest } = this.#context.scenario.tcp;
    /** A queue keeps its place among the target's cores and ports when it reconnects. */
    const places = new Map<number, number>();
    const transportFor = (qid: number): MessageTransport => {
      if (qid !== 0 && !places.has(qid)) places.set(qid, this.#addQueue());
      const dial = this.#dial(adapter, index, qid, places.get(qid) ?? 0);
      return tcpHostTransport({
        name: "the modelled target",
        dial,
        headerDigest,
        dataDigest,
        hpda: 0,
      });
    };
    return {
      ...transportFor(0),
      openQueue: (queue, events) => transportFor(queue.qid).openQueue(queue, events),
    };
  }

  #addQueue(): number {
    this.#context.byWindow.members++;
    return this.#context.byLoss.members++;
  }

  #dial(adapter: Adapter, index: number, qid: number, place: number): Dial {
    const { targets } = this.#ethernet;
    const isCabledDirectly = this.#context.scenario.path.switches === 0;
    const far = targets[isCabledDirectly ? index : place % targets.length]!;
    return (settle) => {
      const port = FIRST_CLIENT_PORT + (this.#connections++ % (0x10000 - FIRST_CLIENT_PORT));
      const socket = Socket.connect(
        this.#context,
        {
          adapter,
          core: coreOfQueue(adapter.machine, qid),
          address: addressOf(adapter, port),
          onOpen: (value) => settle({ value }),
        },
        {
          adapter: far,
          core: this.#target.core(place),
          address: addressOf(far, NVME_PORT),
          onOpen: this.#serve,
        },
      );
      return () => socket.abort();
    };
  }
}

export const tcp: ModelledTransport = {
  sendsFrames: true,
  check: checkEthernet,
  build: (parts) => new TcpTestbed(parts),
};
