import {
  congestionNotification,
  envelopeFor,
  frameOf,
  type Framing,
  InfinibandAdapter,
  type InfinibandSettings,
  type Packet,
  packetBytes,
  type PacketLink,
  PacketOpcode,
  type PacketSource,
  ROCE_UDP_PORT,
} from "@nvmeof/rdma";
import { mix32, type SocketAddress } from "@nvmeof/wire";
import type { Lag } from "../emulation/lag.js";
import type { Holdups } from "../measure/gauges.js";
import type { Trace } from "../measure/trace.js";
import type { Adapter } from "../network/adapter.js";
import { type Frame, type Holder, Priority } from "../network/port.js";
import { type Flow, Scheduler } from "../network/scheduler.js";
import { DCQCN } from "../profiles.js";
import { ipAddressOf } from "../testbeds/queue-ends.js";
import type { World } from "../world.js";
import { Dcqcn } from "./dcqcn.js";

/** What the adapters on one network of InfiniBand packets share. */
export interface PacketNetwork {
  readonly world: World;
  readonly framing: Framing;
  /** What a frame takes of a link, beyond its packet. */
  readonly overheadBytes: number;
  readonly usesEcn: boolean;
  readonly settings: InfinibandSettings;
  /** Time lost to a rate that DCQCN has cut, and to waiting for a timer. */
  readonly byLoss: Holdups;
  /** By IP address. */
  readonly ports: Map<string, PacketPort>;
}

export class PacketFrame implements Frame {
  readonly priority = Priority.storage;
  readonly wireBytes: number;
  readonly address: number;
  readonly isEcnCapable: boolean;
  isMarked = false;
  readyNs = 0;
  holder: Holder | undefined;
  readonly packet: Packet;
  readonly from: PacketPort;
  readonly #to: PacketPort;

  constructor(packet: Packet, from: PacketPort, to: PacketPort) {
    this.packet = packet;
    this.from = from;
    this.#to = to;
    this.address = to.adapter.address;
    this.wireBytes = packetBytes(packet) + from.network.overheadBytes;
    this.isEcnCapable = from.network.usesEcn && packet.payloadBytes > 0;
  }

  /** RoCEv2 has a UDP source port for each queue pair. RoCEv1 has only its addresses to tell by. */
  get flow(): number {
    const { adapter, network } = this.from;
    const queuePair = network.framing === "roce-v2" ? this.packet.destinationQp : 0;
    return mix32(queuePair) + adapter.address * 0x10000 + this.address;
  }

  /** What a responder sends has sequence numbers of its own, and no order with the requests. */
  get lags(): Lag[] | undefined {
    const { opcode } = this.packet;
    if (opcode >= PacketOpcode.readResponseFirst && opcode <= PacketOpcode.acknowledge)
      return undefined;
    const lag = (this.packet.tag as Trace | undefined)?.lag;
    return lag ? [lag] : [];
  }

  deliver(): void {
    this.#to.receive(this);
  }

  /** For a capture. */
  encode(): Uint8Array {
    const { network, address } = this.from;
    return frameOf(envelopeFor(network.framing, address, this.#to.address), this.packet);
  }
}

/** One queue pair's packets, paced once the path has complained of them. */
class PacketFlow implements Flow {
  isScheduled = false;
  notBeforeNs = 0;
  rate: Dcqcn | undefined;
  /** When its peer may next be told of congestion. */
  nextNotificationNs = 0;
  readonly #source: PacketSource;
  readonly #from: PacketPort;
  readonly to: PacketPort;

  constructor(source: PacketSource, from: PacketPort) {
    this.#source = source;
    this.#from = from;
    this.to = from.network.ports.get(source.peer.host)!;
  }

  take(): Frame | undefined {
    const packet = this.#source.take();
    if (!packet) return undefined;
    const from = this.#from;
    const frame = new PacketFrame(packet, from, this.to);
    from.countRecovery();
    if (this.rate) {
      const nowNs = from.network.world.nowNs();
      const gapNs = (frame.wireBytes * 8) / this.rate.gbpsAt(nowNs);
      this.notBeforeNs = nowNs + gapNs;
      from.network.byLoss.addPast(gapNs - (frame.wireBytes * 8) / from.adapter.port.link.gbps);
    }
    return frame;
  }
}

/** The real InfiniBand provider, on a modelled adapter. */
export class PacketPort implements PacketLink {
  readonly network: PacketNetwork;
  readonly adapter: Adapter;
  readonly address: SocketAddress;
  readonly provider: InfinibandAdapter;
  readonly #scheduler: Scheduler;
  readonly #flows = new WeakMap<PacketSource, PacketFlow>();

  constructor(network: PacketNetwork, adapter: Adapter) {
    const { world, framing, settings } = network;
    this.network = network;
    this.adapter = adapter;
    this.address = ipAddressOf(adapter, ROCE_UDP_PORT);
    this.#scheduler = new Scheduler(adapter);
    this.provider = new InfinibandAdapter({
      clock: world,
      random: world.newRandom(),
      link: this,
      framing,
      address: this.address,
      settings,
    });
    network.ports.set(this.address.host, this);
  }

  wake(source: PacketSource): void {
    this.#scheduler.wake(this.#flowOf(source));
  }

  receive({ packet, from, isMarked }: PacketFrame): void {
    const { world } = this.network;
    const isNotification = packet.opcode === PacketOpcode.congestionNotification;
    if (isMarked || isNotification) {
      const source = this.provider.sourceOf(packet.destinationQp);
      if (source && isNotification) this.#slowDown(source);
      else if (source) this.#notify(source);
    }
    if (isNotification) return;
    world.trace = packet.tag as Trace | undefined;
    this.provider.receive(packet, from.address);
  }

  /** Moves what the provider has counted into the simulation's own instruments. */
  countRecovery(): void {
    const { world, byLoss, settings } = this.network;
    const { counters } = this.provider;
    world.counters.retransmits += counters.retransmittedPackets;
    byLoss.addPast(counters.ackTimeouts * settings.ackTimeoutNs);
    for (let left = counters.ackTimeouts; left > 0; left--)
      world.losses.onTimeout(settings.ackTimeoutNs);
    counters.retransmittedPackets = counters.ackTimeouts = 0;
  }

  #slowDown(source: PacketSource): void {
    const flow = this.#flowOf(source);
    flow.rate ??= new Dcqcn(this.adapter.port.link.gbps);
    flow.rate.onNotification(this.network.world.nowNs());
  }

  #notify(source: PacketSource): void {
    const flow = this.#flowOf(source);
    const nowNs = this.network.world.nowNs();
    if (nowNs < flow.nextNotificationNs) return;
    flow.nextNotificationNs = nowNs + DCQCN.cnpGapNs;
    this.adapter.transmit(new PacketFrame(congestionNotification(source.peerQpn), this, flow.to));
  }

  #flowOf(source: PacketSource): PacketFlow {
    let flow = this.#flows.get(source);
    if (!flow) this.#flows.set(source, (flow = new PacketFlow(source, this)));
    return flow;
  }
}
