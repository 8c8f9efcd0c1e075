/** What each verb of a running target takes: some of the options that a target starts with. */

import { MAX_ANA_GROUP } from "@nvmeof/controller";
import { z } from "zod";
import { type Given, keyed, type Kind, orNull, size, text, whole } from "../schema/kinds.js";
import { checking, parse } from "../schema/mistake.js";
import { textOr } from "../schema/text-form.js";
import { fault } from "./fault-rule.js";
import { type HostSettings, type KnownHostOptions, knownHostSchema } from "./known-host.js";
import { anaState, listener } from "./listener-spec.js";
import {
  type NamespaceOptions,
  namespaceSchema,
  type NewNamespace,
  newNamespaceOf,
} from "./namespace-spec.js";
import { referral } from "./referral-spec.js";
import {
  subsystemOf,
  type SubsystemOptions,
  subsystemSchema,
  type SubsystemSpec,
} from "./subsystem-spec.js";
import { traceFilter } from "./trace-filter.js";

const inSubsystem = keyed("option", {
  /** The subsystem's NQN, which is needed only where there are several. */
  subsystem: text.optional(),
});

interface InSubsystem extends Given<typeof inSubsystem> {}

export const addedNamespaceSchema = namespaceSchema.extend(inSubsystem.shape);
const addedNamespace: Kind<NewNamespace & InSubsystem, NamespaceOptions & InSubsystem> =
  addedNamespaceSchema.transform(
    checking((options) => ({ ...newNamespaceOf(options), subsystem: options.subsystem })),
  );
const addedSubsystem: Kind<SubsystemSpec, SubsystemOptions> = subsystemSchema.transform(
  checking((options) => subsystemOf(options, [])),
);
const allowedHost: Kind<HostSettings & InSubsystem, KnownHostOptions & InSubsystem> =
  knownHostSchema.extend(inSubsystem.shape);
const namespaceChoice = keyed("namespace option", {
  nsid: z.number("must be a number"),
  ...inSubsystem.shape,
});
const controllerChoice = keyed("controller option", {
  cntlid: z.number("must be a number"),
  ...inSubsystem.shape,
});
const resize = keyed("resize option", { ...namespaceChoice.shape, size });
const host = knownHostSchema.pick({ nqn: true });
const namespaceHost = host.extend(namespaceChoice.shape);
const anaChange = keyed("change of ANA option", {
  /** A listener's name or URL. */
  listener: text,
  /** 1 unless given. */
  group: orNull(whole(1, MAX_ANA_GROUP)),
  state: anaState,
  /** The NQN of the only subsystem to change. Unless given, all of them change. */
  subsystem: text.optional(),
});
const attachment = keyed("attachment option", {
  /** A listener's name or URL. */
  listener: text,
  ...inSubsystem.shape,
});
const subsystemChange = subsystemSchema
  .pick({ nqn: true, maxIoQueues: true })
  .required({ maxIoQueues: true });

const SAVE = "must be the name of a file to save to";

interface AnaChange extends Given<typeof anaChange> {}
interface ListenerAttachment extends Given<typeof attachment> {}

const ARGUMENTS = {
  save: z.string(SAVE).regex(/[^/]$/, SAVE),
  addNamespace: textOr("namespace", addedNamespace),
  resizeNamespace: textOr("resize", resize),
  allowNamespace: textOr("host", namespaceHost, "nqn"),
  denyNamespace: textOr("host", namespaceHost, "nqn"),
  chooseNamespace: textOr("namespace", namespaceChoice, "nsid"),
  addSubsystem: textOr("subsystem", addedSubsystem, "nqn"),
  setSubsystem: textOr("change of subsystem", subsystemChange, "nqn"),
  addListener: listener,
  attachListener: textOr<ListenerAttachment, ListenerAttachment>(
    "listener's attachment",
    attachment,
    "listener",
  ),
  allowHost: textOr("host", allowedHost, "nqn"),
  denyHost: textOr("host", host.extend(inSubsystem.shape), "nqn"),
  forgetHost: textOr("host", host, "nqn"),
  setAna: textOr<z.output<typeof anaChange>, AnaChange>("change of ANA", anaChange),
  addReferral: referral,
  getController: textOr("controller", controllerChoice, "cntlid"),
  addFault: fault,
  trace: traceFilter,
};

type Verb = keyof typeof ARGUMENTS;

/** A verb's options, or the text that `nvmeof ctl` takes for it. */
export type ArgumentOf<Name extends Verb> = Given<(typeof ARGUMENTS)[Name]>;

export function checkArgument<Name extends Verb>(
  verb: Name,
  given: unknown,
): z.output<(typeof ARGUMENTS)[Name]> {
  return parse<unknown>(ARGUMENTS[verb], given, (key) => key) as z.output<(typeof ARGUMENTS)[Name]>;
}
