import {
  checkAna,
  checkFault,
  checkListener,
  checkNqn,
  checkSubsystem,
  NAMESPACE_OPTION_TYPES,
  optionsOf,
  parseSize,
} from "@nvmeof/config";
import type { NvmeTarget } from "@nvmeof/controller";
import { finished, type Task, UsageError } from "@nvmeof/wire";
import type { Access } from "./access.js";
import type { Faults } from "./faults.js";
import type { Listeners } from "./listeners.js";
import type { Namespaces } from "./namespaces.js";
import type { Storage } from "./storage.js";
import type { Subsystems } from "./subsystems.js";
import type { Verbs } from "./verb-types.js";

export interface TargetParts {
  readonly target: NvmeTarget;
  readonly storage: Storage;
  readonly access: Access;
  readonly listeners: Listeners;
  readonly namespaces: Namespaces;
  readonly subsystems: Subsystems;
  readonly faults: Faults;
}

/** Runs `work` once all that was asked for earlier has ended. */
type InTurn = <Result>(work: () => Task<Result>) => Task<Result>;

const IN_SUBSYSTEM = { subsystem: "text" } as const;
const SECRETS = {
  dhchapSecret: "text",
  dhchapCtrlSecret: "text",
  dhchapHash: "text",
  dhchapGroup: "text",
  tlsKey: "text",
} as const;

function required<T>(value: T | undefined, wanted: string): T {
  if (value === undefined) throw new UsageError(`this needs ${wanted}`);
  return value;
}

const hostnqnOf = (nqn: string | undefined): string =>
  checkNqn("a host NQN", required(nqn, "the host's NQN"));

export function verbsOf(parts: TargetParts, inTurn: InTurn): Verbs {
  const { target, access, listeners, namespaces, subsystems, faults } = parts;
  const atOnce = <Result>(work: () => Result): Task<Result> => inTurn(() => finished(work()));
  return {
    status: () =>
      atOnce(() => ({
        listeners: listeners.all.map((each) => listeners.describe(each)),
        subsystems: target.subsystems.map((each) => subsystems.describe(each)),
        hosts: access.describeHosts(),
        faults: faults.list(),
      })),

    addNamespace: (given = {}) =>
      inTurn(function* () {
        const types = { ...NAMESPACE_OPTION_TYPES, ...IN_SUBSYSTEM };
        const { subsystem: nqn, ...options } = optionsOf("namespace", given, types);
        const subsystem = subsystems.find(nqn);
        return namespaces.describe(subsystem, yield* namespaces.add(subsystem, options));
      }),

    resizeNamespace: (given) =>
      inTurn(function* () {
        const change = optionsOf("resize", given, {
          nsid: "number",
          size: "text",
          ...IN_SUBSYSTEM,
        });
        const subsystem = subsystems.find(change.subsystem);
        const namespace = namespaces.find(subsystem, required(change.nsid, "nsid=N"));
        const bytes = parseSize("a namespace's size", required(change.size, "size=SIZE"));
        yield* namespaces.resize(subsystem, namespace, bytes);
        return namespaces.describe(subsystem, namespace);
      }),

    removeNamespace: (given) =>
      inTurn(function* () {
        const choice = optionsOf("removal", given, { nsid: "number", ...IN_SUBSYSTEM });
        const subsystem = subsystems.find(choice.subsystem);
        const namespace = namespaces.find(subsystem, required(choice.nsid, "nsid=N"));
        const last = namespaces.describe(subsystem, namespace);
        yield* namespaces.remove(subsystem, namespace);
        return last;
      }),

    addSubsystem: (given) =>
      inTurn(function* () {
        const spec = checkSubsystem(given, []);
        for (const reference of spec.listeners ?? []) listeners.find(reference);
        access.checkAllowList(spec.allowedHosts);
        return subsystems.describe(yield* subsystems.add(spec));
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
        const spec = checkListener(given);
        access.checkListener(spec);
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

    allowHost: (given) =>
      atOnce(() => {
        const types = { nqn: "text", ...SECRETS, ...IN_SUBSYSTEM } as const;
        const { subsystem: subnqn, nqn, ...secrets } = optionsOf("host", given, types, "nqn");
        const subsystem = subsystems.find(subnqn);
        access.allow(subsystem, { nqn: hostnqnOf(nqn), ...secrets });
        return access.describe(subsystem);
      }),

    denyHost: (given) =>
      atOnce(() => {
        const host = optionsOf("host", given, { nqn: "text", ...IN_SUBSYSTEM }, "nqn");
        const subsystem = subsystems.find(host.subsystem);
        access.deny(subsystem, hostnqnOf(host.nqn));
        return access.describe(subsystem);
      }),

    forgetHost: (given) =>
      atOnce(() => access.forget(hostnqnOf(optionsOf("host", given, { nqn: "text" }, "nqn").nqn))),

    setAna: (given) =>
      atOnce(() => {
        const types = { listener: "text", group: "number", state: "text" } as const;
        const change = optionsOf("change of ANA", given, types);
        const listener = listeners.find(required(change.listener, "listener=URL"));
        const wanted = required(change.state, "state=STATE");
        const { group, state } = checkAna(change.group ?? 1, wanted);
        target.setAnaState(listener.port, group, state);
        return listeners.describe(listener);
      }),

    addFault: (given) => atOnce(() => faults.add(checkFault(given))),
    listFaults: () => atOnce(() => faults.list()),
    clearFaults: (id) => atOnce(() => faults.clear(id)),
  };
}
