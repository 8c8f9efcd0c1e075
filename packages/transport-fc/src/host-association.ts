import {
  E_D_TOV_MS,
  Ending,
  failure,
  FailureCode,
  PortGone,
  type Process,
  type Request,
} from "@nvmeof/fibre-channel";
import {
  ConnectData,
  DYNAMIC_CONTROLLER,
  EXCHANGE_ABORTED,
  type HostQueueEvents,
  type HostQueueSettings,
} from "@nvmeof/nvme";
import { Fifo, NS_PER_MS, NvmeofError, runTask, type Task, type Timer } from "@nvmeof/wire";
import { type ConnectionOwner, HostConnection } from "./host-connection.js";
import type { HostExchange } from "./host-exchange.js";
import { type FcHostSettings, HostLogin } from "./host-login.js";
import {
  acceptLs,
  AssociationId,
  ConnectionId,
  CreateAssociation,
  CreateConnection,
  decodeDisconnect,
  describeRejection,
  encodeDisconnect,
  encodeLs,
  LsCode,
  NVME_LS,
  rejectLs,
} from "./link-services.js";

/** An exchange ID has 16 bits. Some are kept for the admin queue and for link services. */
const MAX_IO_EXCHANGES = 60_000;
const E_D_TOV_NS = E_D_TOV_MS * NS_PER_MS;
/** Data of an unfinished write must not trickle out after the write has been retried elsewhere. */
const HASTY_GOODBYE_NS = 100 * NS_PER_MS;

/** The host's end of an association. Its link and its logins last as long as it does. */
export class HostAssociation implements ConnectionOwner, Process {
  readonly #settings: FcHostSettings;
  readonly #login: HostLogin;
  readonly #onGone: () => void;
  readonly #connections = new Set<HostConnection>();
  readonly #waiting = new Fifo<readonly [HostConnection, HostExchange]>();
  #id: bigint | undefined;
  #ioExchanges = 0;
  /** Set from a failed exchange until the others have finished. */
  #draining: { readonly cause: NvmeofError; timer: Timer } | undefined;
  #endedBy: Error | undefined;

  /** `onGone` is called when it has said its goodbyes, and holds nothing more. */
  constructor(settings: FcHostSettings, onGone: () => void) {
    this.#settings = settings;
    this.#login = new HostLogin(settings, this);
    this.#onGone = onGone;
  }

  /** The admin queue comes first. */
  openQueue(queue: HostQueueSettings, events: HostQueueEvents): HostConnection {
    const connection = new HostConnection(this, queue, events);
    this.#connections.add(connection);
    if (this.#endedBy) this.#reportLater(this.#endedBy);
    else if (queue.qid === 0) this.#logIn(connection);
    else this.#run(this.#createConnection(connection));
    return connection;
  }

  schedule(connection: HostConnection, command: HostExchange): void {
    const isCreated = this.#id !== undefined;
    if (isCreated && (connection.qid === 0 || this.#hasRoom())) {
      this.#send(connection, command);
      return;
    }
    this.#waiting.push([connection, command]);
    if (!isCreated && this.#waiting.length === 1) this.#run(this.#create(connection, command));
  }

  onCompleted({ qid }: HostConnection): void {
    if (qid !== 0) this.#onIoEnded(1);
  }

  /**
   * The two ends may now disagree about the queue, so the standard has the association end. The
   * exchanges that are under way may finish first, which spares their commands a retry.
   */
  onExchangeFailed({ qid }: HostConnection, cause: NvmeofError): void {
    if (cause.code !== FailureCode.aborted) {
      this.#fail(cause);
      return;
    }
    this.#draining ??= { cause, timer: this.#failAfter(E_D_TOV_NS, cause) };
    this.#onIoEnded(qid === 0 ? 0 : 1);
  }

  /** As on Linux, an I/O connection has no goodbye of its own: it goes with its association. */
  onClosed(connection: HostConnection): void {
    if (this.#endedBy) return;
    if (connection.qid === 0) {
      const error = new NvmeofError("closed", `the connection to ${this.#settings.name} is closed`);
      this.#end(error);
      this.#reportLater(error);
    } else {
      this.#connections.delete(connection);
      this.#onIoEnded(connection.stop());
    }
  }

  onRequest({ exchange, type, bytes }: Request): void {
    if (type === NVME_LS.type) exchange.send(NVME_LS.reply, this.#answer(bytes), Ending.last);
    else exchange.abort();
  }

  onLogout(cause: NvmeofError): void {
    this.#fail(cause);
  }

  #answer(request: Uint8Array): Uint8Array {
    const [code] = request;
    if (code !== LsCode.disconnect) return rejectLs(code, "unsupported");
    const isOurs = this.#id !== undefined && decodeDisconnect(request) === this.#id;
    if (!isOurs) return rejectLs(code, "invalidAssociation");
    this.#fail(failure("lost", "it ended the association"));
    return acceptLs(code);
  }

  #logIn(admin: HostConnection): void {
    runTask(this.#login.dial(), (outcome) => {
      if ("error" in outcome) this.#failWith(outcome.error);
      else this.#run(this.#login.logIn(outcome.value), () => admin.reportOpen());
    });
  }

  /** Create Association repeats what the Connect says, so it waits for that first command. */
  *#create(admin: HostConnection, { data }: HostExchange): Task<void> {
    const identity =
      data.length === ConnectData.size ? ConnectData.decode(data) : { cntlid: DYNAMIC_CONTROLLER };
    const { erspRatio, sqsize } = admin;
    const descriptor = CreateAssociation.encode({ ...identity, erspRatio, sqsize });
    const reply = yield* this.#ask(encodeLs(LsCode.createAssociation, descriptor));
    admin.connectionId = idIn(reply, ConnectionId);
    this.#id = idIn(reply, AssociationId);
    this.#sendWaiting();
  }

  *#createConnection(connection: HostConnection): Task<void> {
    const { erspRatio, qid, sqsize } = connection;
    const descriptors = [
      AssociationId.encode({ id: this.#id }),
      CreateConnection.encode({ erspRatio, qid, sqsize }),
    ];
    const reply = yield* this.#ask(encodeLs(LsCode.createConnection, ...descriptors));
    connection.connectionId = idIn(reply, ConnectionId);
    connection.reportOpen();
  }

  *#ask(request: Uint8Array): Task<Uint8Array> {
    const reply = yield* this.#login.target!.request(NVME_LS, request);
    if (reply[0] === LsCode.accept) return reply;
    throw failure("refused", `it refused a queue: ${describeRejection(reply)}`);
  }

  #run(task: Task<void>, then?: () => void): void {
    runTask(task, (outcome) => {
      if (!("error" in outcome)) then?.();
      else if (outcome.error instanceof NvmeofError) this.#fail(outcome.error);
      else this.#failWith(outcome.error);
    });
  }

  #hasRoom(): boolean {
    return this.#ioExchanges < MAX_IO_EXCHANGES && !this.#draining;
  }

  #send(connection: HostConnection, command: HostExchange): void {
    if (connection.send(this.#login.target!, command) && connection.qid !== 0) this.#ioExchanges++;
  }

  #sendWaiting(): void {
    while (this.#waiting.length > 0 && this.#hasRoom()) this.#send(...this.#waiting.shift()!);
  }

  #onIoEnded(count: number): void {
    const draining = this.#draining;
    this.#ioExchanges -= count;
    this.#sendWaiting();
    if (!draining || this.#ioExchanges > 0) return;
    // Not at once: a Disconnect may follow the target's ABTS, and would say more.
    draining.timer.cancel();
    draining.timer = this.#failAfter(0, draining.cause);
  }

  #failAfter(delayNs: number, cause: NvmeofError): Timer {
    return this.#settings.clock.after(delayNs, () => {
      // The commands may be sent again at once only if the target is known to have dropped them.
      const error = this.#describe(cause);
      this.#end(error, () => {
        const code = this.#login.hasHeardGoodbye ? EXCHANGE_ABORTED : FailureCode.timeout;
        this.#report(new NvmeofError(code, error.message));
      });
    });
  }

  #fail(cause: NvmeofError): void {
    this.#failWith(this.#describe(cause));
  }

  #describe(cause: NvmeofError): NvmeofError {
    // A target that is cut off may still land a write, which `connection-lost` would deny.
    const code = cause instanceof PortGone ? "unreachable" : cause.code;
    const { name } = this.#settings;
    const subjects: Partial<Record<string, string>> = {
      [FailureCode.violation]: `${name} broke the protocol`,
      [FailureCode.refused]: `cannot connect to ${name}`,
    };
    const subject = subjects[code] ?? `lost the connection to ${name}`;
    return new NvmeofError(code, `${subject}: ${cause.message}`);
  }

  #failWith(error: Error): void {
    if (this.#endedBy) return;
    this.#end(error);
    this.#report(error);
  }

  #report(error: Error): void {
    for (const connection of this.#connections) connection.reportFailure(error);
  }

  #reportLater(error: Error): void {
    this.#settings.clock.defer(() => this.#report(error));
  }

  /** Aborts each open exchange, then sends a Disconnect, and then logs out. */
  #end(error: Error, then?: () => void): void {
    this.#endedBy = error;
    this.#draining?.timer.cancel();
    this.#waiting.takeAll();
    for (const connection of this.#connections) connection.stop();
    const disconnect = this.#id === undefined ? undefined : encodeDisconnect(this.#id);
    const patienceNs = this.#ioExchanges > 0 ? HASTY_GOODBYE_NS : E_D_TOV_NS;
    this.#login.leave(disconnect, patienceNs, () => {
      then?.();
      this.#onGone();
    });
  }
}

function idIn(reply: Uint8Array, descriptor: typeof ConnectionId): bigint {
  const found = descriptor.findIn(reply);
  if (!found) throw failure("violation", "it accepted a queue, but gave it no ID");
  return found.id;
}
