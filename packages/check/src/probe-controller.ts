import type { Endpoint, HostProfile } from "@nvmeof/config";
import { dhchapOn } from "@nvmeof/host-runtime";
import { authenticateOn } from "@nvmeof/initiator";
import {
  AdminOpcode,
  Cc,
  Cns,
  configurationFor,
  connectCommand,
  ConnectData,
  ConnectDemand,
  type ConnectFields,
  Csts,
  decodeNamespaceList,
  DISCOVERY_NQN,
  DYNAMIC_CONTROLLER,
  FabricsStatus,
  FeatureId,
  IDENTIFY_BYTES,
  IdentifyController,
  inCapsuleBytesOf,
  propertyGetCommand,
  propertySetCommand,
  Register,
  transferLimitOf,
} from "@nvmeof/nvme";
import { type Decoded, NS_PER_MS, NvmeofError, type Task, toHex, uuidToBytes } from "@nvmeof/wire";
import { hex } from "./describe.js";
import { Breach } from "./evidence.js";
import type { Probe } from "./probe.js";
import { type ProbeQueue, type Reply, succeeded } from "./probe-queue.js";

/** Longer than a check may last, so that none has to send Keep Alives. */
const KATO_MS = 120_000;
const IO_QUEUES = 4;
const IO_QUEUE_ENTRIES = 32;
const READY_UNIT_NS = 500 * NS_PER_MS;
const POLL_NS = 5 * NS_PER_MS;

/** Any field of a Connect or of its data, in place of what a good host would send. */
export type ConnectChanges = Partial<ConnectFields & Decoded<typeof ConnectData>>;

/** One association, which a check takes through bring-up a step at a time, or all at once. */
export class ProbeController {
  readonly admin: ProbeQueue;
  readonly endpoint: Endpoint;
  readonly subnqn: string;
  /** As the admin queue's Connect gave it. */
  cntlid = DYNAMIC_CONTROLLER;
  /** The two dwords of Controller Capabilities, once `enable` has read them. */
  cap = { low: 0, high: 0 };
  /** Identify Controller, once `bringUp` has read it. */
  identity!: IdentifyController;
  readonly #probe: Probe;
  readonly #profile: HostProfile;
  /** How many I/O queues it has granted, once it has been asked. */
  #grantedQueues: number | undefined;
  #lastQid = 0;

  constructor(probe: Probe, admin: ProbeQueue, endpoint: Endpoint, profile: HostProfile) {
    this.admin = admin;
    this.endpoint = endpoint;
    this.subnqn = endpoint.subnqn ?? DISCOVERY_NQN;
    this.#probe = probe;
    this.#profile = profile;
  }

  /** The most that one command may move, by MDTS and by the transport. It may be infinite. */
  get maxTransferBytes(): number {
    const ownBytes = transferLimitOf(this.identity, this.cap.high) ?? Infinity;
    return Math.min(ownBytes, this.admin.transport.maxTransferBytes ?? Infinity);
  }

  /** What every write of CC holds, beside Enable and Shutdown Notification. */
  get configuration(): number {
    return configurationFor(this.cap.high);
  }

  /** Sends a Connect on one of its queues, and gives the completion, whatever the status. */
  *sendConnect(queue: ProbeQueue, changes: ConnectChanges = {}): Task<Reply> {
    const { recfmt, qid, sqsize, cattr, kato, ...data } = {
      ...{ recfmt: 0, qid: queue.qid, sqsize: queue.entries - 1, cattr: 0 },
      ...{ kato: queue.qid === 0 ? KATO_MS : 0, cntlid: this.cntlid, subnqn: this.subnqn },
      ...{ hostnqn: this.#profile.hostnqn, hostid: uuidToBytes(this.#profile.hostid) },
      ...changes,
    };
    const command = connectCommand({ recfmt, qid, sqsize, cattr, kato });
    const reply = yield* queue.send(command, ConnectData.encode(data));
    const changed = Object.entries(changes).map(
      ([name, value]) =>
        `${name.toUpperCase()} ${value instanceof Uint8Array ? toHex(value) : JSON.stringify(value)}`,
    );
    const how = changed.length > 0 ? `, with ${changed.join(" and ")}` : "";
    return {
      ...reply,
      sent: `Connect for ${qid === 0 ? "the admin queue" : `queue ${qid}`}${how}`,
    };
  }

  /** Sends a Connect that has to succeed, and authenticates if the controller asks for it. */
  *connect(queue = this.admin, changes: ConnectChanges = {}): Task<Reply> {
    const reply = yield* this.sendConnect(queue, changes);
    if (reply.code === FabricsStatus.controllerBusy)
      this.#probe.skip("the target has no room for this host");
    succeeded(reply);
    if (queue === this.admin) this.cntlid = reply.dw0 & 0xffff;
    if (reply.dw0 & ConnectDemand.authenticate) yield* this.#authenticate(queue);
    return reply;
  }

  /** Sets CC.EN, and waits for CSTS.RDY. */
  *enable(): Task<void> {
    const { dw0, dw1 } = yield* this.admin.execute(propertyGetCommand(Register.cap, 8));
    this.cap = { low: dw0, high: dw1 };
    const csts = yield* this.configure(Cc.enable, Csts.ready, Csts.ready);
    if (csts & Csts.ready) return;
    const expected = "CSTS.RDY set within CAP.TO";
    throw new Breach({ sent: "CC with Enable set", expected, received: `CSTS ${hex(csts)}` });
  }

  /** Connects, enables and identifies it. */
  *bringUp(changes: ConnectChanges = {}): Task<this> {
    yield* this.connect(this.admin, changes);
    yield* this.enable();
    this.identity = IdentifyController.decode((yield* this.identify(Cns.controller)).data);
    return this;
  }

  /** A property of four bytes. */
  *property(offset: number): Task<number> {
    return (yield* this.admin.execute(propertyGetCommand(offset, 4))).dw0;
  }

  /** Writes CC, waits for as long as CAP.TO allows until CSTS has `wanted` under `mask`, and gives CSTS. */
  *configure(bits: number, mask: number, wanted: number): Task<number> {
    const probe = this.#probe;
    yield* this.admin.execute(propertySetCommand(Register.cc, this.configuration | bits));
    if (!(bits & Cc.enable)) this.#grantedQueues = undefined;
    const allowedNs = Math.max(this.cap.low >>> 24, 1) * READY_UNIT_NS;
    const deadlineNs = probe.clock.nowNs() + allowedNs;
    for (let pauseNs = POLL_NS; ; pauseNs = Math.min(2 * pauseNs, READY_UNIT_NS)) {
      const isLate = probe.clock.nowNs() > deadlineNs;
      const csts = yield* this.property(Register.csts);
      if ((csts & mask) === wanted || isLate) return csts;
      yield* probe.sleep(pauseNs);
    }
  }

  /** An Identify that has to succeed. The structure is the reply's `data`. */
  *identify(cns: number, nsid = 0): Task<Reply> {
    return succeeded(yield* this.sendIdentify(cns, nsid));
  }

  /** Sends an Identify, and gives the completion, whatever the status. */
  sendIdentify(cns: number, nsid = 0): Task<Reply> {
    const command = { opcode: AdminOpcode.identify, nsid, cdw10: cns };
    return this.admin.send(command, new Uint8Array(IDENTIFY_BYTES));
  }

  /** The first 1,024 active NSIDs. */
  *activeNsids(): Task<number[]> {
    return decodeNamespaceList((yield* this.identify(Cns.activeNamespaces)).data);
  }

  /** Sends a Get Log Page, and gives the completion, whatever the status. `flags` go into dword 10. */
  getLog(logId: number, bytes: number, { offset = 0, nsid = 0, flags = 0 } = {}): Task<Reply> {
    const numd = bytes / 4 - 1;
    const cdw10 = (logId | flags | (numd << 16)) >>> 0;
    const dwords = { nsid, cdw10, cdw11: numd >>> 16, cdw12: offset };
    return this.admin.send({ opcode: AdminOpcode.getLogPage, ...dwords }, new Uint8Array(bytes));
  }

  /** Asks for a few I/O queues, once, and gives the number that it has allocated, which may be more. */
  *requestQueues(): Task<number> {
    if (this.#grantedQueues !== undefined) return this.#grantedQueues;
    const { dw0 } = yield* this.admin.execute({
      opcode: AdminOpcode.setFeatures,
      cdw10: FeatureId.numberOfQueues,
      cdw11: (IO_QUEUES - 1) * 0x10001,
    });
    return (this.#grantedQueues = Math.min(dw0 & 0xffff, dw0 >>> 16) + 1);
  }

  /** The transport's connection for an I/O queue, on which no Connect has been sent. */
  openQueue(qid: number, entries = IO_QUEUE_ENTRIES): Task<ProbeQueue> {
    // Before `bringUp`, nothing is known of the controller's limits.
    const identity = this.identity as IdentifyController | undefined;
    return this.#probe.openQueue(this.admin.transport, {
      qid,
      entries: Math.min(entries, (this.cap.low & 0xffff || Infinity) + 1),
      inCapsuleBytes: identity ? inCapsuleBytesOf(identity) : 0,
      cntlid: this.cntlid,
    });
  }

  /** Its next I/O queue, connected. */
  *ioQueue(entries?: number): Task<ProbeQueue> {
    const granted = yield* this.requestQueues();
    if (this.#lastQid === granted) this.#probe.skip(`the controller has only ${granted} I/O queue`);
    const queue = yield* this.openQueue(++this.#lastQid, entries);
    yield* this.connect(queue);
    return queue;
  }

  *#authenticate(queue: ProbeQueue): Task<void> {
    const { hostnqn, dhchap } = this.#profile;
    if (!dhchap) this.#probe.skip(`${this.subnqn} requires ${hostnqn} to authenticate`);
    const secrets = dhchapOn(this.#probe.subject.platform, dhchap);
    const parties = { hostnqn, subnqn: this.subnqn };
    try {
      yield* authenticateOn(queue, queue.transport.name, secrets, parties, queue.qid);
    } catch (error) {
      if (!(error instanceof NvmeofError)) throw error;
      const sent = "a DH-HMAC-CHAP transaction";
      throw new Breach({ sent, expected: "success", received: error.message });
    }
  }
}
