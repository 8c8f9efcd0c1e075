import {
  AsyncEvents,
  CriticalWarning,
  IoOpcode,
  isMediaError,
  type PortDescription,
} from "@nvmeof/nvme";
import { Random, type Timer } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import type { ServedNamespace } from "../namespace.js";
import type { NvmeTarget } from "../target.js";
import { Fault, type FaultRule, type Path } from "./fault.js";
import type { FaultKind } from "./kind.js";
import { losePower } from "./power-loss.js";

const HEALTH_EVENTS = [
  AsyncEvents.spare,
  AsyncEvents.temperature,
  AsyncEvents.reliability,
  AsyncEvents.readOnly,
];

/** A target's faults, and the states that they keep up. */
export class FaultSet {
  /** All that the data path looks at while there is no fault. */
  isArmed = false;
  readonly #target: NvmeTarget;
  readonly #all = new Map<number, Fault>();
  #live: readonly Fault[] = [];
  #lastId = 0;

  constructor(target: NvmeTarget) {
    this.#target = target;
  }

  /** All that have not been cleared, oldest first. */
  get all(): Fault[] {
    return [...this.#all.values()];
  }

  /** Those of them that are not over. */
  get live(): readonly Fault[] {
    return this.#live;
  }

  /** The same `seed` and the same order of adding give the same draws for `chance`. */
  add(rule: FaultRule, seed = 1): Fault {
    const id = ++this.#lastId;
    const fault = new Fault(id, rule, new Random(seed, id));
    this.#all.set(id, fault);
    this.#setLive([...this.#live, fault]);
    const { kind, lba, opcode, chance, skip } = rule;
    const isState = kind === "silence" || kind === "health" || kind === "power-loss";
    // A state's time runs from when it comes on.
    if (!isState && kind !== "delay") this.#endInTime(fault, () => this.#end(fault));

    if (kind === "read-only" && [lba, opcode, chance, skip].every((each) => each === undefined)) {
      this.turnOn(fault);
    } else if (fault.isImmediate && isState) {
      fault.hits++;
      this.turnOn(fault);
    } else if (fault.isImmediate) {
      for (const controller of this.#controllersUnder(fault)) {
        if (fault.fires()) this.strike(fault, controller);
      }
      if (kind === "reset") this.#end(fault);
    }
    return fault;
  }

  clear(faults: readonly Fault[]): void {
    // All end before any lets go, so that what one lets go is not caught by the next.
    for (const fault of faults) {
      this.#all.delete(fault.id);
      fault.isOver = true;
    }
    for (const fault of faults) this.#end(fault);
  }

  portRemoved(port: PortDescription): void {
    for (const fault of this.#live) if (fault.rule.port === port) this.#end(fault);
  }

  /** Resets or fails a controller. */
  strike({ rule }: Fault, controller: Controller): void {
    if (rule.kind === "reset") controller.destroy("a fault reset its connections", "abort");
    else controller.registers.setFatal();
  }

  /** Waits as long as a `delay` or a `stall` holds a command. `resume` must cancel the wait. */
  hold(fault: Fault, resume: () => void): Timer {
    const release = fault.whenReleased(resume);
    if (fault.rule.kind === "stall") return release;
    const { punctualClock, clock } = this.#target.settings;
    const waits = [release, (punctualClock ?? clock).after(fault.drawDelayNs(), resume)];
    return { cancel: () => waits.forEach((wait) => wait.cancel()) };
  }

  /** Starts the state of a silence, a health warning, read-only media or a loss of power. */
  turnOn(fault: Fault): void {
    const { kind, durationNs } = fault.rule;
    fault.isOn = true;
    this.#announce(fault);
    if (kind === "read-only") return;
    if (kind === "power-loss") losePower(this.#target, fault);
    const end = (): void => (fault.isImmediate ? this.#end(fault) : this.turnOff(fault));
    // With no duration the power is back at once, where the other states last until cleared.
    if (kind === "power-loss" && durationNs === undefined) end();
    else this.#endInTime(fault, end);
  }

  turnOff(fault: Fault): void {
    const wasOn = fault.isOn;
    fault.isOn = false;
    if (wasOn) this.#announce(fault);
    fault.release();
  }

  /** The silence that lies over a path, if one does. */
  silenceOn(path: Path): Fault | undefined {
    return this.isArmed ? this.#statesOn(path, "silence")[0] : undefined;
  }

  /** A subsystem has no power for any host, whichever host's command set the fault off. */
  isPowerOff({ subnqn }: Path): boolean {
    return this.#live.some(
      (fault) => fault.rule.kind === "power-loss" && fault.isOn && fault.coversSubsystem(subnqn),
    );
  }

  /** Whether a `refusal` fault turns this link away. Counts a hit if so. */
  refuses(path: Path): boolean {
    // This is asked when a link opens, and again at its Connect. A rule that names a host or a
    // subsystem is for the second time, and any other for the first.
    const isDue = ({ hostnqn, subnqn }: FaultRule): boolean =>
      (path.hostnqn === undefined) === (hostnqn === undefined && subnqn === undefined);
    return this.#ofKind(path, "refusal").some((fault) => isDue(fault.rule) && fault.fires());
  }

  /** Whether a controller that is being enabled is to fail instead. Counts a hit if so. */
  failsEnabling(controller: Controller): boolean {
    if (controller.subsystem.isDiscovery) return false;
    const faults = this.#ofKind(controller.path, "fatal");
    return faults.some((fault) => fault.isImmediate && fault.fires());
  }

  /** The bits of the health log's critical warning that faults have set. */
  warningsOf({ path }: Controller): number {
    const faults = [...this.#statesOn(path, "health"), ...this.#statesOn(path, "read-only")];
    return faults.reduce((bits, { rule }) => bits | warningOf(rule), 0);
  }

  protects({ path }: Controller, nsid: number): boolean {
    if (!this.isArmed) return false;
    return this.#statesOn(path, "read-only").some(({ rule }) => (rule.nsid ?? nsid) === nsid);
  }

  /** The rule of a fault that would fail a read of the namespace with a media error. It is no hit. */
  mediaErrorIn({ path }: Controller, { nsid, blockCount }: ServedNamespace): FaultRule | undefined {
    const failsReads = ({ status, opcode }: FaultRule): boolean =>
      isMediaError(status!) && (!opcode || (!opcode.isAdmin && opcode.code === IoOpcode.read));
    const isInside = (rule: FaultRule): boolean =>
      (rule.nsid ?? nsid) === nsid && (rule.lba?.first ?? 0) < blockCount;
    const faults = this.#ofKind(path, "status");
    return faults.find(({ mayFire, rule }) => mayFire && failsReads(rule) && isInside(rule))?.rule;
  }

  #ofKind(path: Path, kind: FaultKind): Fault[] {
    return this.#live.filter((fault) => fault.rule.kind === kind && fault.covers(path));
  }

  #statesOn(path: Path, kind: FaultKind): Fault[] {
    return this.#ofKind(path, kind).filter(({ isOn }) => isOn);
  }

  /** Only a reset touches discovery controllers. */
  #controllersUnder(fault: Fault): Controller[] {
    return this.#target.controllers.filter(
      ({ path, subsystem }) =>
        fault.covers(path) && (!subsystem.isDiscovery || fault.rule.kind === "reset"),
    );
  }

  /** Raises the events that tell hosts of a state's start or end. */
  #announce(fault: Fault): void {
    const { rule, isOn } = fault;
    const event = HEALTH_EVENTS.find(({ enableBit }) => enableBit === warningOf(rule));
    for (const controller of this.#controllersUnder(fault)) {
      if (event && isOn) controller.events.raise(event);
      if (rule.kind !== "read-only") continue;
      const nsids = controller.namespaces.all.map(({ nsid }) => nsid);
      controller.namespacesChanged(nsids.filter((nsid) => (rule.nsid ?? nsid) === nsid));
    }
  }

  #endInTime(fault: Fault, end: () => void): void {
    const { durationNs } = fault.rule;
    if (durationNs !== undefined) fault.timer = this.#target.settings.clock.after(durationNs, end);
  }

  #end(fault: Fault): void {
    fault.isOver = true;
    fault.timer?.cancel();
    this.#setLive(this.#live.filter((each) => each !== fault));
    this.turnOff(fault);
  }

  #setLive(faults: readonly Fault[]): void {
    this.#live = faults;
    this.isArmed = faults.length > 0;
  }
}

/** The warning for read-only media speaks of all the media, not of one namespace. */
function warningOf({ kind, nsid, warning = 0 }: FaultRule): number {
  return kind === "read-only" && nsid === undefined ? CriticalWarning.readOnly : warning;
}
