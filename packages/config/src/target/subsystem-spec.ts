import { MAX_CONTROLLER_ID } from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import { checkNqn, checkWhole } from "../checks.js";
import { type NamespaceSpec, namespaceSpecsOf } from "./namespace-spec.js";
import type { SubsystemOptions } from "./options.js";
import { checkSingle, optionsOf, type OptionTypes } from "./verb-text.js";

const DEFAULT_NQN = "nqn.2026-12.local.nvmeof:default";

const OPTION_TYPES: OptionTypes<SubsystemOptions> = {
  nqn: "text",
  serial: "text",
  model: "text",
  cntlidMin: "number",
  cntlidMax: "number",
  namespaces: "options-only",
  allowedHosts: "options-only",
  listeners: "options-only",
};

export interface SubsystemSpec extends Omit<SubsystemOptions, "nqn" | "namespaces"> {
  readonly nqn: string;
  readonly namespaces: readonly NamespaceSpec[];
}

export function checkSubsystem(
  given: SubsystemOptions | string,
  defaultNamespaces: NonNullable<SubsystemOptions["namespaces"]>,
): SubsystemSpec {
  const options = optionsOf("subsystem", given, OPTION_TYPES, "nqn");
  const { nqn = DEFAULT_NQN, namespaces = defaultNamespaces, allowedHosts, listeners } = options;
  const { cntlidMin = 1, cntlidMax = MAX_CONTROLLER_ID } = options;
  return {
    cntlidMin: checkWhole("cntlidMin", cntlidMin, 1, MAX_CONTROLLER_ID),
    cntlidMax: checkWhole("cntlidMax", cntlidMax, cntlidMin, MAX_CONTROLLER_ID),
    nqn: checkNqn("a subsystem NQN", nqn),
    serial: checkAscii("a serial", options.serial, 20),
    model: checkAscii("a model", options.model, 40),
    namespaces: namespaceSpecsOf([namespaces].flat()),
    allowedHosts: listOf(allowedHosts)?.map((each) => checkNqn("a host NQN", each)),
    listeners: listOf(listeners)?.map((each) => checkSingle("a listener", each)),
  };
}

/** One name may stand for a list of one. */
function listOf(names: readonly string[] | undefined): string[] | undefined {
  return (names ?? undefined) === undefined ? undefined : [names!].flat();
}

function checkAscii(name: string, text: string | undefined, most: number): string | undefined {
  if (text === undefined) return undefined;
  if (typeof text === "string" && /^[ -~]+$/.test(text) && text.length <= most) return text;
  throw new UsageError(`${name} must be 1 to ${most} ASCII characters, not "${text}"`);
}
