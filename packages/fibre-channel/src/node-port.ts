import {
  type Clock,
  mix32,
  type NvmeofError,
  runTask,
  type Settle,
  type Task,
  until,
} from "@nvmeof/wire";
import { Ending } from "./exchange.js";
import { failure, linkFailure, PortGone } from "./failures.js";
import { FIRST_WELL_KNOWN, type Frame, WellKnown } from "./frame.js";
import type { FrameLink, FrameReceiver } from "./link.js";
import {
  accept,
  decodeLogin,
  decodeWhole,
  describeReject,
  ELS,
  ElsCode,
  encodeLogin,
  encodeProcessLogin,
  type LoginTerms,
  Logout,
  type PeerTerms,
  PROCESS_RESPONSE_MASK,
  ProcessLogin,
  reject,
  REQUEST_EXECUTED,
} from "./link-services.js";
import { isGone, lookUp, register } from "./name-service.js";
import { type PortContext, RemotePort, type Request } from "./remote-port.js";
import {
  type AffectedRange,
  decodeNotification,
  ONE_PORT,
  Registration,
  RegistrationFunction,
} from "./state-change.js";

/** An FC-4: the protocol that a port carries. */
export interface Protocol {
  readonly type: number;
  /** What the name server tells others of it. */
  readonly features: number;
  /** The service parameters of its PRLI page, and that page's length. */
  readonly parameters: number;
  readonly pageBytes: number;
  /** A process login has been made, from either end. */
  onLogin(remote: RemotePort): Process;
}

/** An FC-4's dealings with one other port. */
export interface Process {
  /** Must answer the request, give its exchange a handler, or end it. */
  onRequest(request: Request): void;
  /** The link is no longer congested. */
  onDrain?(): void;
  onLogout(cause: NvmeofError): void;
}

export interface NodePortSettings {
  readonly clock: Clock;
  readonly terms: LoginTerms;
  readonly protocol: Protocol;
}

/** With no fabric, the port with the higher name gives out the addresses. */
const PointToPoint = { higher: 0x000001, lower: 0x000002 } as const;

const MAX_LOGINS = 2048;

type Answer = (reply: Uint8Array) => void;

/** An N_Port: its logins to the fabric and to other ports, and theirs to it. */
export class NodePort {
  readonly #settings: NodePortSettings;
  readonly #context: PortContext;
  /** By port ID: those that we have logged in to, or are logging in to. */
  readonly #remotes = new Map<number, RemotePort>();
  readonly #loggedIn = new Set<RemotePort>();
  readonly #processes = new Map<RemotePort, Process>();
  #id = 0;
  #isPointToPoint = false;
  #onPaired: Settle<number> | undefined;

  /** `onDown` is told if the link is lost, after every process has been logged out. */
  constructor(link: FrameLink, settings: NodePortSettings, onDown: FrameReceiver["onDown"]) {
    this.#settings = settings;
    this.#context = {
      clock: settings.clock,
      link,
      onRequest: (remote, request) => this.#onRequest(remote, request),
    };
    link.start({
      onFrame: (frame) => this.#onFrame(frame),
      onDrain: () => this.#processes.forEach((process) => process.onDrain?.()),
      onDown: (...why) => {
        this.end(...why);
        onDown(...why);
      },
    });
  }

  /** Logs in to whatever is at the other end of the link, and registers if that is a fabric. */
  *join(): Task<void> {
    const { terms, protocol } = this.#settings;
    const fabric = this.#addRemote(WellKnown.fabricLogin);
    const reply = yield* fabric.request(ELS, encodeLogin(ElsCode.flogi, "link", terms));
    const peer = acceptedLogin("FLOGI", reply);
    if (peer.isFabric) {
      fabric.localId = this.#id;
      const server = yield* this.#logInToPort(WellKnown.nameServer);
      // A port can do without RSCNs, as its timeouts remain, so it does not wait for the answer.
      const scr = Registration.encode({ code: ElsCode.scr, function: RegistrationFunction.full });
      this.#addRemote(WellKnown.fabricController).notify(ELS, scr);
      yield* register(server, protocol.type, protocol.features);
    } else if (!this.#isPointToPoint) {
      this.#pairWith(peer);
    }
  }

  /** The ID of a port whose FC-4 has `features`. With no fabric, there is only one to try. */
  *findPort(features: number): Task<number | undefined> {
    const server = this.#remotes.get(WellKnown.nameServer);
    if (server) return yield* lookUp(server, this.#settings.protocol.type, features);
    const [paired] = this.#loggedIn;
    return paired?.id ?? (yield* until<number>((settle) => (this.#onPaired = settle)));
  }

  /** PLOGI, unless that is done, and PRLI. The other port must have all of `parameters`. */
  *logIn(id: number, parameters: number): Task<void> {
    const remote = this.#remotes.get(id) ?? (yield* this.#logInToPort(id));
    const reply = yield* remote.request(
      ELS,
      encodeProcessLogin(ElsCode.prli, this.#settings.protocol),
    );
    const page = reply[0] === ElsCode.accept ? decodeWhole(ProcessLogin, reply) : undefined;
    if (!page) throw refusal("PRLI", describeReject(reply));
    const isExecuted = (page.response & PROCESS_RESPONSE_MASK) === REQUEST_EXECUTED;
    if (!isExecuted || (page.parameters & parameters) !== parameters) {
      throw refusal("PRLI", "it does not offer the service");
    }
    this.#startProcess(remote);
  }

  /** Logs out of each port, and then of the fabric. */
  *leave(): Task<void> {
    const ports = [...this.#loggedIn].filter(({ id }) => id !== WellKnown.nameServer);
    const fabric = this.#remotes.get(WellKnown.fabricLogin);
    if (fabric && !this.#isPointToPoint) ports.push(fabric);
    for (const remote of ports) yield* remote.request(ELS, this.#logout());
  }

  /** Forgets every login, without a word. */
  end(reason: string, isViolation = false, isSilent = false): void {
    const cause = linkFailure(reason, isViolation, isSilent);
    for (const id of [...this.#remotes.keys()]) this.#drop(id, cause);
    this.#onPaired?.({ error: cause });
  }

  #onFrame(frame: Frame): void {
    const { sId, dId } = frame;
    // A port learns its address from the first frame that is sent to it.
    if (this.#id === 0 && dId !== WellKnown.fabricLogin) this.#id = dId;
    if (dId === WellKnown.fabricLogin) new RemotePort(this.#context, dId, 0).receive(frame);
    else if (dId === this.#id || sId === WellKnown.fabricLogin) {
      (this.#remotes.get(sId) ?? new RemotePort(this.#context, dId, sId)).receive(frame);
    }
  }

  #onRequest(remote: RemotePort, request: Request): void {
    const { exchange, type, rCtl } = request;
    if (type === ELS.type && rCtl === ELS.request) {
      this.#onEls(remote, request);
      return;
    }
    const process = this.#processes.get(remote);
    if (process) {
      process.onRequest(request);
      return;
    }
    exchange.close();
    // The standard's way of telling a port which login it lacks, unless ours is on its way.
    const page = { type: this.#settings.protocol.type };
    if (this.#loggedIn.has(remote)) remote.notify(ELS, encodeProcessLogin(ElsCode.prlo, page));
    else if (!this.#remotes.has(remote.id)) remote.notify(ELS, this.#logout());
  }

  #onEls(remote: RemotePort, { exchange, bytes }: Request): void {
    const answer: Answer = (reply) => exchange.send(ELS.reply, reply, Ending.last);
    const [code] = bytes;
    if (code === ElsCode.flogi || code === ElsCode.plogi) {
      this.#onLogin(remote, bytes, answer);
    } else if (code === ElsCode.logo) {
      answer(accept());
      this.#drop(remote.id, failure("lost", "it logged out"));
    } else if (code === ElsCode.rscn && remote === this.#remotes.get(WellKnown.fabricController)) {
      const ranges = decodeNotification(bytes);
      answer(ranges ? accept() : reject("logicalError", "none"));
      for (const affected of this.#remotesIn(ranges ?? [])) this.#dropIfGone(affected);
    } else if (this.#loggedIn.has(remote)) {
      answer(this.#onProcessRequest(remote, bytes));
    } else {
      answer(reject("unable", "loginRequired"));
    }
  }

  #remotesIn(ranges: readonly AffectedRange[]): Set<RemotePort> {
    const found = new Set<RemotePort>();
    for (const { portId, mask } of ranges) {
      for (const id of mask === ONE_PORT ? [portId] : this.#remotes.keys()) {
        const remote = this.#remotes.get(id);
        if (remote && id < FIRST_WELL_KNOWN && (id & mask) === (portId & mask)) found.add(remote);
      }
    }
    return found;
  }

  /** An RSCN says only that something about a port has changed, so the name server must say what. */
  #dropIfGone(remote: RemotePort): void {
    const server = this.#remotes.get(WellKnown.nameServer);
    if (!server) return;
    runTask(isGone(server, remote.id), (outcome) => {
      // A login that was made while the answer was on its way is newer than the answer.
      if (this.#remotes.get(remote.id) !== remote) return;
      if ("value" in outcome && outcome.value) this.#drop(remote.id, new PortGone());
    });
  }

  #onLogin(remote: RemotePort, request: Uint8Array, answer: Answer): void {
    const peer = decodeLogin(request);
    const isFlogi = request[0] === ElsCode.flogi;
    if (!peer || isFlogi !== (remote.localId === WellKnown.fabricLogin)) {
      answer(reject("logicalError", "none"));
    } else if (isFlogi) {
      answer(encodeLogin(ElsCode.accept, "link", this.#settings.terms));
      this.#pairWith(peer);
    } else if (this.#remotes.size < MAX_LOGINS || this.#remotes.has(remote.id)) {
      answer(encodeLogin(ElsCode.accept, "port", this.#settings.terms));
      this.#admit(this.#addRemote(remote.id), peer);
    } else {
      answer(reject("unable", "insufficientResources"));
    }
  }

  #onProcessRequest(remote: RemotePort, request: Uint8Array): Uint8Array {
    const { protocol } = this.#settings;
    const page = decodeWhole(ProcessLogin, request);
    const code = page?.type === protocol.type ? page.code : undefined;
    if (code === ElsCode.prli) {
      this.#startProcess(remote);
      return encodeProcessLogin(ElsCode.accept, protocol);
    }
    if (code !== ElsCode.prlo) return reject("unsupported", "unsupportedRequest");
    this.#endProcess(remote, failure("lost", "it logged out"));
    return encodeProcessLogin(ElsCode.accept, { type: protocol.type });
  }

  /** A FLOGI from an N_Port, or its accept, starts the link afresh. */
  #pairWith(neighbour: PeerTerms): void {
    this.#isPointToPoint = true;
    for (const { id } of [...this.#loggedIn]) this.#drop(id, failure("lost", "it logged in again"));
    const isHigher = this.#settings.terms.wwpn > neighbour.wwpn;
    this.#id = isHigher ? PointToPoint.higher : 0;
    if (!isHigher) return;
    runTask(this.#logInToPort(PointToPoint.lower), (outcome) => {
      if ("error" in outcome) this.#onPaired?.(outcome);
    });
  }

  *#logInToPort(id: number): Task<RemotePort> {
    const remote = this.#addRemote(id);
    const request = encodeLogin(ElsCode.plogi, "port", this.#settings.terms);
    this.#admit(remote, acceptedLogin("PLOGI", yield* remote.request(ELS, request)));
    return remote;
  }

  #admit(remote: RemotePort, peer: PeerTerms): void {
    remote.maxPayloadBytes = Math.min(peer.maxPayloadBytes, this.#settings.terms.maxPayloadBytes);
    this.#loggedIn.add(remote);
    this.#onPaired?.({ value: remote.id });
  }

  /** A new login is a logout of the one before. */
  #addRemote(id: number): RemotePort {
    this.#drop(id, failure("lost", "it logged in again"));
    // Each login starts at exchange IDs of its own, so that a late frame of the last finds none.
    const { clock, terms } = this.#settings;
    const lastOxId = mix32(Number(terms.wwpn & 0xffffffffn) ^ mix32(clock.nowNs())) & 0xffff;
    const remote = new RemotePort(this.#context, this.#id, id, lastOxId);
    this.#remotes.set(id, remote);
    return remote;
  }

  #drop(id: number, cause: NvmeofError): void {
    const remote = this.#remotes.get(id);
    if (!remote) return;
    this.#remotes.delete(id);
    this.#loggedIn.delete(remote);
    remote.end(cause);
    this.#endProcess(remote, cause);
  }

  #startProcess(remote: RemotePort): void {
    this.#endProcess(remote, failure("lost", "it logged in again"));
    this.#processes.set(remote, this.#settings.protocol.onLogin(remote));
  }

  #endProcess(remote: RemotePort, cause: NvmeofError): void {
    const process = this.#processes.get(remote);
    this.#processes.delete(remote);
    process?.onLogout(cause);
  }

  #logout(): Uint8Array {
    const { wwpn } = this.#settings.terms;
    return Logout.encode({ code: ElsCode.logo, portId: this.#id, wwpn });
  }
}

function refusal(login: string, reason: string): Error {
  return failure("refused", `it refused ${login}: ${reason}`);
}

function acceptedLogin(login: string, reply: Uint8Array): PeerTerms {
  const terms = reply[0] === ElsCode.accept ? decodeLogin(reply) : undefined;
  if (!terms) throw refusal(login, describeReject(reply));
  return terms;
}
