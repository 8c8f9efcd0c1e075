import {
  AdminOpcode,
  AsyncEvents,
  Command,
  DISCOVERY_NQN,
  FeatureId,
  type HostTransport,
} from "@nvmeof/nvme";
import { NS_PER_S, NvmeofError, type Task, until, untilCalled } from "@nvmeof/wire";
import { trySetFeature } from "./admin-commands.js";
import { Association } from "./association.js";
import { CommandError } from "./command-error.js";
import { type DiscoveryLog, readEntries } from "./discovery.js";
import { Submission } from "./queue-pair.js";
import { isFinal } from "./session.js";
import type { HostSettings } from "./settings.js";

/** How often the log is read where the controller sends no notices. */
const POLL_NS = 2 * NS_PER_S;

/** A lasting connection to a discovery controller. It reconnects by the host's timers. */
export class DiscoveryWatch {
  readonly #transport: HostTransport;
  readonly #settings: HostSettings;
  #isStopped = false;
  /** Ends the wait that is going on, if one is. */
  #wake: (() => void) | undefined;

  constructor(transport: HostTransport, settings: HostSettings) {
    this.#transport = transport;
    this.#settings = { ...settings, subnqn: DISCOVERY_NQN };
  }

  /** Hands over the log whenever it may have changed, until `stop`, or until the host gives up. */
  *run(onLog: (log: DiscoveryLog) => void): Task<void> {
    const { clock, log, timers } = this.#settings;
    let lostAtNs: number | undefined;
    while (!this.#isStopped) {
      try {
        yield* this.#follow((latest) => {
          if (lostAtNs !== undefined) log.warn({}, `reconnected to ${this.#transport.name}`);
          lostAtNs = undefined;
          onLog(latest);
        });
      } catch (error) {
        if (!(error instanceof NvmeofError)) throw error;
        const leftNs = (lostAtNs ?? clock.nowNs()) + timers.controllerLossNs - clock.nowNs();
        if (leftNs <= 0 || isFinal(error)) {
          throw new NvmeofError("controller-lost", `gave up: ${error.message}`);
        }
        if (lostAtNs === undefined) log.warn({}, `${error.message}; reconnecting`);
        lostAtNs ??= clock.nowNs();
        yield* this.#pause(Math.min(timers.reconnectDelayNs, leftNs));
      }
    }
  }

  stop(): void {
    this.#isStopped = true;
    this.#wake?.();
  }

  /** One association. The notice is turned on before the log is read, so that no change is missed. */
  *#follow(onLog: (log: DiscoveryLog) => void): Task<void> {
    const association = new Association(this.#transport, this.#settings);
    const reason = new NvmeofError("closed", "discovery has ended");
    const { enableBit } = AsyncEvents.discoveryChanged;
    try {
      yield* association.enable();
      const { admin, controller, name } = association;
      let hasNotices = (controller.oaes & enableBit) !== 0;
      if (hasNotices) yield* trySetFeature(admin, FeatureId.asyncEventConfiguration, enableBit);
      while (!this.#isStopped) {
        onLog(yield* readEntries(admin, name));
        if (hasNotices) hasNotices = yield* this.#awaitEvent(association);
        else yield* this.#pause(POLL_NS);
      }
      yield* association.shutDown(reason);
    } finally {
      association.end(reason);
    }
  }

  /** Returns false if the controller takes no request for an event. */
  *#awaitEvent({ admin }: Association): Task<boolean> {
    if (this.#isStopped) return true;
    return yield* until<boolean>((settle) => {
      this.#wake = () => settle({ value: true });
      const command = Command.of({ opcode: AdminOpcode.asyncEventRequest });
      const request = new Submission(command, undefined, (error) => {
        settle(!error || error instanceof CommandError ? { value: !error } : { error });
      });
      request.timeoutNs = Infinity;
      admin.submit(request);
    });
  }

  *#pause(delayNs: number): Task<void> {
    if (this.#isStopped) return;
    yield* untilCalled((done) => {
      const timer = this.#settings.clock.after(delayNs, () => this.#wake!());
      this.#wake = () => {
        timer.cancel();
        done();
      };
    });
  }
}
