import { Multipath, NamespaceChannel } from "@nvmeof/initiator";
import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { expect } from "vitest";
import { splitPdus } from "../../../test/support/pdus.js";
import { Lab, SECOND } from "../../../test/support/lab.js";
import { VirtualNetwork } from "../../../test/support/virtual-network.js";

export const [OPTIMIZED, NON_OPTIMIZED, INACCESSIBLE, PERSISTENT_LOSS, CHANGE] = [1, 2, 3, 4, 15];
export const DO_NOT_RETRY = 0x4000;

/** A target with several ports, each on a network of its own, and a host with a path to each. */
export class Fabric extends Lab {
  constructor({ paths = 2, timers, iopolicy, beforeConnect, ...options } = {}) {
    super(options);
    const { clock, log, target } = this;
    // Keep-alives never run out, so a wait for what will never happen needs another end.
    clock.after(5000 * SECOND, () => expect.fail("it never happened"));
    this.networks = [this.network];
    while (this.networks.length < paths) {
      const bound = { host: "127.0.0.1", port: 4420 + this.networks.length };
      const settings = { ...DEFAULT_TCP_TARGET, clock, log };
      const serve = serveTcp(bound, settings, (port) => target.addPort(port));
      this.networks.push(new VirtualNetwork(clock, serve, bound));
    }
    this.ports = [...target.ports.values()];
    beforeConnect?.(this);
    const transports = this.networks.map(({ dial }, i) =>
      tcpHostTransport({
        name: `path ${i}`,
        dial,
        headerDigest: false,
        dataDigest: false,
        hpda: 0,
      }),
    );
    this.host = new Multipath(transports, { ...this.hostSettings(timers), iopolicy });
    this.run(this.host.identify());
    this.run(this.host.openIoQueues(1, () => [32]));
    this.disk = this.diskOf(1);
  }

  get states() {
    return this.host.paths.map(({ state }) => state);
  }

  diskOf(nsid) {
    const route = this.host.routes.find(({ info }) => info.nsid === nsid);
    return new NamespaceChannel(route, 1, route.info);
  }

  setAna(...states) {
    states.forEach((state, i) => this.target.setAnaState(this.ports[i], 1, state));
  }

  fault(rule, path) {
    return this.target.faults.add({ ...rule, port: this.ports[path]?.description });
  }

  /** Starts an I/O. Its `outcome` is "waiting", "done", or the error's status name or code. */
  start(verb = "read", data = Buffer.alloc(512), disk = this.disk) {
    const io = { outcome: "waiting" };
    disk[verb](0, data, (error) => (io.outcome = error?.statusName ?? error?.code ?? "done"));
    return io;
  }

  outcomeAfter(seconds, io) {
    this.clock.advance(seconds * SECOND);
    return io.outcome;
  }

  /** The commands that the host has sent on a path, by its admin queues or by its others. */
  sent(path, queue) {
    return this.networks[path].connections.flatMap(({ host }) => {
      const capsules = splitPdus(Buffer.concat(host.written)).pdus.filter(({ type }) => type === 4);
      const commands = capsules.map(({ bytes }) => bytes.subarray(8, 72));
      const isAdmin = commands[0]?.readUInt16LE(42) === 0;
      return isAdmin === (queue === "admin") ? commands.slice(1) : [];
    });
  }

  /** How twelve reads are shared among the paths. */
  spread() {
    this.settle();
    const count = () => this.networks.map((_, path) => this.sent(path, "io").length);
    const before = count();
    for (let i = 0; i < 12; i++) this.wait((done) => this.disk.read(0, Buffer.alloc(512), done));
    return count().map((now, path) => now - before[path]);
  }
}
