import { DISCOVERY_NQN } from "@nvmeof/nvme";
import type { SocketAddress } from "@nvmeof/wire";
import type { z } from "zod";
import {
  type Given,
  keyed,
  type Kind,
  lenient,
  listOf,
  looseFlag,
  orNull,
  size,
  text,
  whole,
} from "../schema/kinds.js";
import { at, type KeyPath, Mistake, parse } from "../schema/mistake.js";
import { textOr } from "../schema/text-form.js";
import type { SecretReader } from "../secrets.js";
import { type SharedOptions, sharedSchema } from "../shared-options.js";
import { DEFAULT_PORT } from "../transports.js";
import {
  emulationOf,
  type EmulationOptions,
  emulationSchema,
  type EmulationSpec,
} from "./emulation-spec.js";
import { type CheckedFault, fault } from "./fault-rule.js";
import { checkSecretsInUse } from "./idle-secrets.js";
import {
  type HostSettings,
  type KnownHost,
  type KnownHostOptions,
  knownHostOf,
  knownHostSchema,
} from "./known-host.js";
import { type CheckedLimits, limits } from "./limits.js";
import { listener, type ListenerSpec, refersTo } from "./listener-spec.js";
import { metricsAddress } from "./metrics-address.js";
import { namespaces } from "./namespace-spec.js";
import { referrals, type ReferralSpec } from "./referral-spec.js";
import {
  subsystemOf,
  type SubsystemOptions,
  subsystemSchema,
  type SubsystemSpec,
} from "./subsystem-spec.js";

/** A target with one subsystem may have that subsystem's options among its own. */
const soleSubsystem = subsystemSchema.omit({ listeners: true });
export const OF_ONE_SUBSYSTEM = soleSubsystem.keyof().options;

/** The types offer no text for a subsystem, but a script may give what `ctl subsystem add` takes. */
const subsystem = textOr("subsystem", subsystemSchema, "nqn") as Kind<
  z.output<typeof subsystemSchema>,
  SubsystemOptions
>;

export const targetSchema = keyed("target option", {
  /** Each as options, or as a URL. `tcp://127.0.0.1:4420` unless given. Port 0 takes a free port. */
  listen: listOf(listener).prefault([`tcp://127.0.0.1:${DEFAULT_PORT}`]),
  ...soleSubsystem.shape,
  /** For several subsystems, in place of `nqn`, `namespaces` and the other options of one. */
  subsystems: orNull(listOf(subsystem)),
  /** The hosts that have secrets. A subsystem with no `allowedHosts` admits only these. */
  hosts: listOf<HostSettings, KnownHostOptions>(knownHostSchema).optional(),
  /** Other discovery services that the discovery log sends hosts to. Each as options, or as a URL. */
  referrals: orNull(referrals),
  /** Armed from the start. Each as options, or as the text that `ctl fault add` takes. */
  faults: orNull(listOf(fault)),
  ...emulationSchema.shape,
  /** Seeds each fault's draws (its `chance`, a range of delays, what `power-loss` loses) and emulated hardware. */
  seed: whole(0).default(1),
  /** What the target allows its hosts. */
  limits: lenient((given) => given ?? {}, limits).prefault({}),
  /** What all memory namespaces together may hold. Half of the machine's memory unless given. */
  memoryCap: size.optional(),
  /** A Unix socket to make for `nvmeof ctl`. */
  control: text.optional(),
  /** Serves Prometheus's text at /metrics of this `HOST:PORT`. Port 0 takes a free port. */
  metrics: metricsAddress.optional(),
  /** Whether I/O is counted for `status`. Unless given, it is wherever someone can ask for that. */
  statistics: looseFlag.optional(),
  ...sharedSchema.shape,
});

export interface TargetOptions
  extends
    Omit<SubsystemOptions, "listeners">,
    SharedOptions,
    EmulationOptions,
    Given<typeof targetSchema> {}
type Parsed = z.output<typeof targetSchema>;

/** Checked options, as plain data that can go to another thread. */
export interface TargetSpec {
  readonly listeners: readonly ListenerSpec[];
  readonly subsystems: readonly SubsystemSpec[];
  readonly hosts: readonly KnownHost[];
  readonly referrals: readonly ReferralSpec[];
  readonly faults: readonly CheckedFault[];
  readonly emulation: EmulationSpec | undefined;
  readonly seed: number;
  readonly limits: CheckedLimits;
  readonly memoryCapBytes: number | undefined;
  readonly metrics: SocketAddress | undefined;
  readonly statistics: boolean;
}

/** Finds what is wrong with the options before any image is made or any port is bound. */
export function checkTarget(given: TargetOptions, readSecret: SecretReader): TargetSpec {
  const options = parse(targetSchema, given);
  const { listen: listeners, faults = [], seed, limits, memoryCap: memoryCapBytes } = options;
  // Through a control socket, it can be given listeners later.
  if (listeners.length === 0 && options.control === undefined) {
    throw new Mistake("a target needs somewhere to listen", ["listen"]);
  }
  const subsystems = subsystemsOf(options);
  checkListenerNames(options);
  checkAnaSubsystems(listeners, subsystems);
  const hosts = knownHostsOf(options, readSecret);
  const keyholders = hosts.map(({ nqn }) => nqn);
  at(["hosts"], () => checkSecretsInUse(keyholders, subsystems), ["allowedHosts", "subsystems"]);
  const { metrics, statistics = metrics !== undefined } = options;
  if (metrics && !statistics) {
    throw new Mistake(
      "there can be no metrics with the statistics off",
      ["statistics"],
      ["metrics"],
    );
  }
  return {
    listeners,
    subsystems,
    hosts,
    referrals: options.referrals ?? [],
    faults,
    emulation: emulationOf(options),
    seed,
    limits,
    memoryCapBytes,
    metrics,
    statistics,
  };
}

function subsystemsOf(options: Parsed): SubsystemSpec[] {
  const { subsystems } = options;
  const stray = subsystems && OF_ONE_SUBSYSTEM.find((name) => options[name] !== undefined);
  if (stray) throw new Mistake("give either subsystems, or the nqn and namespaces of one", [stray]);
  const usual = namespaces.parse([{}]);
  const taken = new Set([DISCOVERY_NQN]);
  return (subsystems ?? [options]).map((each, index) =>
    at(subsystems ? ["subsystems", index] : [], () => {
      const spec = subsystemOf(each, usual);
      if (taken.has(spec.nqn)) {
        throw new Mistake(`the NQN ${spec.nqn} is taken; give each subsystem its own`, ["nqn"]);
      }
      taken.add(spec.nqn);
      return spec;
    }),
  );
}

/** Each listener that a subsystem or a fault names must be one of the target's. */
function checkListenerNames({ listen, subsystems = [], faults = [] }: Parsed): void {
  const check = (name: string | undefined, path: KeyPath): void => {
    if (name === undefined || at(path, () => listen.some((spec) => refersTo(name, spec)))) return;
    throw new Mistake(`there is no listener ${name}; give a name or a URL from listen`, path);
  };
  subsystems.forEach(({ listeners = [] }, index) =>
    listeners.forEach((name, place) => check(name, ["subsystems", index, "listeners", place])),
  );
  faults.forEach(({ options }, index) => check(options.listener, ["faults", index, "listener"]));
}

function checkAnaSubsystems(
  listeners: readonly ListenerSpec[],
  subsystems: readonly SubsystemSpec[],
): void {
  const nqns = new Set(subsystems.map(({ nqn }) => nqn));
  listeners.forEach(({ ana }, index) => {
    const stray = ana.find(({ subnqn }) => subnqn !== undefined && !nqns.has(subnqn))?.subnqn;
    if (stray === undefined) return;
    throw new Mistake(`there is no subsystem ${stray}`, ["listen", index, "subsystemAna", stray]);
  });
}

function knownHostsOf({ hosts = [] }: Parsed, readSecret: SecretReader): KnownHost[] {
  const seen = new Set<string>();
  return hosts.map((host, index) =>
    at(["hosts", index], () => {
      if (seen.has(host.nqn)) throw new Mistake(`the host ${host.nqn} is in hosts twice`);
      seen.add(host.nqn);
      return knownHostOf(host, readSecret);
    }),
  );
}
