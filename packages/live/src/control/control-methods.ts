import { checkKeys, checkSingle } from "@nvmeof/config";
import type { Verbs } from "@nvmeof/target-runtime";
import { type Task, UsageError } from "@nvmeof/wire";
import { promised } from "../promises.js";
import type { ClientTraces } from "./client-traces.js";
import type { ControlMethod } from "./control-server.js";

type Verb = keyof Verbs | "trace";

/** The control socket's methods, and the verbs of the library that they call. */
const CONTROL_METHODS = {
  status: "status",
  save: "save",
  "namespace.get": "getNamespace",
  "namespace.add": "addNamespace",
  "namespace.resize": "resizeNamespace",
  "namespace.remove": "removeNamespace",
  "namespace.allow": "allowNamespace",
  "namespace.deny": "denyNamespace",
  "subsystem.get": "getSubsystem",
  "subsystem.add": "addSubsystem",
  "subsystem.set": "setSubsystem",
  "subsystem.remove": "removeSubsystem",
  "controller.get": "getController",
  "listener.get": "getListener",
  "listener.add": "addListener",
  "listener.remove": "removeListener",
  "listener.attach": "attachListener",
  "listener.detach": "detachListener",
  "host.get": "getHost",
  "host.allow": "allowHost",
  "host.deny": "denyHost",
  "host.forget": "forgetHost",
  "ana.set": "setAna",
  "referral.get": "getReferral",
  "referral.add": "addReferral",
  "referral.remove": "removeReferral",
  "fault.get": "getFault",
  "fault.add": "addFault",
  "fault.list": "listFaults",
  "fault.clear": "clearFaults",
  "model.fail": "failInModel",
  "model.restore": "restoreInModel",
} as const satisfies Record<string, keyof Verbs>;

export type MethodName = keyof typeof CONTROL_METHODS;
export type ResultOf<Name extends MethodName> =
  ReturnType<Verbs[(typeof CONTROL_METHODS)[Name]]> extends Task<infer Result> ? Result : never;

/** For the verbs that take one plain value, its name among named parameters. */
const SOLE_KEYS: Partial<Record<Verb, string>> = {
  save: "file",
  getSubsystem: "nqn",
  removeSubsystem: "nqn",
  getListener: "listener",
  removeListener: "listener",
  getFault: "id",
  clearFaults: "id",
  failInModel: "name",
  restoreInModel: "name",
};
const NEEDING_NOTHING: readonly Verb[] = [
  "status",
  "getSubsystem",
  "listFaults",
  "clearFaults",
  "addNamespace",
  "trace",
];

export function controlMethodsOf(verbs: Verbs, traces: ClientTraces): Map<string, ControlMethod> {
  const methods = new Map<string, ControlMethod>(
    Object.entries(CONTROL_METHODS).map(([name, verb]) => [
      name,
      async (params) => promised<unknown>(verbs[verb](argumentOf(name, verb, params) as never)),
    ]),
  );
  return methods
    .set("trace", (params, client) => traces.start(client, argumentOf("trace", "trace", params)))
    .set("trace.record", (params, client) =>
      traces.record(client, argumentOf("trace.record", "trace", params) ?? {}),
    )
    .set("trace.stop", (_, client) => traces.stop(client));
}

/** Parameters are the verb's options, or a list that holds the one argument that it takes. */
function argumentOf(name: string, verb: Verb, params: unknown = []): unknown {
  if (!(params instanceof Object) || (Array.isArray(params) && params.length > 1)) {
    throw new UsageError(`the params of ${name} are an object, or a list of one value`);
  }
  const soleKey = SOLE_KEYS[verb];
  let argument: unknown = params;
  if (Array.isArray(params)) {
    argument = params[0];
  } else if (soleKey !== undefined) {
    checkKeys("parameter", params, [soleKey]);
    argument = (params as Record<string, unknown>)[soleKey];
  }
  if (soleKey !== undefined) checkSingle(`the ${soleKey} of ${name}`, argument);
  argument ??= undefined;
  if (argument !== undefined || NEEDING_NOTHING.includes(verb)) return argument;
  throw new UsageError(`${name} needs params`);
}
