import {
  AsyncEvents,
  FeatureId,
  LogId,
  PAGE_BYTES,
  ReservationNotice,
  ReservationNotificationLog,
  ReservationType,
  Status,
} from "@nvmeof/nvme";
import { bytesToUuid, finished, type Task } from "@nvmeof/wire";
import { BorrowedBlocks } from "../borrowed-blocks.js";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { type Disk, openDisk } from "../disk.js";
import { expectEvent, requestEvent } from "../event-requests.js";
import { getFeature } from "../feature-commands.js";
import { withFields } from "../fields.js";
import type { Probe } from "../probe.js";
import { type Reply, succeeded } from "../probe-queue.js";
import { hasReservations, readReport, type Report, reportCommand } from "../reservation-report.js";
import {
  firstHost,
  Key,
  openReservable,
  type ReservingHost,
  secondHost,
  typeName,
} from "../reserving-host.js";

const { none, writeExclusive, exclusiveAccess } = ReservationType;

/** What each type lets a host that does not hold it do, by whether that host is registered. */
const RIGHTS = new Map<number, { readonly registered: string; readonly other: string }>([
  [writeExclusive, { registered: "r", other: "r" }],
  [exclusiveAccess, { registered: "", other: "" }],
  [ReservationType.writeExclusiveRegistrantsOnly, { registered: "rw", other: "r" }],
  [ReservationType.exclusiveAccessRegistrantsOnly, { registered: "rw", other: "" }],
  [ReservationType.writeExclusiveAllRegistrants, { registered: "rw", other: "r" }],
  [ReservationType.exclusiveAccessAllRegistrants, { registered: "rw", other: "" }],
]);

/** Each type has the bit of its own number in Reservation Capabilities. */
const typesOf = ({ namespace }: Disk): number[] =>
  [...RIGHTS.keys()].filter((type) => namespace.fields.rescap & (1 << type));

/** A type that has one holder. */
function soleType(probe: Probe, disk: Disk): number {
  const type = typesOf(disk).find((each) => each < ReservationType.writeExclusiveAllRegistrants);
  return type ?? probe.skip(`namespace ${disk.nsid} has no type of reservation with one holder`);
}

/** Two registered hosts, of which the first holds a reservation. */
function* contest(
  probe: Probe,
  disk: Disk,
): Task<{ holder: ReservingHost; rival: ReservingHost; type: number }> {
  const type = soleType(probe, disk);
  const [holder, rival] = [firstHost(probe, disk), yield* secondHost(probe, disk)];
  succeeded(yield* holder.register());
  succeeded(yield* rival.register());
  succeeded(yield* holder.acquire(type));
  return { holder, rival, type };
}

/** Skips the check if another host has registered since it began, as the next step might harm that host. */
function* readOwnReport(probe: Probe, disk: Disk): Task<Report> {
  const report = yield* readReport(disk);
  const own: readonly bigint[] = Object.values(Key);
  if (report.entries.some(({ rkey }) => rkey !== 0n && !own.includes(rkey))) {
    probe.skip(`another host has registered with namespace ${disk.nsid}`);
  }
  return report;
}

function describeState(type: number, keys: readonly bigint[], holders: readonly bigint[]): string {
  const shown = (each: readonly bigint[]): string =>
    [...new Set(each)].sort().map(hex).join(" and ");
  const reservation =
    type === none ? "no reservation" : `${typeName(type)} held by ${shown(holders)}`;
  return `${reservation}, and ${keys.length > 0 ? `keys ${shown(keys)}` : "no keys"}`;
}

/** Expects a report, after `cause`, of these keys, and of a reservation that the first of them holds. */
function* expectState(
  probe: Probe,
  { disk }: ReservingHost,
  cause: Pick<Reply, "sent">,
  type: number,
  ...keys: bigint[]
): Task<void> {
  const { rtype, entries } = yield* readOwnReport(probe, disk);
  const keysOf = (each: typeof entries): bigint[] => each.map(({ rkey }) => rkey);
  const holders = keysOf(entries.filter(({ rcsts }) => rcsts & 1));
  const expected = describeState(type, keys, keys.slice(0, 1));
  const received = describeState(rtype, keysOf(entries), holders);
  const sent = `${cause.sent}, and then Reservation Report`;
  probe.expect(received === expected, { sent, expected, received });
}

/** A write gives the block what it already holds, so it is harmless whether it is let in or not. */
function* expectRights(
  probe: Probe,
  { disk }: ReservingHost,
  blocks: BorrowedBlocks,
  rights: string,
  who: string,
): Task<void> {
  const replies = {
    r: yield* disk.read(blocks.slba, 1),
    w: yield* disk.write(blocks.slba, blocks.contents(0, 1)),
  };
  for (const [right, reply] of Object.entries(replies)) {
    const code = rights.includes(right) ? Status.success : Status.reservationConflict;
    probe.expectStatus({ ...reply, sent: `${reply.sent}, from ${who}` }, code);
  }
}

export const reservations: Family = {
  name: "reservations",
  title: "Reservations",
  checks: [
    {
      id: "reservations.report-form",
      title: "A report has room for a fabric's host identifiers",
      rule: 'With 128-bit host identifiers, the extended report succeeds, and the short one gets Host Identifier Inconsistent Format (Base, "Reservation Report command").',
      severity: "fail",
      *run(probe) {
        const disk = yield* openDisk(probe, yield* probe.controller(), (each) =>
          finished(hasReservations(each) ? undefined : "has no reservations"),
        );
        yield* readReport(disk);
        const reply = yield* disk.queue.send(
          reportCommand(disk.nsid, 0),
          new Uint8Array(PAGE_BYTES),
        );
        probe.expectRefusal(reply, Status.hostIdentifierInconsistent);
      },
    },
    {
      id: "reservations.register",
      title: "A host registers, replaces and removes its key",
      rule: 'The report shows the key with the host\'s identifier. Registering the same key again succeeds, and another gets Reservation Conflict (Base, "Registering").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const host = firstHost(probe, yield* openReservable(probe));
        yield* expectState(probe, host, succeeded(yield* host.register()), none, host.key);
        const { sent, entries } = yield* readReport(host.disk);
        const expected = host.hostid.toLowerCase();
        const received = entries[0] ? bytesToUuid(entries[0].hostid) : "no registrant";
        probe.expect(received === expected, { sent, expected, received });
        probe.expectStatus(yield* host.register(), Status.success);
        probe.expectRefusal(yield* host.register(Key.spare), Status.reservationConflict);
        yield* expectState(probe, host, succeeded(yield* host.replace(Key.spare)), none, Key.spare);
        yield* expectState(probe, host, succeeded(yield* host.unregister(Key.spare)), none);
      },
    },
    {
      id: "reservations.wrong-key",
      title: "A wrong key changes nothing",
      rule: 'A host that is not registered, or that gives another key than its own, gets Reservation Conflict (Base, "Reservations").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openReservable(probe);
        const [host, type] = [firstHost(probe, disk), soleType(probe, disk)];
        const expectConflict = (reply: Reply): void =>
          probe.expectRefusal(reply, Status.reservationConflict);
        expectConflict(yield* host.acquire(type));
        succeeded(yield* host.register());
        expectConflict(yield* host.acquire(type, Key.spare));
        succeeded(yield* host.acquire(type));
        expectConflict(yield* host.release(type, Key.spare));
        expectConflict(yield* host.replace(Key.spare, Key.second));
        const last = yield* host.unregister(Key.spare);
        expectConflict(last);
        yield* expectState(probe, host, last, type, host.key);
      },
    },
    {
      id: "reservations.one-holder",
      title: "Only its holder keeps or releases a reservation",
      rule: 'Another registrant cannot acquire it or release it. The holder may acquire it again, and releases it by naming its type (Base, "Acquiring a Reservation" and "Releasing a Reservation").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const { holder, rival, type } = yield* contest(probe, yield* openReservable(probe));
        probe.expectRefusal(yield* rival.acquire(type), Status.reservationConflict);
        probe.expectStatus(yield* holder.acquire(type), Status.success);
        const idle = succeeded(yield* rival.release(type));
        yield* expectState(probe, holder, idle, type, holder.key, rival.key);
        const otherType = type === writeExclusive ? exclusiveAccess : writeExclusive;
        probe.expectRefusal(yield* holder.release(otherType), Status.invalidField);
        const release = succeeded(yield* holder.release(type));
        yield* expectState(probe, holder, release, none, holder.key, rival.key);
      },
    },
    {
      id: "reservations.access",
      title: "Each type keeps out the hosts that it should",
      rule: 'Under each type that the namespace has, the holder, a registrant and any other host read and write, or get Reservation Conflict, as the standard\'s table says (Base, "Command Behavior in the Presence of a Reservation").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openReservable(probe);
        const blocks = yield* BorrowedBlocks.writable(probe, disk);
        const [holder, rival] = [firstHost(probe, disk), yield* secondHost(probe, disk)];
        probe.expectStatus(yield* holder.register(), Status.success);
        for (const type of typesOf(disk)) {
          const { registered, other } = RIGHTS.get(type)!;
          const under = `under ${typeName(type)}`;
          succeeded(yield* holder.acquire(type));
          yield* expectRights(probe, holder, blocks, "rw", `the holder, ${under}`);
          yield* expectRights(probe, rival, blocks, other, `a host with no key, ${under}`);
          succeeded(yield* rival.register());
          yield* expectRights(probe, rival, blocks, registered, `a registrant, ${under}`);
          succeeded(yield* rival.unregister());
          succeeded(yield* holder.release(type));
        }
      },
    },
    {
      id: "reservations.outlasts-controller",
      title: "A reservation belongs to the host, not its controller",
      rule: 'It stays when its holder disconnects, and the holder has it again on a new controller (Base, "Reservations").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openReservable(probe);
        const blocks = yield* BorrowedBlocks.writable(probe, disk);
        const { holder, rival, type } = yield* contest(probe, disk);
        disk.queue.close();
        disk.controller.admin.close();
        const returned = yield* holder.reconnect(probe);
        const cause = { sent: "the end of the holder's connections, and a new Connect" };
        yield* expectState(probe, rival, cause, type, holder.key, rival.key);
        yield* expectRights(probe, returned, blocks, "rw", "the holder, on a new controller");
      },
    },
    {
      id: "reservations.preempt",
      title: "Preempting fences the old holder",
      rule: 'A registrant that preempts the holder\'s key takes the reservation, and the old holder loses its registration and cannot write (Base, "Preempting a Reservation or Registration").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openReservable(probe);
        const blocks = yield* BorrowedBlocks.writable(probe, disk);
        const { holder, rival, type } = yield* contest(probe, disk);
        const preempt = succeeded(yield* rival.preempt(type, holder.key));
        yield* expectState(probe, rival, preempt, type, rival.key);
        yield* expectRights(probe, holder, blocks, RIGHTS.get(type)!.other, "the preempted host");
        yield* expectRights(probe, rival, blocks, "rw", "the new holder");
      },
    },
    {
      id: "reservations.clear",
      title: "Clear removes the reservation and every key",
      rule: 'Any registrant may clear a namespace, which then has no reservation and no registrant (Base, "Clearing a Reservation").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const { rival } = yield* contest(probe, yield* openReservable(probe));
        yield* readOwnReport(probe, rival.disk);
        yield* expectState(probe, rival, succeeded(yield* rival.clear()), none);
      },
    },
    {
      id: "reservations.generation",
      title: "The generation counts changes of registration",
      rule: 'It rises by one with each Reservation Register that succeeds, and not when a reservation is acquired or released. Clusters watch it for changes (Base, "Reservation Report command").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const disk = yield* openReservable(probe);
        const [host, type] = [firstHost(probe, disk), soleType(probe, disk)];
        const steps = [
          [host.register(), 1],
          [host.acquire(type), 0],
          [host.release(type), 0],
          [host.replace(Key.spare), 1],
          [host.unregister(Key.spare), 1],
        ] as const;
        let before = (yield* readOwnReport(probe, disk)).gen;
        for (const [step, rise] of steps) {
          const sent = `${succeeded(yield* step).sent}, and then Reservation Report`;
          const { gen } = yield* readOwnReport(probe, disk);
          const wanted = (before + rise) >>> 0;
          probe.expect(gen === wanted, withFields({ sent }, `GEN ${wanted}`, { gen }));
          before = gen;
        }
      },
    },
    {
      id: "reservations.notification",
      title: "A preempted host is told",
      rule: 'Its controller reports an event, and its log has a Registration Preempted notification for the namespace (Base, "Reservation Notifications").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openReservable(probe);
        const { controller, nsid } = disk;
        const notice = ReservationNotice.registrationPreempted;
        const mask = yield* getFeature(controller, FeatureId.reservationNotificationMask, { nsid });
        if (succeeded(mask).dw0 & (1 << notice)) probe.skip("the notification is masked");
        const { holder, rival, type } = yield* contest(probe, disk);
        const request = requestEvent(controller);
        const preempt = succeeded(yield* rival.preempt(type, holder.key));
        yield* expectEvent(probe, controller, request, preempt, AsyncEvents.reservation);
        const { size } = ReservationNotificationLog;
        const reply = succeeded(yield* controller.getLog(LogId.reservationNotification, size));
        const log = ReservationNotificationLog.decode(reply.data);
        probe.expect(
          log.type === notice && log.nsid === nsid,
          withFields(reply, `TYPE ${notice}, NSID ${nsid}`, { type: log.type, nsid: log.nsid }),
        );
      },
    },
  ],
};
