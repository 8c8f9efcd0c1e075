import {
  AcquireAction,
  CommandField,
  DYNAMIC_CONTROLLER,
  EXTENDED_REPORT,
  ExtendedReport,
  IGNORE_EXISTING_KEY,
  PersistenceChange,
  RegisterAction,
  ReleaseAction,
  ReleaseKey,
  ReservationKeys,
  ReservationNotice,
  ReservationType,
  StandardReport,
  Status,
} from "@nvmeof/nvme";
import { type Decoded, type Layout, payloadOf } from "@nvmeof/wire";
import type { Controller } from "../controller.js";
import type { ServedNamespace } from "../namespace.js";
import type { Request } from "../request.js";
import type { HostIdentity, Notify, Reservation } from "../reservation.js";
import { aloneAtStore } from "./access.js";
import { end } from "./blocks.js";

const actionOf = ({ command }: Request): number => command.cdw10 & 7;
const typeOf = ({ command }: Request): number => (command.cdw10 >>> 8) & 0xff;
const ignoresKey = ({ command }: Request): boolean => (command.cdw10 & IGNORE_EXISTING_KEY) !== 0;
const isType = (type: number): boolean =>
  type !== ReservationType.none && type <= ReservationType.exclusiveAccessAllRegistrants;

/**
 * Reservation Register adds, replaces or removes the host's key. Linux asks for persistence with
 * every key, whatever the namespace's Reservation Capabilities say. So a namespace that cannot
 * persist takes the key all the same, and goes on reporting that it does not.
 */
export function register(request: Request, namespace: ServedNamespace): void {
  const { reservation, reservationKeeper } = namespace;
  const persistence = request.command.cdw10 >>> 30;
  const isValid =
    actionOf(request) <= RegisterAction.replace && persistence !== PersistenceChange.reserved;
  change(request, namespace, isValid, ReservationKeys, (keys) => {
    const status = changeRegistration(request, reservation, keys);
    if (status === Status.success && reservationKeeper && persistence !== PersistenceChange.none) {
      reservation.persists = persistence === PersistenceChange.set;
    }
    return status;
  });
}

function changeRegistration(
  request: Request,
  reservation: Reservation,
  keys: Decoded<typeof ReservationKeys>,
): number {
  const action = actionOf(request);
  const { host } = request.controller;
  const registrant = reservation.find(host, ignoresKey(request) ? undefined : keys.crkey);
  const replacesNothing = action === RegisterAction.replace && !registrant && ignoresKey(request);
  if (action === RegisterAction.register || replacesNothing) {
    return reservation.register(host, keys.otherKey);
  }
  if (!registrant) return Status.reservationConflict;
  return action === RegisterAction.replace
    ? reservation.replaceKey(registrant, keys.otherKey)
    : reservation.unregister(registrant, notifierFor(request));
}

/** Reservation Acquire lets a registrant take the reservation, or preempt other registrants. */
export function acquire(request: Request, namespace: ServedNamespace): void {
  const { reservation } = namespace;
  const [action, type] = [actionOf(request), typeOf(request)];
  const isValid = action <= AcquireAction.preemptAndAbort && isType(type) && !ignoresKey(request);
  change(request, namespace, isValid, ReservationKeys, (keys) => {
    const registrant = reservation.find(request.controller.host, keys.crkey);
    if (!registrant) return Status.reservationConflict;
    if (action === AcquireAction.acquire) return reservation.acquire(registrant, type);
    return reservation.preempt(registrant, type, keys.otherKey, (notice, hosts) => {
      const arePreempted = notice === ReservationNotice.registrationPreempted;
      if (arePreempted && action === AcquireAction.preemptAndAbort) abortCommands(request, hosts);
      notifierFor(request)(notice, hosts);
    });
  });
}

/** Reservation Release gives up the reservation, or clears it along with every registration. */
export function release(request: Request, namespace: ServedNamespace): void {
  const { reservation } = namespace;
  const action = actionOf(request);
  const isValid = action <= ReleaseAction.clear && !ignoresKey(request);
  change(request, namespace, isValid, ReleaseKey, ({ crkey }) => {
    const registrant = reservation.find(request.controller.host, crkey);
    if (!registrant) return Status.reservationConflict;
    return action === ReleaseAction.clear
      ? reservation.clear(registrant, notifierFor(request))
      : reservation.release(registrant, typeOf(request), notifierFor(request));
  });
}

/** Reservation Report returns the reservation's type and its registrants. */
export function report(request: Request, namespace: ServedNamespace): void {
  const { command, controller } = request;
  const isExtended = (command.cdw11 & EXTENDED_REPORT) !== 0;
  const { reservation } = namespace;
  const { registrants, generation: gen, type: rtype } = reservation;
  const hostidBytes = isExtended ? 16 : 8;
  const fits = ({ hostid }: HostIdentity): boolean => [0, hostidBytes].includes(hostid.length);
  if (![controller.host, ...registrants].every(fits)) {
    request.refuse(Status.hostIdentifierInconsistent, CommandField.cdw11);
    return;
  }
  const length = (command.cdw10 + 1) * 4;
  if (!request.mapData(length)) return;
  const { header, entry } = isExtended ? ExtendedReport : StandardReport;
  // An entry for each controller of a registrant, or one with no ID if it has none just now.
  const entries = registrants.flatMap((registrant) => {
    const cntlids = controllersOf(request, [registrant]).map(({ cntlid }) => cntlid);
    const { hostid, key: rkey } = registrant;
    const rcsts = Number(reservation.isHeldBy(registrant));
    return (cntlids.length > 0 ? cntlids : [DYNAMIC_CONTROLLER]).map((cntlid) =>
      entry.encode({ cntlid, rcsts, hostid, rkey }),
    );
  });
  const regctl = Math.min(entries.length, 0xffff);
  const start = header.encode({ gen, rtype, regctl, ptpls: Number(reservation.persists) });
  request.succeedWith(payloadOf(Buffer.concat([start, ...entries], length)));
}

/** A change waits for the commands at the store, so none outlives the right that it ran under. */
function change<Keys>(
  request: Request,
  namespace: ServedNamespace,
  isValid: boolean,
  layout: Layout<Keys>,
  apply: (keys: Keys) => number,
): void {
  if (!isValid) {
    request.refuse(Status.invalidField, CommandField.cdw10);
    return;
  }
  request.receive(layout.size, (data) => {
    const keys = layout.decode(data);
    aloneAtStore(request, namespace, () =>
      namespace.changeReservation(
        () => apply(keys),
        (status) => end(request, status),
      ),
    );
  });
}

function controllersOf({ controller }: Request, hosts: readonly HostIdentity[]): Controller[] {
  const names = new Set(hosts.map(({ name }) => name));
  return [...controller.subsystem.controllers.values()].filter(({ host }) => names.has(host.name));
}

function notifierFor(request: Request): Notify {
  return (notice, hosts) => {
    for (const controller of controllersOf(request, hosts)) {
      controller.reservationChanged(notice, request.command.nsid);
    }
  };
}

function abortCommands(request: Request, hosts: readonly HostIdentity[]): void {
  const { nsid } = request.command;
  for (const { queues } of controllersOf(request, hosts)) {
    for (const queue of queues.values()) {
      if (queue.qid === 0) continue;
      const victims = queue.withdrawAll(({ command }) => command.nsid === nsid);
      for (const victim of victims) victim.fail(Status.abortedByPreemption);
    }
  }
}
