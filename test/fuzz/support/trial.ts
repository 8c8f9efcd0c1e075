import { ok } from "node:assert";
import { randomUUID } from "node:crypto";
import { HASHES, parseDhchapSecret } from "@nvmeof/authentication";
import { MemoryStore } from "@nvmeof/controller";
import { nodeCryptography } from "@nvmeof/live";
import { NvmeofError, Random, runTask } from "@nvmeof/wire";
import { CONTROLLER_SECRET, HOST_SECRET } from "../../fixtures/secrets.js";
import { HOST_NQN, MIB, SECOND } from "../../support/lab.js";
import { World } from "../../support/world.js";
import { Bystander, BYSTANDER_BYTES, BYSTANDER_NSID, MARK } from "./bystander.js";
import { withDamagedCommands } from "./damaged-commands.js";
import { BLOCK_BYTES, Host } from "./host.js";
import { multipathScript } from "./multipath-script.js";
import { pick } from "./mutator.js";
import { DISK_BYTES, NSID, script } from "./script.js";

const TIMERS = { ioTimeoutNs: 4 * SECOND, reconnectDelayNs: SECOND, controllerLossNs: 20 * SECOND };
const PATIENCE_NS = 3600 * SECOND;
/** A host that is told to wait as long as CAP.TO can say polls 127,500 times. */
const MAX_EVENTS = 5_000_000;
/** The largest discovery log that a host believes takes 64 MiB. */
const MAX_GROWTH_BYTES = 192 * MIB;
/** How an error of ours reads, once it has been caught and logged as if it were the peer's. */
const OUR_MISTAKE =
  /internal error|Cannot read|is not (a function|iterable)|outside the bounds|Invalid .*length/;

/** The key exchange is a stand-in, as a real one is slow and cannot be repeated. */
function dhchapFrom(random) {
  const randomBytes = (length) => random.fill(new Uint8Array(length));
  const beginExchange = () => {
    const publicValue = randomBytes(256);
    return { publicValue, agree: (peer) => publicValue.map((byte, at) => byte ^ peer[at]) };
  };
  return {
    cryptography: { ...nodeCryptography, randomBytes, beginExchange },
    hostSecret: parseDhchapSecret("secret", HOST_SECRET),
    controllerSecret: parseDhchapSecret("secret", CONTROLLER_SECRET),
    hashes: [pick(random, HASHES)],
    groups: [pick(random, ["null", "ffdhe2048"])],
  };
}

/** One session of a host whose link is damaged, and all that must hold in spite of that. */
export class Trial {
  /** Each error and warning, and what the host has come to believe. */
  complaints = [];
  #buffers = [];
  #events = 0;
  #startBytes = process.memoryUsage().arrayBuffers;

  constructor({ join, isGuarded, isMultipath, mayReset, mayManage, storyOf }, seed, mutator, pool) {
    this.random = new Random(seed, 1);
    this.mutator = mutator;
    this.stores = [DISK_BYTES, BYSTANDER_BYTES].map((bytes) => new MemoryStore(bytes, pool));
    const world = (this.world = new World({ seed, store: this.stores[0] }));
    // In a group of its own, which no change of ANA touches.
    const identity = { nsid: BYSTANDER_NSID, uuid: randomUUID(), anaGroup: 2 };
    // Against a host that may manage, its only shield is the operator's view, and no reservation.
    if (mayManage) identity.hostSettings = { allowedHosts: [`${HOST_NQN}-b`] };
    if (mayManage) world.provideNamespaces();
    world.subsystem.addNamespace({ ...identity, blockBytes: BLOCK_BYTES, store: this.stores[1] });
    const referral = { trtype: 3, adrfam: 1, traddr: "127.0.0.2", trsvcid: "8009" };
    world.target.directory.setReferrals([referral]);
    world.log.warn = world.log.info = (_, message) => this.complaints.push(message);

    const settingsOf = (digit, rest) => {
      const hostid = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replaceAll("x", digit);
      return { ...world.hostSettings(TIMERS), hostid, ...rest };
    };
    // A subsystem reset costs every host its association, but must cost none of them its data.
    const warn = (_, message) => ok(mayReset, `bystander: ${message}`);
    const log = { debug() {}, info() {}, warn };
    this.bystander = new Bystander(join(world), settingsOf("b", { hostnqn: `${HOST_NQN}-b`, log }));

    world.damage = mutator.damage;
    const transport = withDamagedCommands(join(world), mutator.damage);
    const hasSecrets = transport.model === "message" && (this.random.below(2) || isGuarded);
    const dhchap = hasSecrets ? dhchapFrom(new Random(seed, 2)) : undefined;
    world.target.settings.dhchapOf = (hostnqn) => (hostnqn === HOST_NQN ? dhchap : undefined);
    this.host = new Host(transport, settingsOf("a", { dhchap }));
    this.host.mayReset = mayReset;
    this.host.mayManage = mayManage;
    this.story = storyOf?.(world, this.host, this.random, this.#helpers);
    if (!isMultipath) return;
    const second = withDamagedCommands(world.tcpTransport(), mutator.damage);
    this.story = multipathScript(
      world,
      [transport, second],
      this.host.settings,
      this.random,
      this.#helpers,
    );
  }

  /** Throws if anything does not hold. */
  run() {
    const { bystander, host, world } = this;
    this.#finish(bystander.moveIn({ reserves: !host.mayManage }));
    this.#finish(this.story ?? script(host, this.random, this.#helpers));
    this.mutator.isArmed = false;
    this.#finish(bystander.check());
    this.#checkNothingLeaked();
    this.#finish(bystander.session.close());

    const horizonNs = world.clock.nowNs() + PATIENCE_NS;
    ok(!this.#runUntil(() => world.clock.nowNs() > horizonNs), "a timer outlives the hosts");
    const left = world.target.controllers.filter(({ path }) => path.model === "message");
    ok(left.length === 0, "a controller outlives its host");
    // The damage has left nothing behind that keeps the host out.
    if (host.transport.model === "message") this.#finish(host.connect([2]));
    for (const store of this.stores) store.deallocate(0, store.sizeBytes, () => {});
    this.#checkMemory();
    for (const complaint of this.complaints) ok(!OUR_MISTAKE.test(complaint), complaint);
  }

  #helpers = {
    attempt: (task) => this.#attempt(task),
    buffer: (length) => this.#buffers[this.#buffers.push(Buffer.alloc(length)) - 1],
    note: (belief) => this.complaints.push(belief),
    meanwhile: () => {
      const { subsystem } = this.world;
      if (this.random.below(8) === 0) subsystem.namespaceChanged({ nsid: NSID });
      return this.bystander.work(this.random);
    },
  };

  *#attempt(task) {
    try {
      yield* task;
      return true;
    } catch (error) {
      if (!(error instanceof NvmeofError)) throw error;
      this.complaints.push(error.message);
      return false;
    }
  }

  #finish(task) {
    const deadlineNs = this.world.clock.nowNs() + PATIENCE_NS;
    let outcome;
    runTask(task, (ended) => (outcome = ended));
    this.#runUntil(() => outcome || this.world.clock.nowNs() > deadlineNs);
    ok(outcome, "a command never ends");
    if ("error" in outcome) throw outcome.error;
  }

  #runUntil(condition) {
    return this.world.clock.runUntil(() => {
      ok(++this.#events < MAX_EVENTS, "events never cease");
      if (this.#events % 512 === 0 && this.#events < 20_000) this.#checkMemory();
      return condition();
    });
  }

  #checkMemory() {
    const growth = process.memoryUsage().arrayBuffers - this.#startBytes;
    ok(growth < MAX_GROWTH_BYTES, `memory has grown by ${growth} bytes`);
  }

  #checkNothingLeaked() {
    this.stores[0].read(0, DISK_BYTES, (_, { chunks }) =>
      this.#buffers.push(Buffer.concat(chunks)),
    );
    ok(!this.#buffers.some((data) => data.includes(MARK)), "the bystander's data has leaked");
  }
}
