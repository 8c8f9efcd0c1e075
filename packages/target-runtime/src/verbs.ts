import { checkArgument } from "@nvmeof/config";
import type { NvmeTarget, ServedNamespace, Subsystem } from "@nvmeof/controller";
import { finished, type Task, UsageError } from "@nvmeof/wire";
import type { Access } from "./access.js";
import type { Emulator } from "./emulation/emulator.js";
import type { EmulationStatus } from "./emulation/status.js";
import type { Faults } from "./faults.js";
import type { Keyring } from "./keyring.js";
import type { Listeners } from "./listeners.js";
import type { Monitor } from "./monitoring/monitor.js";
import type { Namespaces } from "./namespaces.js";
import type { Referrals } from "./referrals.js";
import { type Saver, saveTarget } from "./saved-state.js";
import type { AttachmentStatus, NamespaceStatus } from "./status.js";
import type { Storage } from "./storage.js";
import type { Subsystems } from "./subsystems.js";
import type { Verbs } from "./verb-types.js";

export interface TargetParts {
  readonly target: NvmeTarget;
  readonly storage: Storage;
  readonly keyring: Keyring;
  readonly access: Access;
  readonly listeners: Listeners;
  readonly namespaces: Namespaces;
  readonly subsystems: Subsystems;
  readonly referrals: Referrals;
  readonly faults: Faults;
  readonly monitor: Monitor;
  readonly emulator: Emulator | undefined;
  readonly save: Saver | undefined;
}

/** Runs `work` once all that was asked for earlier has ended. */
type InTurn = <Result>(work: () => Task<Result>) => Task<Result>;

function required<T>(value: T | undefined, wanted: string): T {
  if (value === undefined) throw new UsageError(`this needs ${wanted}`);
  return value;
}

export function verbsOf(parts: TargetParts, inTurn: InTurn): Verbs {
  const { target, access, listeners, namespaces, subsystems, referrals, faults, emulator } = parts;
  const atOnce = <Result>(work: () => Result): Task<Result> => inTurn(() => finished(work()));
  const setFailed = (name: string, isFailed: boolean): Task<EmulationStatus> =>
    atOnce(() => {
      if (!emulator) throw new UsageError("this target has no model; start it with `emulate`");
      emulator.setFailed(required(name, "the name of a part of the model"), isFailed);
      return emulator.describe();
    });
  const chosen = (choice: { subsystem?: string; nsid: number }): [Subsystem, ServedNamespace] => {
    const subsystem = subsystems.find(choice.subsystem);
    return [subsystem, namespaces.find(subsystem, choice.nsid)];
  };

  const changeHosts = (how: "allow" | "deny", given: unknown): Task<NamespaceStatus> =>
    inTurn(function* () {
      const change = checkArgument(`${how}Namespace`, given);
      const [subsystem, namespace] = chosen(change);
      yield* namespaces.changeHosts(subsystem, namespace, () => namespace.hosts[how](change.nqn));
      return namespaces.describe(subsystem, namespace);
    });
  const setAttached = (change: "attach" | "detach", given: unknown): Task<AttachmentStatus> =>
    atOnce(() => {
      const { listener, subsystem } = checkArgument("attachListener", given);
      return subsystems[change](subsystems.find(subsystem), listeners.find(listener));
    });
  return {
    status: () =>
      atOnce(() => ({
        listeners: listeners.all.map((each) => listeners.describe(each)),
        subsystems: target.subsystems.map((each) => subsystems.describe(each)),
        hosts: access.describeHosts(),
        referrals: referrals.list(),
        faults: faults.list(),
        ...(parts.monitor.statistics && { statistics: parts.monitor.statistics.describe() }),
        ...(emulator && { emulation: emulator.describe() }),
      })),

    save: (file) =>
      inTurn(() => {
        if (!parts.save) throw new UsageError("this target has no files, so it cannot be saved");
        return saveTarget(parts, parts.save, checkArgument("save", file));
      }),

    getSubsystem: (nqn) => atOnce(() => subsystems.describe(subsystems.find(nqn))),
    getNamespace: (given) =>
      atOnce(() => namespaces.describe(...chosen(checkArgument("chooseNamespace", given)))),
    getController: (given) =>
      atOnce(() => {
        const { subsystem, cntlid } = checkArgument("getController", given);
        return subsystems.describeController(subsystems.find(subsystem), cntlid);
      }),
    getListener: (reference) =>
      atOnce(() => listeners.describe(listeners.find(required(reference, "the listener's URL")))),
    getHost: (given) =>
      atOnce(() => subsystems.describeHost(checkArgument("forgetHost", given).nqn)),
    getReferral: (given) => atOnce(() => referrals.find(checkArgument("addReferral", given))),
    getFault: (id) => atOnce(() => faults.describe(faults.find(required(id, "the fault's id")))),

    addNamespace: (given = {}) =>
      inTurn(function* () {
        const { subsystem: nqn, ...namespace } = checkArgument("addNamespace", given);
        const subsystem = subsystems.find(nqn);
        return namespaces.describe(subsystem, yield* namespaces.add(subsystem, namespace));
      }),

    resizeNamespace: (given) =>
      inTurn(function* () {
        const change = checkArgument("resizeNamespace", given);
        const [subsystem, namespace] = chosen(change);
        yield* namespaces.resize(subsystem, namespace, change.size);
        return namespaces.describe(subsystem, namespace);
      }),

    removeNamespace: (given) =>
      inTurn(function* () {
        const [subsystem, namespace] = chosen(checkArgument("chooseNamespace", given));
        const last = namespaces.describe(subsystem, namespace);
        yield* namespaces.remove(subsystem, namespace);
        return last;
      }),

    allowNamespace: (given) => changeHosts("allow", given),
    denyNamespace: (given) => changeHosts("deny", given),

    addSubsystem: (given) =>
      inTurn(function* () {
        const spec = checkArgument("addSubsystem", given);
        for (const reference of spec.listeners ?? []) listeners.find(reference);
        access.checkAllowList(spec.allowedHosts);
        return subsystems.describe(yield* subsystems.add(spec));
      }),

    setSubsystem: (given) =>
      atOnce(() => {
        const { nqn, maxIoQueues } = checkArgument("setSubsystem", given);
        const subsystem = subsystems.find(nqn);
        target.setQueueLimit(subsystem, maxIoQueues);
        return subsystems.describe(subsystem);
      }),

    removeSubsystem: (nqn) =>
      inTurn(function* () {
        const subsystem = subsystems.find(required(nqn, "the subsystem's NQN"));
        const last = subsystems.describe(subsystem);
        yield* subsystems.remove(subsystem);
        return last;
      }),

    addListener: (given) =>
      inTurn(function* () {
        const spec = checkArgument("addListener", given);
        access.checkListener(spec);
        for (const { subnqn } of spec.ana) if (subnqn !== undefined) subsystems.find(subnqn);
        const listener = yield* listeners.add(spec);
        subsystems.listenerAdded();
        return listeners.describe(listener);
      }),

    removeListener: (reference) =>
      inTurn(function* () {
        const listener = listeners.find(required(reference, "the listener's URL"));
        yield* listeners.remove(listener);
        return listeners.describe(listener);
      }),

    attachListener: (given) => setAttached("attach", given),
    detachListener: (given) => setAttached("detach", given),

    allowHost: (given) =>
      atOnce(() => {
        const { subsystem: subnqn, ...host } = checkArgument("allowHost", given);
        const subsystem = subsystems.find(subnqn);
        access.allow(subsystem, host);
        return access.describe(subsystem);
      }),

    denyHost: (given) =>
      atOnce(() => {
        const host = checkArgument("denyHost", given);
        const subsystem = subsystems.find(host.subsystem);
        access.deny(subsystem, host.nqn);
        return access.describe(subsystem);
      }),

    forgetHost: (given) => atOnce(() => access.forget(checkArgument("forgetHost", given).nqn)),

    setAna: (given) =>
      atOnce(() => {
        const { listener: name, group = 1, state, subsystem: nqn } = checkArgument("setAna", given);
        const listener = listeners.find(name);
        const only = nqn === undefined ? undefined : subsystems.find(nqn);
        target.setAnaState(listener.port, group, state, only);
        return listeners.describe(listener);
      }),

    addReferral: (given) => atOnce(() => referrals.add(checkArgument("addReferral", given))),
    removeReferral: (given) => atOnce(() => referrals.remove(checkArgument("addReferral", given))),

    addFault: (given) =>
      inTurn(function* () {
        const fault = faults.add(checkArgument("addFault", given));
        if (fault.recoveries > 0) yield* namespaces.settleCaches(target.subsystems);
        return faults.describe(fault);
      }),

    listFaults: () => atOnce(() => faults.list()),
    clearFaults: (id) => atOnce(() => faults.clear(id)),

    failInModel: (name) => setFailed(name, true),
    restoreInModel: (name) => setFailed(name, false),
  };
}
