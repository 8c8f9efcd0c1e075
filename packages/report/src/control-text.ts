import type { MethodName, ResultOf } from "@nvmeof/live";
import { dashed } from "@nvmeof/config";
import { formatSize } from "@nvmeof/wire";
import { blockFormatText } from "./block-format-text.js";
import { counted } from "./counted.js";
import { emulationLines, failedLine } from "./emulation-text.js";
import { asOneWord, printable } from "./printable.js";
import { statisticsLines } from "./statistics-text.js";

type Status = ResultOf<"status">;
type Subsystem = Status["subsystems"][number];
type Listener = Status["listeners"][number];
type Access = Pick<Subsystem, "allowedHosts" | "deniedHosts">;

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const withCommas = (...parts: (string | false | undefined)[]): string =>
  parts.filter(Boolean).join(", ");

const tlsWords = (tls: Listener["tls"]): string | false =>
  tls && (tls === true ? "TLS" : "TLS optional");

const anaWords = (ana: Listener["ana"]): string[] =>
  Object.entries(ana).map(([group, state]) => `ANA group ${group} ${state}`);

function listenerLines({ url, name, advertise, tls, ana, subsystemAna = {} }: Listener): string[] {
  const own = Object.entries(subsystemAna).map(
    ([nqn, states]) => `for ${nqn}: ${withCommas(...anaWords(states))}`,
  );
  const line = withCommas(
    `listener ${url}${name === undefined ? "" : ` (${name})`}`,
    advertise !== undefined && `advertised as ${advertise}`,
    tlsWords(tls),
    ...anaWords(ana),
  );
  return [line, ...indented(own)];
}

function namespaceLine(namespace: Subsystem["namespaces"][number]): string {
  const { nsid, sizeBytes, store, file, readOnly, anaGroup, uuid } = namespace;
  const { volatileCacheBytes: cacheBytes } = namespace;
  return withCommas(
    `namespace ${nsid}: ${blockFormatText(sizeBytes, namespace)}`,
    file ?? store,
    readOnly && "read-only",
    namespace.writeProtected && "write protected by a host",
    file !== undefined && namespace.scratch && "scratch",
    cacheBytes !== undefined && `volatile cache of ${formatSize(cacheBytes)}`,
    namespace.zones && zonesText(namespace.zones, sizeBytes),
    `ANA group ${anaGroup}`,
    `UUID ${uuid}`,
    namespace.sanitize && `sanitize ${namespace.sanitize}`,
    ...viewParts(namespace),
  );
}

/** Which hosts see a namespace, where that is not all of them. */
function viewParts(namespace: Subsystem["namespaces"][number]): (string | false | undefined)[] {
  const { createdBy, allowedHosts, deniedHosts, attachedHosts, detachedHosts } = namespace;
  const named = (hosts: readonly string[]): string =>
    hosts.map(asOneWord).join(" and ") || "no host";
  return [
    createdBy !== undefined && `created by ${asOneWord(createdBy)}`,
    namespace.private && "private",
    allowedHosts && `allowed to ${named(allowedHosts)}`,
    deniedHosts && `denied to ${named(deniedHosts)}`,
    attachedHosts && `attached to ${named(attachedHosts)}`,
    detachedHosts && `detached from ${named(detachedHosts)}`,
  ];
}

function zonesText(
  zones: NonNullable<Subsystem["namespaces"][number]["zones"]>,
  sizeBytes: number,
): string {
  const { zoneBytes, capacityBytes, maxOpen, maxActive } = zones;

  return withCommas(
    `${counted(sizeBytes / zoneBytes, "zone")} of ${formatSize(zoneBytes)}`,
    capacityBytes < zoneBytes && `zone capacity ${formatSize(capacityBytes)}`,
    maxOpen !== undefined && `at most ${maxOpen} open`,
    maxActive !== undefined && `at most ${maxActive} active`,
  );
}

function accessLine({ allowedHosts, deniedHosts }: Access): string {
  if (allowedHosts) return `hosts: ${allowedHosts.join(", ") || "none"}`;
  return `hosts: any${deniedHosts.length > 0 ? ` but ${deniedHosts.join(", ")}` : ""}`;
}

function controllerLines(controller: Subsystem["controllers"][number], owner = ""): string[] {
  const { cntlid, state, hostnqn, listener, errors, queues } = controller;
  const total = (key: "commands" | "outstanding"): number =>
    queues.reduce((sum, queue) => sum + queue[key], 0);
  const work = withCommas(
    counted(queues.filter(({ qid }) => qid > 0).length, "I/O queue"),
    counted(total("commands"), "command"),
    `${total("outstanding")} outstanding`,
    counted(errors, "error"),
  );
  return [
    `controller ${cntlid}${owner}: ${state}, ${asOneWord(hostnqn)} through ${listener}`,
    `  ${work}`,
  ];
}

function subsystemLines(subsystem: Subsystem): string[] {
  const { readCommands, bytesRead, writeCommands, bytesWritten, mediaErrors } = subsystem.counters;
  return [
    `subsystem ${subsystem.nqn}`,
    ...indented([
      `served on: ${subsystem.listeners.join(", ") || "no listener"}`,
      accessLine(subsystem),
      withCommas(
        `${counted(readCommands, "read")} of ${formatSize(bytesRead)}`,
        `${counted(writeCommands, "write")} of ${formatSize(bytesWritten)}`,
        counted(mediaErrors, "media error"),
      ),
      ...subsystem.namespaces.map(namespaceLine),
      ...subsystem.controllers.flatMap((each) => controllerLines(each)),
    ]),
  ];
}

function faultLine(fault: Status["faults"][number]): string {
  const { id, hits, active, unflushedChanges = 0, lostChanges = 0, lostBytes, ...options } = fault;
  const spec = Object.entries(options).map(([key, value]) => `${dashed(key)}=${String(value)}`);
  const losses =
    lostBytes !== undefined &&
    hits > 0 &&
    `lost ${formatSize(lostBytes)} in ${lostChanges} of ${counted(unflushedChanges, "unflushed change")}`;
  return `fault ${id}: ${spec.join(",")} (${withCommas(counted(hits, "hit"), losses, !active && "over")})`;
}

const referralLine = ({ url, tls }: Status["referrals"][number]): string =>
  withCommas(`referral ${url}`, tlsWords(tls));

const secretsLine = ({ nqn, dhchap, tls }: Status["hosts"][number]): string =>
  `host ${asOneWord(nqn)}: ${withCommas(dhchap && "DH-HMAC-CHAP", tls && "TLS") || "no secret"}`;

function hostDetailLines(host: ResultOf<"host.get">): string[] {
  return [
    secretsLine(host),
    ...indented([
      `admitted to: ${host.subsystems.join(", ") || "no subsystem"}`,
      ...host.controllers.flatMap((each) => controllerLines(each, ` of ${each.subsystem}`)),
    ]),
  ];
}

function statusLines(status: Status): string[] {
  const { listeners, subsystems, hosts, faults, statistics, emulation } = status;
  return [
    ...listeners.flatMap(listenerLines),
    ...subsystems.flatMap(subsystemLines),
    ...hosts.map(secretsLine),
    ...status.referrals.map(referralLine),
    ...faults.map(faultLine),
    ...(statistics ? statisticsLines(statistics) : []),
    ...(emulation ? emulationLines(emulation) : []),
  ];
}

const hostLines = (access: ResultOf<"host.allow">): string[] => [
  `subsystem ${access.subsystem}`,
  `  ${accessLine(access)}`,
];

const LINES: { readonly [Name in MethodName]: (result: ResultOf<Name>) => string[] } = {
  status: statusLines,
  save: ({ file, holdsSecrets, leftOut }) => [
    `saved ${file}${holdsSecrets ? ", which holds secrets" : ""}`,
    ...(leftOut.length > 0 ? [`  not in it: ${leftOut.join(", ")}`] : []),
  ],
  "namespace.get": (namespace) => [namespaceLine(namespace)],
  "namespace.add": (namespace) => [`added ${namespaceLine(namespace)}`],
  "namespace.resize": (namespace) => [`resized ${namespaceLine(namespace)}`],
  "namespace.remove": (namespace) => [`removed ${namespaceLine(namespace)}`],
  "namespace.allow": (namespace) => [namespaceLine(namespace)],
  "namespace.deny": (namespace) => [namespaceLine(namespace)],
  "subsystem.get": subsystemLines,
  "subsystem.add": ({ nqn }) => [`added subsystem ${nqn}`],
  "subsystem.set": ({ nqn, maxIoQueues }) => [
    `subsystem ${nqn} gives each controller up to ${counted(maxIoQueues, "I/O queue")}`,
  ],
  "subsystem.remove": ({ nqn }) => [`removed subsystem ${nqn}`],
  "controller.get": controllerLines,
  "listener.get": listenerLines,
  "listener.add": ({ url }) => [`added listener ${url}`],
  "listener.remove": ({ url }) => [`removed listener ${url}`],
  "listener.attach": ({ subsystem, listener }) => [`attached ${subsystem} to ${listener}`],
  "listener.detach": ({ subsystem, listener }) => [`detached ${subsystem} from ${listener}`],
  "host.get": hostDetailLines,
  "host.allow": hostLines,
  "host.deny": hostLines,
  "host.forget": ({ nqn }) => [`forgot the secrets of ${nqn}`],
  "ana.set": listenerLines,
  "referral.get": (referral) => [referralLine(referral)],
  "referral.add": (referral) => [`added ${referralLine(referral)}`],
  "referral.remove": (referral) => [`removed ${referralLine(referral)}`],
  "fault.get": (fault) => [faultLine(fault)],
  // The id alone, for a script to keep.
  "fault.add": ({ id }) => [String(id)],
  "fault.list": (faults) => faults.map(faultLine),
  "fault.clear": (faults) => faults.map((fault) => `cleared ${faultLine(fault)}`),
  "model.fail": (emulation) => [failedLine(emulation)],
  "model.restore": (emulation) => [failedLine(emulation)],
};

/** What `nvmeof ctl` prints for a verb's result. */
export function formatControlResult<Name extends MethodName>(
  method: Name,
  result: ResultOf<Name>,
): string {
  return printable(
    LINES[method](result)
      .map((line) => `${line}\n`)
      .join(""),
  );
}
