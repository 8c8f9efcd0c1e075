/** A running target as the options that start it again. */

import {
  DEFAULT_BLOCK_BYTES,
  type EveryKeyOf,
  type FaultOptions,
  type ListenerOptions,
  type LiveOptions,
  type NamespaceOptions,
  writtenSize,
  type SubsystemOptions,
} from "@nvmeof/config";
import { type ServedNamespace, EVERY_HOST, type Fault, type Subsystem } from "@nvmeof/controller";
import type { Task } from "@nvmeof/wire";
import { type OpenListener, referenceTo } from "./listeners.js";
import type { SavedStatus } from "./status.js";
import type { TargetParts } from "./verbs.js";

/** In place of a name that does not fit, so that the namespace still counts as a host's. */
const UNNAMED_HOST = "(unnamed)";

/** A host may connect under any bytes, but a file's values are UTF-8, not empty and not padded. */
const fitsFile = (hostnqn: string): boolean => !/^$|^\s|\s$|\ufffd/.test(hostnqn);

/** Writes a configuration to `file`, and says where that is and whether it holds a secret. */
export type Saver = (
  file: string,
  live: LiveOptions,
) => Task<Pick<SavedStatus, "file" | "holdsSecrets">>;

export function* saveTarget(parts: TargetParts, save: Saver, file: string): Task<SavedStatus> {
  const { target, listeners, keyring, referrals, emulator } = parts;
  const hosts = keyring.settings();
  // A start refuses a secret whose host no subsystem admits, unless one denies it by name.
  const shutOut = keyring.hostnqns.filter(
    (nqn) => !target.subsystems.some(({ hosts }) => hosts.allows(nqn)),
  );
  const subsystems = target.subsystems.map((each) => subsystemOptionsOf(parts, each, shutOut));
  const faults = target.faults.all.filter((fault) => isStanding(parts, fault));
  const unsaved = target.faults.all.filter((fault) => fault.isActive && !faults.includes(fault));
  const live = {
    listen: listeners.all.map((each) => listenerOptionsOf(parts, each)),
    ...{ subsystems, hosts, referrals: referrals.list() },
    faults: faults.map((fault) => faultOptionsOf(parts, fault)),
  };
  const hasMemory = target.subsystems.some((subsystem) =>
    [...subsystem.namespaces.values()].some(
      (each) => parts.namespaces.describe(subsystem, each).store === "memory",
    ),
  );
  const leftOut = [
    ...(hasMemory ? ["the data in memory namespaces"] : []),
    ...target.subsystems.flatMap(passingStatesOf),
    ...unsaved.map(({ id }) => `fault ${id}`),
    ...(emulator?.describe().failed ?? []).map((name) => `the failure of ${name}`),
  ];
  return { ...(yield* save(file, live)), leftOut };
}

/** What hosts have done to a subsystem's namespaces that no file holds. */
function passingStatesOf({ nqn, namespaces }: Subsystem): string[] {
  return [...namespaces.values()].flatMap((namespace) => {
    const { nsid, isImage, reservation, uncorrectable, sanitize } = namespace;
    const states = {
      "reservation keys": reservation.registrants.length > 0 && !reservation.persists,
      "uncorrectable blocks": isImage && !uncorrectable.isEmpty,
      sanitize: sanitize !== undefined,
    };
    return Object.entries(states).flatMap(([name, isThere]) =>
      isThere ? `the ${name} of namespace ${nsid} of ${nqn}` : [],
    );
  });
}

function listenerOptionsOf(
  { listeners }: TargetParts,
  listener: OpenListener,
): EveryKeyOf<ListenerOptions> {
  const { url, name, tls, advertise, ana, subsystemAna } = listeners.describe(listener);
  const unusual = Object.entries(ana).filter(([, state]) => state !== "optimized");
  const { id } = listener.port;
  return {
    ...{ url, name, advertise },
    tls: tls || undefined,
    portId: listeners.all.every(({ port }, place) => port.id === place + 1) ? undefined : id,
    ana: unusual.length > 0 ? Object.fromEntries(unusual) : undefined,
    subsystemAna,
  };
}

function subsystemOptionsOf(
  parts: TargetParts,
  subsystem: Subsystem,
  shutOut: readonly string[],
): EveryKeyOf<SubsystemOptions> {
  const { nqn, serial, model, cntlidMin, cntlidMax, maxIoQueues, hosts, ports } = subsystem;
  const denied = new Set([...hosts.denied, ...shutOut]);
  return {
    ...{ nqn, serial, model, cntlidMin, cntlidMax, maxIoQueues },
    listeners: ports && parts.subsystems.serving(subsystem).map(referenceTo),
    allowedHosts: hosts.isOpenToAll ? [EVERY_HOST] : hosts.allowed,
    deniedHosts: denied.size > 0 ? [...denied] : undefined,
    namespaces: [...subsystem.namespaces.values()]
      .sort((a, b) => a.nsid - b.nsid)
      .map((each) => namespaceOptionsOf(parts, subsystem, each)),
  };
}

/** As the namespace is now, which a verb or a host may have changed. A default is undefined. */
function namespaceOptionsOf(
  { namespaces, storage }: TargetParts,
  subsystem: Subsystem,
  namespace: ServedNamespace,
): EveryKeyOf<NamespaceOptions> {
  const status = namespaces.describe(subsystem, namespace);
  const { nsid, uuid, nguid, store, blockSize, anaGroup, scratch, volatileCacheBytes } = status;
  const { allowedHosts, deniedHosts, attachedHosts, detachedHosts, createdBy } = status;
  const { zones } = status;
  const isImage = store === "file";
  return {
    nsid,
    file: storage.pathOf(namespace),
    null: store === "null" || undefined,
    // With a size, an image that has gone missing would come back empty, under its old identity.
    size: isImage ? undefined : writtenSize(status.sizeBytes),
    blockSize: isImage || blockSize !== DEFAULT_BLOCK_BYTES ? blockSize : undefined,
    metadata: status.metadata,
    protection: status.protection,
    protectionFirst: status.protectionFirst,
    uuid,
    nguid: nguid === uuid.replaceAll("-", "") ? undefined : nguid,
    anaGroup: anaGroup === 1 ? undefined : anaGroup,
    readOnly: status.readOnly || undefined,
    writeProtected: status.writeProtected,
    scratch: scratch === isImage ? scratch : undefined,
    volatileCache: volatileCacheBytes && writtenSize(volatileCacheBytes),
    ...{ allowedHosts, deniedHosts },
    attachedHosts: attachedHosts?.filter(fitsFile),
    detachedHosts: detachedHosts?.filter(fitsFile),
    createdBy: createdBy === undefined || fitsFile(createdBy) ? createdBy : UNNAMED_HOST,
    private: status.private,
    zoned: zones && true,
    zoneSize: zones && writtenSize(zones.zoneBytes),
    zoneCapacity: zones && writtenSize(zones.capacityBytes),
    maxOpen: zones?.maxOpen,
    maxActive: zones?.maxActive,
  };
}

/**
 * Whether a fault goes on as it is until it is cleared, and so is a trait of the target. Any other
 * is an event, which a restart should not bring about again.
 */
function isStanding({ target }: TargetParts, { rule, mayFire }: Fault): boolean {
  const { kind, count, skip, durationNs, subnqn } = rule;
  const endsByItself = count !== undefined || (kind !== "delay" && durationNs !== undefined);
  const isOrphan = subnqn !== undefined && !target.findSubsystem(subnqn);
  return mayFire && !endsByItself && !skip && !isOrphan && kind !== "power-loss";
}

function faultOptionsOf({ faults, listeners }: TargetParts, fault: Fault): FaultOptions {
  const listener = listeners.at(fault.rule.port);
  return { ...faults.optionsOf(fault), listener: listener && referenceTo(listener) };
}
