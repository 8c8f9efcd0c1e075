import { assert, type Clock } from "@nvmeof/wire";
import { Ending } from "./exchange.js";
import { type Frame, WellKnown } from "./frame.js";
import {
  accept,
  decodeLogin,
  decodeWhole,
  ELS,
  ElsCode,
  encodeLogin,
  type LoginTerms,
  reject,
} from "./link-services.js";
import { answerNameRequest, NameEntry, rejectName, type VisibleEntries } from "./name-server.js";
import { COMMON_TRANSPORT } from "./name-service.js";
import { type PortContext, RemotePort, type Request } from "./remote-port.js";
import { encodeNotifications, Registration, RegistrationFunction } from "./state-change.js";

/** Domain 1, from area 1. */
const FIRST_PORT_ID = 0x010100;
const MAX_PORTS = 0xff00;

export interface FabricSettings {
  readonly clock: Clock;
  readonly terms: LoginTerms;
  /** Whether two ports, by their WWPNs, may learn of each other and exchange frames. */
  sharesZone(one: bigint, other: bigint): boolean;
  /**
   * Whether the switches of two ports can reach each other, as they all can if this is absent. The
   * order of the two must not matter. It decides what the name server shows, and not how frames are
   * routed: whatever carries those loses the ones that have no way through.
   */
  isConnected?(one: FabricPort, other: FabricPort): boolean;
}

/** What a fabric's switches decide, without their links: logins, names, zoning and routing. */
export class Fabric {
  readonly settings: FabricSettings;
  /** In the order in which they were added. */
  readonly ports: FabricPort[] = [];

  constructor(settings: FabricSettings) {
    this.settings = settings;
  }

  /** An F_Port. The fabric's own answers to what is plugged in there go to `reply`. */
  addPort(reply: (frame: Frame) => void): FabricPort {
    assert(this.ports.length < MAX_PORTS, "a fabric has an address for each port");
    const port = new FabricPort(this, this.ports.length, reply);
    this.ports.push(port);
    return port;
  }

  /** `isConnected` may now give other answers. Each port hears of those that it has lost or gained. */
  onTopologyChange(): void {
    // All is reviewed before any port hears, because a port may act on an RSCN at once.
    const changes = this.ports.map((port) => ({ port, changed: port.reviewPeers() }));
    for (const { port, changed } of changes) port.notifyOf(changed);
  }
}

interface FabricLogin {
  readonly wwpn: bigint;
  readonly maxPayloadBytes: number;
  readonly entry: NameEntry;
  /** The Fabric Controller's end of its exchanges with the port. */
  readonly controller: RemotePort;
  /** The other ports that it could see, as of the latest login or change of topology. */
  peers: Set<FabricPort>;
  knowsNameServer: boolean;
  /** Whether it has asked, by SCR, to hear of the changes that the fabric detects. */
  isRegistered: boolean;
}

export class FabricPort {
  readonly index: number;
  /** The address of whatever logs in here. */
  readonly portId: number;
  readonly #fabric: Fabric;
  readonly #context: PortContext;
  #login: FabricLogin | undefined;

  constructor(fabric: Fabric, index: number, reply: (frame: Frame) => void) {
    this.index = index;
    this.portId = FIRST_PORT_ID + index;
    this.#fabric = fabric;
    this.#context = {
      clock: fabric.settings.clock,
      link: { congested: false, send: reply },
      onRequest: ({ localId }, request) => this.#serve(localId, request),
    };
  }

  /**
   * Takes a frame that has come in here, and returns the port by which it should leave. There is
   * none if it was for the fabric itself, or is discarded: class 3 tells its sender nothing.
   */
  route(frame: Frame): FabricPort | undefined {
    const { dId } = frame;
    const isGenuine = this.#login !== undefined && frame.sId === this.portId;
    if (dId === WellKnown.fabricLogin || (dId === WellKnown.nameServer && isGenuine)) {
      const asker = new RemotePort(this.#context, dId, this.portId);
      asker.maxPayloadBytes = this.#login?.maxPayloadBytes ?? asker.maxPayloadBytes;
      asker.receive(frame);
      return undefined;
    }
    if (dId === WellKnown.fabricController && isGenuine) {
      this.#login!.controller.receive(frame);
      return undefined;
    }
    const exit = this.#fabric.ports[dId - FIRST_PORT_ID];
    return isGenuine && exit && exit !== this && this.#sharesZone(exit) ? exit : undefined;
  }

  /** The link has failed, which is an implicit logout. The port may log in again later. */
  goOffline(): void {
    for (const peer of this.#endLogin()) peer.notifyOf([this]);
  }

  /** For the fabric: returns the ports that have come into this one's sight, or gone out of it. */
  reviewPeers(): FabricPort[] {
    const login = this.#login;
    if (!login) return [];
    const [before, now] = [login.peers, new Set(this.#peersNow())];
    login.peers = now;
    return [...before, ...now].filter((port) => before.has(port) !== now.has(port));
  }

  /** For the fabric: sends RSCNs that name `affected`, if this port has registered for them. */
  notifyOf(affected: readonly FabricPort[]): void {
    if (!this.#login?.isRegistered) return;
    const { controller } = this.#login;
    const portIds = affected.map(({ portId }) => portId);
    for (const rscn of encodeNotifications(portIds, controller.maxPayloadBytes)) {
      controller.notify(ELS, rscn);
    }
  }

  /**
   * Returns the ports that should hear of it. Those that saw this one earlier are among them, since
   * the failure that ends a login may also have parted the switches, and zones may have changed.
   */
  #endLogin(): Set<FabricPort> {
    if (!this.#login) return new Set();
    const peers = new Set([...this.#login.peers, ...this.#peersNow()]);
    this.#login = undefined;
    for (const peer of peers) peer.#login?.peers.delete(this);
    return peers;
  }

  #peersNow(): FabricPort[] {
    return this.#fabric.ports.filter((port) => port !== this && this.#sees(port));
  }

  #sees(other: FabricPort): boolean {
    if (!this.#sharesZone(other)) return false;
    return other === this || (this.#fabric.settings.isConnected?.(this, other) ?? true);
  }

  #sharesZone(other: FabricPort): boolean {
    const own = this.#login;
    const theirs = other.#login;
    if (!own || !theirs) return false;
    return other === this || this.#fabric.settings.sharesZone(own.wwpn, theirs.wwpn);
  }

  #serve(address: number, { exchange, type, rCtl, bytes }: Request): void {
    const login = this.#login;
    const atNameServer = address === WellKnown.nameServer && login;
    if (type === ELS.type && rCtl === ELS.request) {
      exchange.send(ELS.reply, this.#answerEls(address, bytes), Ending.last);
    } else if (type === COMMON_TRANSPORT.type && atNameServer) {
      const reply = login.knowsNameServer
        ? answerNameRequest(bytes, login.entry, this.#visibleEntries())
        : rejectName("unable", "accessDenied");
      exchange.send(COMMON_TRANSPORT.reply, reply, Ending.last);
    }
  }

  #answerEls(address: number, request: Uint8Array): Uint8Array {
    const login = this.#login;
    if (login && address === WellKnown.nameServer) return this.#onNameServerEls(login, request);
    if (login && address === WellKnown.fabricController) return onControllerEls(login, request);
    if (request[0] === ElsCode.flogi) return this.#logIn(request);
    if (request[0] !== ElsCode.logo) return reject("unsupported", "unsupportedRequest");
    this.goOffline();
    return accept();
  }

  #logIn(request: Uint8Array): Uint8Array {
    const terms = decodeLogin(request);
    if (!terms) return reject("logicalError", "none");
    const { wwpn, maxPayloadBytes } = terms;
    const { ports, settings } = this.#fabric;
    if (ports.some((port) => port !== this && port.#login?.wwpn === wwpn)) {
      return reject("unable", "portNameInUse");
    }
    // A new login is a logout of the one before.
    const formerPeers = this.#endLogin();
    const controller = new RemotePort(this.#context, WellKnown.fabricController, this.portId);
    controller.maxPayloadBytes = maxPayloadBytes;
    this.#login = {
      wwpn,
      maxPayloadBytes,
      entry: new NameEntry(this.portId),
      controller,
      peers: new Set(),
      knowsNameServer: false,
      isRegistered: false,
    };
    for (const peer of this.reviewPeers()) peer.#login!.peers.add(this);
    for (const peer of formerPeers) peer.notifyOf([this]);
    return encodeLogin(ElsCode.accept, "fabric", settings.terms);
  }

  #onNameServerEls(login: FabricLogin, request: Uint8Array): Uint8Array {
    if (request[0] !== ElsCode.plogi) return reject("unsupported", "unsupportedRequest");
    if (!decodeLogin(request)) return reject("logicalError", "none");
    login.knowsNameServer = true;
    return encodeLogin(ElsCode.accept, "port", this.#fabric.settings.terms);
  }

  #visibleEntries(): VisibleEntries {
    const { ports } = this.#fabric;
    return {
      all: () => ports.filter((port) => this.#sees(port)).map((port) => port.#login!.entry),
      of: (portId) => {
        const port = ports[portId - FIRST_PORT_ID];
        return port && this.#sees(port) ? port.#login!.entry : undefined;
      },
    };
  }
}

/** The Fabric Controller takes an SCR from any port of the fabric, with no PLOGI before it. */
function onControllerEls(login: FabricLogin, request: Uint8Array): Uint8Array {
  if (request[0] !== ElsCode.scr) return reject("unsupported", "unsupportedRequest");
  switch (decodeWhole(Registration, request)?.function) {
    case RegistrationFunction.fabric:
    case RegistrationFunction.full:
      login.isRegistered = true;
      return accept();
    case RegistrationFunction.ports:
      // No port here reports changes of its own, so this adds nothing to what it will hear.
      return accept();
    case RegistrationFunction.clear:
      login.isRegistered = false;
      return accept();
    default:
      return reject("logicalError", "none");
  }
}
