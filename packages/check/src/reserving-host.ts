/** Two hosts that contend for a namespace, for the checks of reservations. */

import {
  AcquireAction,
  IoOpcode,
  RegisterAction,
  ReleaseAction,
  ReleaseKey,
  ReservationKeys,
  ReservationType,
} from "@nvmeof/nvme";
import { bytesToUuid, type Task, uuidToBytes, wordsFor } from "@nvmeof/wire";
import { hex } from "./describe.js";
import { type Disk, openDisk, unwritable } from "./disk.js";
import { Breach, NoAnswer } from "./evidence.js";
import type { Probe } from "./probe.js";
import type { Reply } from "./probe-queue.js";
import { hasReservations, readReport } from "./reservation-report.js";

/** In ASCII they read "nvmeof" and a number, so that whoever finds one left behind knows its source. */
export const Key = {
  first: 0x6e76_6d65_6f66_2d31n,
  second: 0x6e76_6d65_6f66_2d32n,
  spare: 0x6e76_6d65_6f66_2d33n,
} as const;

export const typeName = (type: number): string => wordsFor(ReservationType, type) ?? `type ${type}`;

/** One host's reservation commands. Each gives its completion, whatever the status. */
export class ReservingHost {
  readonly disk: Disk;
  readonly hostid: string;
  readonly key: bigint;
  /** How the evidence speaks of it. */
  readonly name: string;

  constructor(disk: Disk, hostid: string, key: bigint) {
    this.disk = disk;
    this.hostid = hostid;
    this.key = key;
    this.name = key === Key.first ? "the first host" : "the second host";
  }

  register(otherKey = this.key): Task<Reply> {
    return this.#register(RegisterAction.register, 0n, otherKey, `register ${hex(otherKey)}`);
  }

  replace(otherKey: bigint, crkey = this.key): Task<Reply> {
    const what = `replace ${hex(crkey)} with ${hex(otherKey)}`;
    return this.#register(RegisterAction.replace, crkey, otherKey, what);
  }

  unregister(crkey = this.key): Task<Reply> {
    return this.#register(RegisterAction.unregister, crkey, 0n, `unregister ${hex(crkey)}`);
  }

  acquire(type: number, crkey = this.key): Task<Reply> {
    const keys = ReservationKeys.encode({ crkey });
    const what = `acquire ${typeName(type)} with ${hex(crkey)}`;
    return this.#send(IoOpcode.reservationAcquire, AcquireAction.acquire, type, keys, what);
  }

  preempt(type: number, otherKey: bigint): Task<Reply> {
    const keys = ReservationKeys.encode({ crkey: this.key, otherKey });
    const what = `preempt ${hex(otherKey)}`;
    return this.#send(IoOpcode.reservationAcquire, AcquireAction.preempt, type, keys, what);
  }

  release(type: number, crkey = this.key): Task<Reply> {
    const key = ReleaseKey.encode({ crkey });
    const what = `release ${typeName(type)} with ${hex(crkey)}`;
    return this.#send(IoOpcode.reservationRelease, ReleaseAction.release, type, key, what);
  }

  clear(): Task<Reply> {
    const key = ReleaseKey.encode({ crkey: this.key });
    return this.#send(IoOpcode.reservationRelease, ReleaseAction.clear, 0, key, "clear");
  }

  /** The same host, on a new controller. */
  *reconnect(probe: Probe): Task<ReservingHost> {
    const controller = yield* probe.controller({ host: { hostid: this.hostid } });
    return new ReservingHost(yield* this.disk.through(controller), this.hostid, this.key);
  }

  #register(action: number, crkey: bigint, otherKey: bigint, what: string): Task<Reply> {
    const keys = ReservationKeys.encode({ crkey, otherKey });
    return this.#send(IoOpcode.reservationRegister, action, 0, keys, what);
  }

  *#send(
    opcode: number,
    action: number,
    type: number,
    data: Uint8Array,
    what: string,
  ): Task<Reply> {
    const { queue, nsid } = this.disk;
    const reply = yield* queue.send({ opcode, nsid, cdw10: action | (type << 8) }, data);
    return { ...reply, sent: `${reply.sent} from ${this.name}, to ${what}` };
  }
}

/** A namespace with any registrant belongs to somebody's cluster, and is left alone. */
function* unreservable(disk: Disk): Task<string | undefined> {
  if (!hasReservations(disk)) return "has no reservations";
  if ((yield* readReport(disk)).regctl > 0) return "has a registrant";
  return yield* unwritable(disk);
}

export function* openReservable(probe: Probe): Task<Disk> {
  return yield* openDisk(probe, yield* probe.controller(), unreservable);
}

/** The user's own host. Whatever it registers is unregistered when the check ends. */
export function firstHost(probe: Probe, disk: Disk): ReservingHost {
  return enlist(probe, new ReservingHost(disk, probe.subject.profile.hostid, Key.first));
}

/** Reservations know a host by its identifier, so this one keeps the NQN that the target admits. */
export function* secondHost(probe: Probe, disk: Disk): Task<ReservingHost> {
  const own = uuidToBytes(probe.subject.profile.hostid);
  const hostid = bytesToUuid(own.map((byte, i) => (i < 10 ? byte : ~byte)));
  let controller;
  try {
    controller = yield* probe.controller({ host: { hostid } });
  } catch (error) {
    if (!(error instanceof Breach) || error instanceof NoAnswer) throw error;
    probe.skip(`a second Host Identifier is refused with ${error.evidence.received}`);
  }
  if (!(yield* controller.activeNsids()).includes(disk.nsid)) {
    probe.skip(`a second host does not see namespace ${disk.nsid}`);
  }
  return enlist(probe, new ReservingHost(yield* disk.through(controller), hostid, Key.second));
}

/** A reservation ends with its holder's registration, so no Clear is needed, which would hit others. */
function enlist(probe: Probe, host: ReservingHost): ReservingHost {
  const keys: readonly bigint[] = host.key === Key.first ? [Key.first, Key.spare] : [host.key];
  const what = `unregister key ${hex(host.key)} from namespace ${host.disk.nsid}`;
  probe.undo(what, function* (fresh) {
    const again = yield* host.reconnect(fresh);
    for (const key of keys) yield* again.unregister(key);
    const { sent, entries } = yield* readReport(again.disk);
    const left = entries.find(({ rkey }) => keys.includes(rkey));
    if (left) throw new Breach({ sent, expected: "no such key", received: hex(left.rkey) });
  });
  return host;
}
