import {
  ALL_NAMESPACES,
  SELF_TEST_LOG_ENTRIES,
  SelfTestCode,
  type SelfTestEntry,
  SelfTestLog,
  SelfTestResult,
} from "@nvmeof/nvme";
import { NS_PER_S, type Timer } from "@nvmeof/wire";
import type { Controller } from "./controller.js";
import type { NamespaceHosts } from "./namespace-hosts.js";
import type { NamespaceView } from "./namespace-view.js";
import type { SanitizeOperation } from "./sanitize/operation.js";

/** Long enough for a program to see progress and to abort, and short enough to wait for. */
const SHORT_NS = 2 * NS_PER_S;
export const EXTENDED_NS = 10 * NS_PER_S;

/** The fields of a log entry that say where a test failed. */
export type Diagnosis = Partial<Omit<SelfTestEntry, "status" | "powerOnHours">>;

interface Running {
  /** The one that started it. */
  readonly controller: Controller;
  readonly code: number;
  readonly nsid: number;
  readonly startedNs: number;
  readonly durationNs: number;
  readonly timer: Timer;
}

const UNUSED_ENTRY: SelfTestEntry = {
  status: SelfTestResult.unused,
  segment: 0,
  valid: 0,
  powerOnHours: 0n,
  nsid: 0,
  lba: 0n,
  statusCodeType: 0,
  statusCode: 0,
};

/**
 * A subsystem's Device Self-test operation, and the log of those that have ended. It is not a
 * controller's, because on a fabric a controller lasts only as long as its host stays connected.
 */
export class SelfTest {
  #running: Running | undefined;
  readonly #entries = Array<SelfTestEntry>(SELF_TEST_LOG_ENTRIES).fill(UNUSED_ENTRY);
  /** For an entry that names a namespace, who may see that. */
  readonly #hostsOf = new WeakMap<SelfTestEntry, NamespaceHosts>();

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  /** When the test's time is up, `diagnose` says what is wrong, if anything is. */
  start(
    controller: Controller,
    code: number,
    nsid: number,
    diagnose: () => Diagnosis | undefined,
  ): void {
    const { clock } = controller.target.settings;
    const durationNs = code === SelfTestCode.short ? SHORT_NS : EXTENDED_NS;
    const timer = clock.after(durationNs, () => {
      const diagnosis = diagnose();
      this.end(diagnosis ? SelfTestResult.segmentFailed : SelfTestResult.passed, diagnosis);
    });
    this.#running = { controller, code, nsid, startedNs: clock.nowNs(), durationNs, timer };
  }

  /** Ends the test that is running, if one is, and logs it with a `SelfTestResult`. */
  end(result: number, diagnosis?: Diagnosis): void {
    if (!this.#running) return;
    const { controller, code, timer } = this.#running;
    this.#running = undefined;
    timer.cancel();
    const { powerOnHours } = controller.target;
    const status = (code << 4) | result;
    const entry = { ...UNUSED_ENTRY, ...diagnosis, status, powerOnHours };
    const namespace = controller.namespaces.get(entry.nsid);
    if (namespace) this.#hostsOf.set(entry, namespace.hosts);
    this.#entries.unshift(entry);
    this.#entries.pop();
  }

  /** The same, but only if the test covers this namespace, which is being formatted or removed. */
  endFor(nsid: number, result: number): void {
    const tested = this.#running?.nsid;
    if (tested === nsid || tested === ALL_NAMESPACES) this.end(result);
  }

  /** A sanitize operation ends the test of any host that it concerns. */
  endForSanitize(operation: SanitizeOperation): void {
    const host = this.#running?.controller.namespaces.host;
    if (host !== undefined && operation.concerns(host)) this.end(SelfTestResult.abortedBySanitize);
  }

  /** A short test ends with a reset of its controller. An extended one must outlast that. */
  controllerWasReset(controller: Controller): void {
    const running = this.#running;
    if (running?.controller === controller && running.code === SelfTestCode.short) {
      this.end(SelfTestResult.abortedByReset);
    }
  }

  /** It leaves out what a test found in a namespace that this host may not see. */
  encodeLog({ host }: NamespaceView): Uint8Array {
    const running = this.#running;
    const seen = this.#entries.filter((each) => this.#hostsOf.get(each)?.allows(host) ?? true);
    return SelfTestLog.encode({
      operation: running?.code,
      percentComplete: running && percentOf(running),
      entries: this.#entries.map((_, place) => seen[place] ?? UNUSED_ENTRY),
    });
  }
}

/** A timer may be late, and until it has fired the test is not complete. */
function percentOf({ controller, startedNs, durationNs }: Running): number {
  const elapsedNs = controller.target.settings.clock.nowNs() - startedNs;
  return Math.min(Math.floor((100 * elapsedNs) / durationNs), 99);
}
