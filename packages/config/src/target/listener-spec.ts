import { MAX_ANA_GROUP } from "@nvmeof/controller";
import { AnaState } from "@nvmeof/nvme";
import { wordsFor } from "@nvmeof/wire";
import { z } from "zod";
import { checkWhole } from "../checks.js";
import { type Endpoint, parseEndpoint } from "../endpoint.js";
import {
  type Given,
  keyed,
  type Kind,
  oneOf,
  orNull,
  quantity,
  text,
  whole,
} from "../schema/kinds.js";
import { at, checking, Mistake } from "../schema/mistake.js";
import { textOr } from "../schema/text-form.js";
import { addressingOf, DEFAULT_PORT } from "../transports.js";
import { type Advertised, advertisedOf } from "./advertised.js";

/** The states of Asymmetric Namespace Access (ANA), which say how well a path reaches a group. */
const ANA_STATES = {
  optimized: AnaState.optimized,
  "non-optimized": AnaState.nonOptimized,
  inaccessible: AnaState.inaccessible,
  "persistent-loss": AnaState.persistentLoss,
  change: AnaState.change,
};

export type AnaStateName = keyof typeof ANA_STATES;

export const ANA_STATE_NAMES = Object.keys(ANA_STATES) as readonly AnaStateName[];

export const anaState: Kind<number, AnaStateName> = oneOf("ANA state", ANA_STATE_NAMES).transform(
  (name) => ANA_STATES[name],
);

const anaSettings: Kind<AnaSetting[], Readonly<Record<number, AnaStateName>>> = z
  .record(z.string().regex(/^\d+$/), anaState, "must give a state for each group's number")
  .transform(
    checking((states) =>
      Object.entries(states).map(([group, state]) => ({
        group: at([group], () => checkWhole("an ANA group", Number(group), 1, MAX_ANA_GROUP)),
        state,
      })),
    ),
  );

const TLS = "must be true, false or optional";

export const tlsChoice = z.union([z.boolean(), z.enum(["optional"], TLS)], TLS).default(false);

export function checkHasTls({ scheme }: Endpoint, tls: ListenerSpec["tls"]): void {
  if (!tls || addressingOf(scheme).hasTls) return;
  throw new Mistake(`${scheme}:// has no TLS; use tcp://`, ["tls"]);
}

export const listenerSchema = keyed("listener option", {
  /** Such as `tcp://127.0.0.1:4420`. Port 0 takes a free port. */
  url: text.transform(checking(parseEndpoint)),
  /** Stands for the URL wherever a listener is named, which helps when its port is not known yet. */
  name: orNull(
    text.refine((name) => /^[\w.-]+$/.test(name), "must be letters, digits, dots and dashes"),
  ),
  /** The state of each ANA group through this listener. Those left out are optimized. */
  ana: anaSettings.optional(),
  /** By NQN, the states that a subsystem has through this listener in place of those in `ana`. */
  subsystemAna: z
    .record(text, anaSettings, "must give ANA states for each subsystem's NQN")
    .optional(),
  /** Hosts must use TLS with the `tlsKey` that `hosts` gives them, or if `optional`, may. For tcp://. */
  tls: tlsChoice,
  /** What discovery gives as its address, behind a proxy or in a container: `HOST:PORT`, or just one. */
  advertise: orNull(quantity),
  /** The Port ID that discovery gives it. The lowest that is free unless given. */
  portId: orNull(whole(1, 0xffff)),
});

export interface ListenerOptions extends Given<typeof listenerSchema> {}

export interface ListenerSpec {
  /** As it was asked for, so perhaps with port 0. */
  readonly endpoint: Endpoint;
  readonly name: string | undefined;
  readonly tls: boolean | "optional";
  readonly ana: readonly AnaSetting[];
  readonly advertised?: Advertised;
  readonly portId?: number;
}

export interface AnaSetting {
  readonly group: number;
  readonly state: number;
  /** The only subsystem that it holds for. */
  readonly subnqn?: string;
}

export const listener: Kind<ListenerSpec, ListenerOptions | string> = textOr(
  "listener",
  listenerSchema.transform(checking(specOf)),
  "url",
);

function specOf(options: z.output<typeof listenerSchema>): ListenerSpec {
  const { url: endpoint, name, tls, subsystemAna = {}, advertise, portId } = options;
  const ana = (options.ana ?? []).concat(
    Object.entries(subsystemAna).flatMap(([subnqn, settings]) =>
      settings.map((each) => ({ ...each, subnqn })),
    ),
  );
  if (endpoint.subnqn !== undefined) {
    const advice = `give "${endpoint.subnqn}" with \`nqn\``;
    throw new Mistake(`a listener serves every subsystem; ${advice}`, ["url"]);
  }
  checkHasTls(endpoint, tls);
  if (advertise === undefined) return { endpoint, name, tls, ana, portId };
  const advertised = at(["advertise"], () => advertisedOf(advertise, endpoint));
  return { endpoint, name, tls, ana, portId, advertised };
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

/** The name of a state's code. One that the standard does not have serves no I/O. */
export function anaStateName(state: number): AnaStateName {
  return (wordsFor(AnaState, state)?.replace(" ", "-") ?? "inaccessible") as AnaStateName;
}
