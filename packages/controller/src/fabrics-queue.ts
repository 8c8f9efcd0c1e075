import {
  abortLink,
  ConnectAttribute,
  ConnectData,
  ConnectDemand,
  ConnectField,
  type ConnectFields,
  connectFields,
  DYNAMIC_CONTROLLER,
  FabricsStatus,
  FabricsType,
  isAuthentication,
  MAX_ADMIN_QUEUE_ENTRIES,
  type PortDescription,
  type QueueLink,
  Status,
  STATUS_DO_NOT_RETRY,
  type TargetQueue,
  type TargetRequest,
  type TransportAddress,
} from "@nvmeof/nvme";
import { type Decoded, NS_PER_S, type Timer } from "@nvmeof/wire";
import { LinkAccount } from "./capacity/link-account.js";
import { Controller, type FabricsAttachment } from "./controller.js";
import { ConnectFaults } from "./faults/connect-faults.js";
import { AuthenticationGate } from "./security/authentication-gate.js";
import type { SubmissionQueue } from "./submission-queue.js";
import type { Subsystem } from "./subsystem.js";
import type { NvmeTarget } from "./target.js";
import { QueueWatch } from "./watch/watched-command.js";

/** A link that has not connected by then is dropped. */
const CONNECT_DEADLINE_NS = 30 * NS_PER_S;
/** The standard has a discovery controller drop an idle host that asked for no timer. */
const IDLE_DISCOVERY_MS = 120_000;

type HostData = Decoded<typeof ConnectData>;

interface Refusal {
  readonly status: number;
  readonly dw0?: number;
  readonly reason: string;
}

const badField = (field: keyof typeof ConnectField, reason: string): Refusal => ({
  status: FabricsStatus.connectInvalidParameters,
  dw0: ConnectField[field],
  reason,
});

/** Bit 16, Invalid Attributes (IATTR), says that the offset is into the command's data. */
const badData = (field: keyof HostData, reason: string): Refusal => ({
  status: FabricsStatus.connectInvalidParameters,
  dw0: (1 << 16) | ConnectData.offsetOf(field),
  reason,
});

const badHost = ({ hostnqn }: HostData, what: string): Refusal => ({
  status: FabricsStatus.connectInvalidHost,
  reason: `${JSON.stringify(hostnqn)} ${what}`,
});

/** A new link on a fabric. It takes a Connect, and from then on feeds a controller's queue. */
export class FabricsQueue implements TargetQueue {
  readonly #target: NvmeTarget;
  readonly #port: PortDescription;
  readonly #link: QueueLink;
  readonly #reached: TransportAddress;
  readonly #deadline: Timer;
  readonly #account: LinkAccount | undefined;
  /** For the commands that come before there is a queue. */
  readonly #watch: QueueWatch;
  #queue: SubmissionQueue | undefined;
  #gate: AuthenticationGate | undefined;
  #faults: ConnectFaults | undefined;
  #connecting = false;

  constructor(
    target: NvmeTarget,
    port: PortDescription,
    link: QueueLink,
    reached: TransportAddress,
  ) {
    this.#target = target;
    this.#port = port;
    this.#link = link;
    this.#reached = reached;
    this.#watch = new QueueWatch(target, { port });
    const { clock, capacity } = target.settings;
    this.#deadline = clock.after(CONNECT_DEADLINE_NS, () => {
      this.#faults?.cancel();
      link.disconnect();
    });
    this.#account =
      capacity && new LinkAccount(capacity, link, () => this.#queue?.outstanding ?? 0);
  }

  get qid(): number | undefined {
    return this.#queue?.qid;
  }

  get reportsHead(): boolean {
    return this.#queue?.reportsHead ?? true;
  }

  submit(request: TargetRequest): void {
    const { command } = request;
    this.#account?.onCommand(command.sglLength);
    if (!this.#queue || !this.#gate) this.#beginConnect(this.#watch.add(request));
    else if (this.#gate.isOpen && !isAuthentication(command)) this.#queue.submit(request);
    else if (this.#queue.isOpen) this.#gate.handle(this.#queue.admit(request));
  }

  #beginConnect(request: TargetRequest): void {
    const { command } = request;
    if (this.#connecting || !command.isFabrics || command.fctype !== FabricsType.connect) {
      const reason = "it sent a command before its Connect had succeeded";
      this.#refuse(request, { status: Status.commandSequenceError, reason });
      return;
    }
    const status = request.mapData(ConnectData.size);
    if (status !== Status.success) {
      this.#refuse(request, { status, reason: "a Connect with a bad data pointer" });
      return;
    }
    this.#connecting = true;
    request.receiveData((status, data) => {
      // A fault may hold the Connect for longer than its data is valid.
      const host = status === Status.success && ConnectData.decode(Buffer.from(data));
      if (host) {
        this.#watch.path = { port: this.#port, hostnqn: host.hostnqn, subnqn: host.subnqn };
        this.#watch.qid = connectFields(command).qid;
      }
      if (host && this.#target.faults.isArmed) {
        this.#connectPastFaults(request, host);
        return;
      }
      this.#connecting = false;
      if (host) this.#connect(request, host);
      else this.#refuse(request, { status, reason: "a Connect whose data was damaged" });
    });
  }

  #connectPastFaults(given: TargetRequest, host: HostData): void {
    const { hostnqn, subnqn } = host;
    const path = { port: this.#port, hostnqn, subnqn };
    this.#faults = new ConnectFaults(this.#target.faults, path, {
      proceed: (request) => {
        this.#connecting = false;
        this.#connect(request, host);
      },
      fail: (request, status) => {
        this.#connecting = false;
        answer(request, status);
      },
      reset: () => {
        const isJoining = connectFields(given.command).qid !== 0;
        const controller = this.#target.findSubsystem(subnqn)?.controllers.get(host.cntlid);
        if (isJoining && controller?.path.hostnqn === hostnqn) {
          controller.destroy("a fault reset its connections", "abort");
        }
        abortLink(this.#link);
        this.close();
      },
    });
    this.#faults.apply(given);
  }

  resume(): void {
    this.#queue?.resume();
  }

  close(): void {
    this.#deadline.cancel();
    this.#faults?.cancel();
    this.#watch.endAll();
    this.#account?.giveUp();
    this.#gate?.close();
    this.#queue?.close();
  }

  #connect(request: TargetRequest, host: HostData): void {
    // A fault has held this Connect until the target's end. A refusal would make its host give up,
    // where a lost link makes it try again, and find the target that takes this one's place.
    if (this.#target.isClosed) {
      this.close();
      this.#link.disconnect();
      return;
    }
    const fields = connectFields(request.command);
    const controller = this.#findController(fields, host);
    if (!(controller instanceof Controller)) {
      this.#refuse(request, controller);
      return;
    }
    this.#deadline.cancel();
    this.#watch.controller = controller;
    this.#queue = controller.openQueue(
      {
        qid: fields.qid,
        cqid: fields.qid,
        entries: fields.sqsize + 1,
        priority: fields.cattr & ConnectAttribute.priorityMask,
        reportsHead: !(fields.cattr & ConnectAttribute.disableSqFlowControl),
      },
      this.#link,
    );
    this.#gate = this.#gateFor(controller, this.#queue, host);
    this.#queue.reviewAccess = () => {
      const refusal = this.#checkAccess(controller.subsystem, host);
      const isServed = controller.subsystem.isServedBy(this.#port);
      if (!isServed) controller.destroy("its subsystem was detached from its listener");
      else if (refusal) controller.destroy(refusal.reason);
      else this.#gate!.review();
    };
    if (this.#gate.isOpen) this.#admit(controller, this.#queue);
    const demands = this.#gate.isOpen ? 0 : ConnectDemand.authenticate;
    this.#queue.admitConnect(request).succeed(controller.cntlid | demands);
  }

  /** The last place may have gone while the host authenticated. */
  #admit(controller: Controller, queue: SubmissionQueue): void {
    const refusal = this.#account?.admit();
    if (refusal !== undefined) {
      this.#target.settings.log.warn({}, `refused a host: ${refusal}`);
      queue.disconnect();
    } else if (queue.qid === 0 && queue.isOpen) {
      this.#target.hostWatcher?.controllerAdmitted(controller);
    }
  }

  #gateFor(
    controller: Controller,
    queue: SubmissionQueue,
    { hostnqn }: HostData,
  ): AuthenticationGate {
    const { settings } = this.#target;
    const { subsystem, keepAlive } = controller;
    const isAdmin = queue.qid === 0;
    const gate = new AuthenticationGate(
      settings,
      { hostnqn, subnqn: subsystem.nqn },
      // As on Linux's target, discovery asks no host to authenticate.
      () => (subsystem.isDiscovery ? undefined : settings.dhchapOf?.(hostnqn)),
      {
        onAuthenticated: () => {
          if (isAdmin && queue.isOpen) keepAlive.restart();
          this.#admit(controller, queue);
        },
        disconnect: () => queue.disconnect(),
      },
    );
    // A host can send no Keep Alive until then, and a large group may take it seconds.
    if (isAdmin && !gate.isOpen) keepAlive.stop();
    return gate;
  }

  /** The host NQN may have any form, as on other targets: spdk_nvme_perf sends an empty one. */
  #checkAccess({ nqn, hosts, isDiscovery }: Subsystem, host: HostData): Refusal | undefined {
    if (!hosts.allows(host.hostnqn)) {
      const why =
        hosts.allowed || hosts.admitsStrangers ? "" : ", which admits only hosts with secrets";
      return badHost(host, `is not allowed to use ${nqn}${why}`);
    }
    const hasKey = this.#target.settings.keyholders?.hasTlsKey(host.hostnqn);
    const proven = this.#link.provenIdentity;
    if (proven) {
      const isSame = proven.hostnqn === host.hostnqn && proven.subnqn === host.subnqn;
      if (!isSame) return badHost(host, "used the TLS key of another host or subsystem");
      return hasKey === false ? badHost(host, "used a TLS key that has been forgotten") : undefined;
    }
    const { secureChannel } = this.#port;
    // Discovery is answered in the clear too, as that is where a host learns that it needs TLS.
    if (isDiscovery || secureChannel === "optional") return undefined;
    if (secureChannel) return badHost(host, "did not use TLS, which this listener requires");
    return hasKey ? badHost(host, "has a TLS key, and this listener has no TLS") : undefined;
  }

  #findController(fields: ConnectFields, host: HostData): Controller | Refusal {
    if (fields.recfmt !== 0) {
      return { status: FabricsStatus.incompatibleFormat, reason: "an unknown Connect format" };
    }
    if (this.#target.isStarting) {
      return { status: FabricsStatus.controllerBusy, reason: "the target is still starting" };
    }
    const subsystem = this.#target.findSubsystem(host.subnqn);
    if (!subsystem?.isServedBy(this.#port)) {
      return badData("subnqn", `no subsystem ${JSON.stringify(host.subnqn)}`);
    }
    const refusal = this.#checkAccess(subsystem, host);
    if (refusal) return refusal;
    const { maxQueueEntries } = this.#target.settings.limits;
    const maxEntries = fields.qid === 0 ? MAX_ADMIN_QUEUE_ENTRIES : maxQueueEntries;
    if (fields.sqsize === 0 || fields.sqsize >= maxEntries) {
      return badField("sqsize", `SQSIZE ${fields.sqsize} is not from 1 to ${maxEntries - 1}`);
    }
    const reason = this.#target.settings.capacity?.refusal;
    if (reason !== undefined) return { status: FabricsStatus.controllerBusy, reason };
    return fields.qid === 0
      ? this.#createController(subsystem, fields, host)
      : joinController(subsystem, fields.qid, host);
  }

  #createController(
    subsystem: Subsystem,
    { kato }: ConnectFields,
    { cntlid, hostnqn, hostid }: HostData,
  ): Controller | Refusal {
    if (cntlid !== DYNAMIC_CONTROLLER) return badData("cntlid", "controller IDs are dynamic");
    const attachment: FabricsAttachment = {
      model: "message",
      port: this.#port,
      reached: this.#reached,
      hostnqn,
      hostid,
    };
    const controller = subsystem.addController(
      (id) => new Controller(this.#target, subsystem, id, attachment),
    );
    if (!controller)
      return { status: FabricsStatus.controllerBusy, reason: "no controller is free" };
    controller.keepAlive.setTimeout(kato === 0 && subsystem.isDiscovery ? IDLE_DISCOVERY_MS : kato);
    controller.announce("controller created");
    return controller;
  }

  #refuse(request: TargetRequest, { status, dw0 = 0, reason }: Refusal): void {
    const mayPass =
      status === FabricsStatus.controllerBusy || status === Status.transientTransportError;
    this.#target.settings.log.warn({}, `refused a host: ${reason}`);
    answer(request, mayPass ? status : status | STATUS_DO_NOT_RETRY, dw0);
  }
}

/** Completes a command on a link that has no queue yet. */
function answer(request: TargetRequest, status: number, dw0 = 0): void {
  request.respond({ dw0, dw1: 0, sqhd: 0, sqid: 0, cid: request.command.cid, status });
}

function joinController(subsystem: Subsystem, qid: number, host: HostData): Controller | Refusal {
  if (subsystem.isDiscovery) return badField("qid", "discovery has no I/O queues");
  const controller = subsystem.controllers.get(host.cntlid);
  if (controller?.attachment.model !== "message") {
    return badData("cntlid", `no controller ${host.cntlid}`);
  }
  const { attachment, features, registers, queues } = controller;
  // Some hosts make up a new HOSTID for each queue. As on SPDK, the admin queue's is the one that counts.
  if (host.hostnqn !== attachment.hostnqn) return badData("hostnqn", "another host's controller");
  if (!registers.acceptsCommands) {
    return { status: Status.commandSequenceError, reason: "the controller is not enabled" };
  }
  if (qid > Math.min(features.submissionQueues, features.completionQueues)) {
    return badField("qid", `queue ${qid} was not allocated`);
  }
  if (queues.has(qid)) {
    return { status: Status.commandSequenceError, reason: `queue ${qid} is already connected` };
  }
  return controller;
}
