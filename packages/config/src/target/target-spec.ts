import { DISCOVERY_NQN } from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import { checkKeys, checkWhole, parseSize } from "../checks.js";
import type { SecretReader } from "../secrets.js";
import { DEFAULT_PORT } from "../transports.js";
import { type CheckedFault, checkFault } from "./fault-rule.js";
import { checkSecretsInUse } from "./idle-secrets.js";
import { checkKnownHost, type KnownHost } from "./known-host.js";
import { type CheckedLimits, checkLimits } from "./limits.js";
import { checkListener, type ListenerSpec, refersTo } from "./listener-spec.js";
import type { TargetOptions } from "./options.js";
import { checkSubsystem, type SubsystemSpec } from "./subsystem-spec.js";

const DEFAULT_LISTENER = `tcp://127.0.0.1:${DEFAULT_PORT}`;

export const OPTION_NAMES: readonly (keyof TargetOptions)[] = [
  "listen",
  "nqn",
  "namespaces",
  "serial",
  "model",
  "allowedHosts",
  "cntlidMin",
  "cntlidMax",
  "subsystems",
  "hosts",
  "faults",
  "seed",
  "limits",
  "memoryCap",
  "pcap",
  "poll",
  "log",
];

export interface TargetSpec {
  readonly listeners: readonly ListenerSpec[];
  readonly subsystems: readonly SubsystemSpec[];
  readonly hosts: readonly KnownHost[];
  readonly faults: readonly CheckedFault[];
  readonly seed: number;
  readonly limits: CheckedLimits;
  readonly memoryCapBytes: number | undefined;
}

/** Finds what is wrong with the options before any image is made or any port is bound. */
export function checkTarget(options: TargetOptions, readSecret: SecretReader): TargetSpec {
  checkKeys("target option", options, OPTION_NAMES);
  const { listen = [DEFAULT_LISTENER], memoryCap, seed = 1 } = options;
  const listeners = [listen].flat().map(checkListener);
  if (listeners.length === 0) throw new UsageError("a target needs somewhere to listen");
  const subsystems = subsystemsOf(options);
  const faults = [options.faults ?? []].flat().map(checkFault);
  const references = [
    ...subsystems.flatMap((subsystem) => subsystem.listeners ?? []),
    ...faults.flatMap((fault) => fault.options.listener ?? []),
  ];
  const unknown = references.find((each) => !listeners.some((spec) => refersTo(each, spec)));
  if (unknown !== undefined) {
    throw new UsageError(`there is no listener ${unknown}; give a name or a URL from listen`);
  }
  const hosts = knownHostsOf(options, readSecret);
  checkSecretsInUse(
    hosts.map(({ nqn }) => nqn),
    subsystems.map(({ allowedHosts }) => allowedHosts),
  );
  return {
    listeners,
    subsystems,
    hosts,
    faults,
    seed: checkWhole("seed", seed, 0, Number.MAX_SAFE_INTEGER),
    limits: checkLimits(options.limits ?? {}),
    memoryCapBytes: memoryCap === undefined ? undefined : parseSize("the memory cap", memoryCap),
  };
}

function subsystemsOf(options: TargetOptions): SubsystemSpec[] {
  const { subsystems, nqn, namespaces, serial, model, allowedHosts, cntlidMin, cntlidMax } =
    options;
  const sole = { nqn, namespaces, serial, model, allowedHosts, cntlidMin, cntlidMax };
  if (subsystems && Object.values(sole).some((each) => each !== undefined)) {
    throw new UsageError("give either subsystems, or the nqn and namespaces of one");
  }
  const specs = (subsystems ?? [sole]).map((each) => checkSubsystem(each, [{}]));
  const taken = repeated([DISCOVERY_NQN, ...specs.map((spec) => spec.nqn)]);
  if (taken === undefined) return specs;
  throw new UsageError(`the NQN ${taken} is taken; give each subsystem its own`);
}

function knownHostsOf({ hosts = [] }: TargetOptions, readSecret: SecretReader): KnownHost[] {
  const known = hosts.map((host) => checkKnownHost(host, readSecret));
  const twice = repeated(hosts.map(({ nqn }) => nqn));
  if (twice !== undefined) throw new UsageError(`the host ${twice} is in hosts twice`);
  return known;
}

function repeated(names: readonly string[]): string | undefined {
  const seen = new Set<string>();
  return names.find((name) => seen.has(name) || !seen.add(name));
}
