import {
  Authenticator,
  type ControllerDhchap,
  MAX_MESSAGE_BYTES,
  type Parties,
} from "@nvmeof/authentication";
import {
  AUTHENTICATION_PROTOCOL,
  CommandField,
  FabricsStatus,
  FabricsType,
  isAuthentication,
  Status,
} from "@nvmeof/nvme";
import { NS_PER_S, type Timer } from "@nvmeof/wire";
import type { Request } from "../request.js";
import type { TargetSettings } from "../settings.js";

/** A queue that has not authenticated by then is dropped. */
const DEADLINE_NS = 30 * NS_PER_S;
/** After a failure, the host has this long to fetch the reason. */
const PARTING_NS = 2 * NS_PER_S;
/** Authentication Sends whose data has not come whole. A host has reason for only one. */
const MAX_MESSAGES_OWED = 16;

export interface GatedQueue {
  onAuthenticated(): void;
  disconnect(): void;
}

/** Runs one queue's DH-HMAC-CHAP, and says whether the queue may do anything else. */
export class AuthenticationGate {
  isOpen = true;
  readonly #settings: TargetSettings;
  readonly #parties: Parties;
  readonly #queue: GatedQueue;
  readonly #authenticator: Authenticator;
  readonly #currentDhchap: () => ControllerDhchap | undefined;
  #deadline: Timer | undefined;
  #hasAuthenticated = false;
  #messagesOwed = 0;
  #isClosed = false;

  constructor(
    settings: TargetSettings,
    parties: Parties,
    currentDhchap: () => ControllerDhchap | undefined,
    queue: GatedQueue,
  ) {
    this.#settings = settings;
    this.#parties = parties;
    this.#queue = queue;
    this.#authenticator = new Authenticator(parties, currentDhchap, {
      onAuthenticated: () => this.#open(),
      onFailed: (what) => this.#shut(what),
    });
    this.#currentDhchap = currentDhchap;
    this.review();
  }

  /** Shuts the gate if the host has a secret, and has yet to prove on this queue that it has any. */
  review(): void {
    if (!this.isOpen || this.#hasAuthenticated || !this.#currentDhchap()) return;
    this.isOpen = false;
    this.#dropAfter(DEADLINE_NS);
  }

  /** Takes the authentication commands, and all others while it is shut. */
  handle(request: Request): void {
    const { command } = request;
    if (!isAuthentication(command)) {
      request.refuse(FabricsStatus.authenticationRequired);
    } else if (command.cdw10 >>> 8 !== AUTHENTICATION_PROTOCOL >>> 8) {
      request.refuse(Status.invalidField, CommandField.cdw10);
    } else if (command.fctype === FabricsType.authenticationSend) {
      this.#takeMessage(request, command.cdw11);
    } else {
      this.#giveAnswer(request, command.cdw11);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#deadline?.cancel();
  }

  #takeMessage(request: Request, length: number): void {
    if (length === 0 || length > MAX_MESSAGE_BYTES) {
      request.refuse(Status.invalidField, CommandField.cdw11);
      return;
    }
    if (++this.#messagesOwed > MAX_MESSAGES_OWED) {
      this.#queue.disconnect();
      return;
    }
    request.receive(length, (message) => {
      this.#messagesOwed--;
      this.#authenticator.take(message);
      request.succeed();
    });
  }

  /** The answer is padded to the length that the host asked for, as Linux's target does. */
  #giveAnswer(request: Request, length: number): void {
    const { answer } = this.#authenticator;
    if (!answer) {
      request.refuse(Status.commandSequenceError);
    } else if (length < answer.length || length > request.controller.limits.maxTransferBytes) {
      request.refuse(Status.invalidField, CommandField.cdw11);
    } else {
      const padded = new Uint8Array(length);
      padded.set(answer);
      this.#authenticator.answerWasFetched();
      request.send(padded);
    }
  }

  #open(): void {
    this.isOpen = this.#hasAuthenticated = true;
    this.#deadline?.cancel();
    this.#settings.log.debug(this.#parties, "a queue has authenticated");
    this.#queue.onAuthenticated();
  }

  #shut(what: string): void {
    this.isOpen = false;
    this.#settings.log.warn(this.#parties, `authentication failed: the host ${what}`);
    this.#dropAfter(PARTING_NS);
  }

  #dropAfter(delayNs: number): void {
    this.#deadline?.cancel();
    if (this.#isClosed) return;
    this.#deadline = this.#settings.clock.after(delayNs, () => this.#queue.disconnect());
  }
}
