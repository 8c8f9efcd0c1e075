import { MAX_ANA_GROUP } from "@nvmeof/controller";
import { AnaState } from "@nvmeof/nvme";
import { UsageError } from "@nvmeof/wire";
import { checkWhole } from "../checks.js";
import { type Endpoint, parseEndpoint } from "../endpoint.js";
import { addressingOf, DEFAULT_PORT } from "../transports.js";
import type { ListenerOptions } from "./options.js";
import { named, optionsOf, type OptionTypes } from "./verb-text.js";

const OPTION_TYPES: OptionTypes<ListenerOptions> = {
  url: "text",
  name: "text",
  tls: "flag-or-text",
  ana: "options-only",
};

export interface ListenerSpec {
  /** As it was asked for, so perhaps with port 0. */
  readonly endpoint: Endpoint;
  readonly name: string | undefined;
  readonly tls: boolean | "optional";
  readonly ana: readonly AnaSetting[];
}

export interface AnaSetting {
  readonly group: number;
  readonly state: number;
}

export function checkListener(given: ListenerOptions | string): ListenerSpec {
  const { url, name, tls = false, ana = {} } = optionsOf("listener", given, OPTION_TYPES, "url");
  if (typeof url !== "string") throw new UsageError("a listener needs a url");
  const endpoint = parseEndpoint(url);
  if (endpoint.subnqn !== undefined) {
    throw new UsageError(`a listener serves every subsystem; give "${endpoint.subnqn}" with --nqn`);
  }
  if (name !== undefined && !/^[\w.-]+$/.test(name)) {
    throw new UsageError(`a listener's name is letters, digits, dots and dashes, not "${name}"`);
  }
  if (![true, false, "optional"].includes(tls)) {
    throw new UsageError("a listener's tls must be true, false or optional");
  }
  if (tls && !addressingOf(endpoint.scheme).hasTls) {
    throw new UsageError(`${endpoint.scheme}:// has no TLS; use tcp://`);
  }
  const settings = Object.entries(ana).map(([group, state]) => checkAna(Number(group), state));
  return { endpoint, name, tls, ana: settings };
}

export function checkAna(group: number, state: string): AnaSetting {
  return {
    group: checkWhole("an ANA group", group, 1, MAX_ANA_GROUP),
    state: named("ANA state", AnaState, state),
  };
}

/** Whether `reference`, a name or a URL, means this listener. It need not repeat `?udp=`. */
export function refersTo(reference: string, spec: ListenerSpec, bound = spec.endpoint): boolean {
  if (!/:\/\//.test(reference)) return reference === spec.name;
  const { scheme, host, port = DEFAULT_PORT, udp } = parseEndpoint(reference);
  return [spec.endpoint, bound].some(
    (each) =>
      each.scheme === scheme &&
      each.host === host &&
      (each.port ?? DEFAULT_PORT) === port &&
      (udp === undefined || each.udp === udp),
  );
}
