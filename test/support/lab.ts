import { randomUUID } from "node:crypto";
import {
  DEFAULT_LIMITS,
  MemoryStore,
  NvmeTarget,
  PagePool,
  storeBytesFor,
} from "@nvmeof/controller";
import { DEFAULT_TIMERS, NamespaceChannel, Session } from "@nvmeof/initiator";
import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { finished, Random, runTask, until, VirtualClock } from "@nvmeof/wire";
import { VirtualNetwork } from "./virtual-network.js";

export const NQN = "nqn.2026-12.local.nvmeof:test";
export const HOST_NQN = "nqn.2026-12.local.nvmeof:host";
export const SECOND = 1e9;
export const MIB = 1024 * 1024;

export const noise = (length, seed = length) => new Random(seed).fill(Buffer.alloc(length));

/** A store whose operations wait until they are let through. */
export class GatedStore {
  isOpen = false;
  waiting = [];
  /** Each operation that has arrived, as [name, offset]. */
  calls = [];

  constructor(sizeBytes = 64 * MIB) {
    const inner = new MemoryStore(sizeBytes, new PagePool(Infinity));
    this.sizeBytes = sizeBytes;
    this.measureUse = (done) => inner.measureUse(done);
    for (const name of ["read", "write", "writeZeroes", "deallocate", "flush"]) {
      this[name] = (...given) => {
        const args = given.map((arg) => (arg instanceof Uint8Array ? Buffer.from(arg) : arg));
        this.calls.push([name, name === "flush" ? undefined : args[0]]);
        if (this.isOpen) inner[name](...args);
        else this.waiting.push(() => inner[name](...args));
      };
    }
  }

  step() {
    this.waiting.shift()();
  }

  open() {
    this.isOpen = true;
    while (this.waiting.length > 0) this.step();
  }
}

/** A target with one namespace, on a TCP network in virtual time. */
export class Lab {
  clock = new VirtualClock();
  /** What either side has warned of. */
  warnings = [];
  log = { debug() {}, info() {}, warn: (_, message) => this.warnings.push(message) };

  constructor({ limits, tcp, store, blockBytes, isScratch, bound, address } = {}) {
    const { clock, log } = this;
    const settings = { clock, log, firmwareRevision: "1.2.3" };
    this.target = new NvmeTarget({ ...settings, limits: { ...DEFAULT_LIMITS, ...limits } });
    this.subsystem = this.target.addSubsystem(NQN);
    this.addNamespace(1, store, { blockBytes, isScratch });
    const serve = serveTcp(
      bound ?? { host: "127.0.0.1", port: 4420 },
      { ...DEFAULT_TCP_TARGET, ...tcp, clock, log },
      (port) => this.target.addPort(port),
    );
    this.network = new VirtualNetwork(clock, serve, address);
  }

  addNamespace(nsid, store = new MemoryStore(64 * MIB, new PagePool(Infinity)), options = {}) {
    const { blockBytes = 512, isScratch } = options;
    this.subsystem.addNamespace({ nsid, blockBytes, isScratch, uuid: randomUUID(), store });
  }

  /** Stands in for a running target, so that hosts can create namespaces of 1 MiB in all. */
  provideNamespaces(pool = new PagePool(Infinity)) {
    const { namespaces } = this.subsystem;
    this.target.namespaceProvider = {
      capacityBytes: MIB,
      get created() {
        return new Set([...namespaces.values()].filter(({ creator }) => creator !== undefined));
      },
      inTurn: (work) => work(),
      add(subsystem, { sizeBytes, ...wanted }) {
        let nsid = 1;
        while (subsystem.namespaces.has(nsid)) nsid++;
        const store = new MemoryStore(storeBytesFor(wanted, sizeBytes), pool);
        return finished(subsystem.addNamespace({ ...wanted, nsid, uuid: randomUUID(), store }));
      },
      remove: (subsystem, namespace) =>
        until((settle) => subsystem.removeNamespace(namespace, () => settle({}))),
    };
  }

  /** Lets all that is on the wire arrive. */
  settle() {
    this.clock.advance(1e6);
  }

  /** Runs a task to its end. */
  run(task) {
    let outcome;
    runTask(task, (ended) => (outcome = ended));
    if (!this.clock.runUntil(() => outcome)) throw new Error("the task can never end");
    if ("error" in outcome) throw outcome.error;
    return outcome.value;
  }

  /** Runs one call that takes an error-first callback to its end. */
  wait(start) {
    return this.run(
      until((settle) => start((error, value) => settle(error ? { error } : { value }))),
    );
  }

  hostSettings(timers = {}) {
    const { clock, log } = this;
    const identity = { subnqn: NQN, hostnqn: HOST_NQN, hostid: randomUUID() };
    return { clock, log, timers: { ...DEFAULT_TIMERS, ...timers }, ...identity };
  }

  tcpTransport(options = {}) {
    const plain = { headerDigest: false, dataDigest: false, hpda: 0 };
    return tcpHostTransport({ name: "tcp://lab", dial: this.network.dial, ...plain, ...options });
  }

  /** Our own initiator, connected, with a channel to the first namespace. */
  connect({ timers, queues = [128], tcp, transport = this.tcpTransport(tcp) } = {}) {
    const session = new Session(transport, this.hostSettings(timers));
    this.run(session.identify());
    this.run(session.openIoQueues(queues.length, (granted) => queues.slice(0, granted)));
    return { session, disk: new NamespaceChannel(session, 1, session.namespaces[0]) };
  }
}
