import { checkTarget, hostProfileOf } from "@nvmeof/config";
import { PagePool } from "@nvmeof/controller";
import { JobHost } from "@nvmeof/host-runtime";
import { EmulatedHardware, openSimulationOf, singleJob } from "@nvmeof/simulator";
import { fixedLivePath, startTargetOn, volatileStores } from "@nvmeof/target-runtime";
import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { finished, gather, silentLog, VirtualClock } from "@nvmeof/wire";
import { randomUUID } from "node:crypto";
import { Lab, NQN } from "./lab.js";
import { VirtualNetwork } from "./virtual-network.js";

/** What the virtual network takes, there and back. */
const WIRE_US = 2;
const ADDRESS = { host: "127.0.0.1", port: 4420 };

/**
 * A target that emulates hardware, and "real" hosts that run jobs on it, all in virtual time.
 * Keys with a dot are the scenario's, and the others are fio's.
 */
export class EmulatedLab {
  clock = new VirtualClock();
  warnings = [];
  run = Lab.prototype.run;
  settle = Lab.prototype.settle;
  #hosts = 0;

  /** The hosts are `livePathUs` away, and the target is told that they are `allowedUs` away. */
  constructor(transport, keys = {}, options = {}) {
    const {
      livePathUs = WIRE_US,
      allowedUs = livePathUs,
      timerLagUs = 0,
      wrapStore,
      store,
      limits,
    } = options;
    const { clock } = this;
    const { scenario } = singleJob(transport, keys);
    const hardware = { transport, scenario, seed: 2, hasPlainHosts: true };
    const model = new EmulatedHardware(
      openSimulationOf({ ...hardware, maxTransferBytes: 2 ** 20 }),
    );
    const stores = volatileStores(new PagePool(Infinity), randomUUID);
    const platform = {
      ...{ clock, firmwareRevision: "test" },
      punctualClock: {
        nowNs: () => clock.nowNs(),
        after: (delayNs, callback) => clock.after(delayNs + timerLagUs * 1e3, callback),
      },
      log: { ...silentLog, warn: (_, message) => this.warnings.push(message) },
      stores: {
        null: stores.null,
        *memory(...given) {
          const open = yield* stores.memory(...given);
          return { ...open, store: wrapStore?.(open.store, clock) ?? open.store };
        },
      },
      listen: ({ endpoint, addPort }) => {
        const settings = { ...DEFAULT_TCP_TARGET, clock, log: silentLog };
        this.network = new VirtualNetwork(clock, serveTcp(ADDRESS, settings, addPort));
        this.network.onConnection = (ends) => {
          for (const end of Object.values(ends)) end.written = { push() {} };
        };
        return finished({ endpoint, close: () => finished() });
      },
    };
    const facts = { transport, calibrated: false, typicalError: 0, unloadedUs: {} };
    const emulation = { model, facts, livePath: fixedLivePath(allowedUs * 1e3) };
    const spec = checkTarget({ nqn: NQN, namespaces: [`${store ?? "null,"}size=1g`], limits });
    Object.assign(this, { transport, keys, livePathUs });
    this.target = this.run(startTargetOn(platform, spec, { emulation }));
  }

  get status() {
    return this.run(this.target.verbs.status()).emulation;
  }

  /** Connects a host. Its `ios` gains each read, write or trim as it ends. */
  *connect(job = {}, options = {}) {
    const { clock } = this;
    const { phases } = singleJob(this.transport, { ...this.keys, ...job });
    const seed = ++this.#hosts;
    for (const clone of phases[0].clones) clone.index += 1000 * seed;
    const halfNs = ((this.livePathUs - WIRE_US) / 2) * 1e3;
    const ios = [];
    const later = (work) => (halfNs > 0 ? clock.after(halfNs, work) : work());
    const distant = (start, done, isCounted = true) => {
      const startNs = clock.nowNs();
      const end = (error) => {
        if (isCounted)
          ios.push({ endNs: clock.nowNs(), latencyNs: clock.nowNs() - startNs, error });
        done(error);
      };
      later(() => start((error) => later(() => end(error))));
    };
    const wrapDisk = (disk) => ({
      ...disk,
      allocate: (bytes) => disk.allocate(bytes),
      read: (at, into, done) => distant((end) => disk.read(at, into, end), done),
      write: (at, from, done, fua) => distant((end) => disk.write(at, from, end, fua), done),
      trim: (at, length, done) => distant((end) => disk.trim(at, length, end), done),
      flush: (done) => distant((end) => disk.flush(end), done, false),
    });
    const plain = { name: "tcp://lab", headerDigest: false, dataDigest: false, hpda: 0 };
    const dial = () => tcpHostTransport({ ...plain, dial: this.network.dial });
    const given = { hostnqn: `nqn.2026-12.test:${seed}`, ...options };
    const profile = hostProfileOf(given, { newUuid: randomUUID });
    const paths = [{ scheme: "tcp", ...ADDRESS, subnqn: NQN }];
    const host = new JobHost({ clock, log: silentLog, dial, wrapDisk }, { profile, paths });
    yield* host.identify();
    yield* host.prepare(phases, 1, true);
    return Object.assign(host, { ios });
  }

  /** Runs the job on each host, and measures `count` I/Os after as many to warm up. */
  measure(count, hostCount = 1) {
    const hosts = this.run(gather(Array.from({ length: hostCount }, () => this.connect())));
    const ended = () => hosts.reduce((sum, { ios }) => sum + ios.length, 0);
    for (const host of hosts) host.start(0, () => {});
    this.clock.runUntil(() => ended() >= count);
    const startNs = this.clock.nowNs();
    for (const { ios } of hosts) ios.length = 0;
    this.clock.runUntil(() => ended() >= count);
    const latencies = hosts.flatMap(({ ios }) => ios.map(({ latencyNs }) => latencyNs / 1e3));
    return {
      iops: (latencies.length * 1e9) / (this.clock.nowNs() - startNs),
      meanUs: latencies.reduce((sum, each) => sum + each) / latencies.length,
      p99Us: latencies.sort((a, b) => a - b)[Math.floor(latencies.length * 0.99)],
    };
  }
}
