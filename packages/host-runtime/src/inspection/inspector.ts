import { Association, identifyNamespace, isEmulator } from "@nvmeof/initiator";
import { AdminOpcode, ALL_NAMESPACES, FABRICS_OPCODE, type IdentifyController } from "@nvmeof/nvme";
import { type CleanUp, firstFew, NvmeofError, type Task, UsageError } from "@nvmeof/wire";
import { dialLink, type HostLink } from "../open-paths.js";
import type { HostPlatform } from "../platform.js";
import {
  executeRaw,
  isHarmless,
  type RawCommand,
  type RawResult,
  type RawSender,
} from "../raw-command.js";
import { describeNamespace, writeRefusal } from "../write-guard.js";
import { activeNsids } from "./identify-pages.js";
import { commandTitle } from "./titles.js";

const IO_QID = 1;
const IO_QUEUE_ENTRIES = 32;
const NSIDS_SHOWN = 8;

export interface InspectorSettings {
  readonly allowWrites: boolean;
  /** Seconds to wait for each command, in place of `ioTimeout`. */
  readonly timeout?: number;
}

/**
 * One controller, held for a few commands. It asks nothing that it was not told to, and never
 * reconnects, so it can look at a target that a host could not use, or at a discovery controller.
 */
export class Inspector implements RawSender {
  readonly #association: Association;
  readonly #settings: InspectorSettings;
  #isEnabled = false;

  /** `cleanUp` closes it. */
  constructor(
    platform: HostPlatform,
    link: HostLink,
    settings: InspectorSettings,
    cleanUp: CleanUp,
  ) {
    const [transports, hostSettings] = dialLink(platform, link, cleanUp);
    this.#association = new Association(transports[0]!, hostSettings);
    this.#settings = settings;
    cleanUp.add(() => this.#close());
  }

  get identity(): IdentifyController {
    return this.#association.controller;
  }

  get maxTransferBytes(): number {
    return this.#association.maxTransferBytes;
  }

  get hasCommandSets(): boolean {
    return this.#association.hasCommandSets;
  }

  *connect(): Task<void> {
    yield* this.#association.enable();
    this.#isEnabled = true;
  }

  *admin(command: RawCommand): Task<RawResult> {
    return yield* this.#send(0, command);
  }

  *io(command: RawCommand): Task<RawResult> {
    return yield* this.#send(IO_QID, command);
  }

  /** Does all that must come before a command, so that the command alone can be timed. */
  *prepare(isAdmin: boolean, command: RawCommand): Task<() => Task<RawResult>> {
    const [association, qid] = [this.#association, isAdmin ? 0 : IO_QID];
    const { maxTransferBytes } = this;
    if (command.data && command.data.length > maxTransferBytes) {
      throw new UsageError(
        `one command moves at most ${maxTransferBytes} bytes on ${association.name}, not ${command.data.length}`,
      );
    }
    yield* this.#checkMayChange(qid, command);
    if (!association.queues[qid]) {
      yield* association.requestIoQueues(1);
      yield* association.openIoQueues([IO_QUEUE_ENTRIES]);
    }
    const timed = { timeout: this.#settings.timeout, ...command };
    return function* () {
      const pair = association.queues[qid]!;
      return (yield* executeRaw(qid, [timed], ([submission]) => pair.submit(submission!)))[0]!;
    };
  }

  /** The namespace that a command is for when the user has named none. */
  *onlyNsid(): Task<number> {
    const [nsids, { subnqn }] = [yield* activeNsids(this), this.identity];
    if (nsids.length === 1) return nsids[0]!;
    if (nsids.length === 0) throw new UsageError(`${subnqn} has no namespace for this host`);
    const shown = firstFew(nsids, NSIDS_SHOWN);
    throw new UsageError(`${subnqn} has ${nsids.length} namespaces (${shown}); choose one with -n`);
  }

  *#send(qid: number, command: RawCommand): Task<RawResult> {
    const send = yield* this.prepare(qid === 0, command);
    return yield* send();
  }

  /** Without `allowWrites`, a command may change only namespaces that are scratch. */
  *#checkMayChange(qid: number, command: RawCommand): Task<void> {
    const reach = reachOf(qid, command);
    if (reach === "nothing" || this.#settings.allowWrites) return;
    const { subnqn } = this.identity;
    const title =
      commandTitle(qid === 0, command.opcode) ?? `opcode 0x${command.opcode.toString(16)}`;
    const refusal = (what: string, isNot?: string): Error =>
      writeRefusal(`${title} may change ${what}`, "add `allowWrites`", isNot);
    if (!isEmulator(this.identity)) throw refusal(subnqn);
    if (reach === "subsystem") throw refusal(`all of ${subnqn}`, "known to be scratch");
    for (const nsid of reach === "namespace" ? [command.nsid!] : yield* activeNsids(this)) {
      const namespace = yield* identifyNamespace(this.#association, nsid);
      // An NSID that is not active has no data to lose, and the controller will say so.
      if (namespace.isScratch || namespace.sizeBytes === 0) continue;
      throw refusal(describeNamespace(subnqn, namespace), "scratch");
    }
  }

  *#close(): Task<void> {
    const reason = new NvmeofError("closed", "the inspection has ended");
    if (this.#isEnabled) yield* this.#association.shutDown(reason);
    else this.#association.end(reason);
  }
}

/** What a command may change on this emulator. A subsystem has namespaces that a host cannot see. */
function reachOf(
  qid: number,
  { opcode, nsid = 0 }: RawCommand,
): "nothing" | "namespace" | "visible" | "subsystem" {
  const isAdmin = qid === 0;
  // A self-test loses no data, but it leaves a record, and may slow other hosts.
  const isSelfTest = isAdmin && opcode === AdminOpcode.deviceSelfTest;
  if (isSelfTest || (isAdmin && opcode === AdminOpcode.setFeatures)) return "visible";
  if (isHarmless(qid, opcode)) return "nothing";
  if (opcode === FABRICS_OPCODE || (isAdmin && opcode !== AdminOpcode.formatNvm))
    return "subsystem";
  return nsid === 0 || nsid === ALL_NAMESPACES ? "visible" : "namespace";
}
