import { isBadIpv4, isWildcard } from "@nvmeof/config";
import {
  AddressFamily,
  ControllerType,
  DiscoveryEntry,
  DiscoveryHeader,
  LogId,
  Lpa,
  MAX_CONTROLLER_ID,
  PAGE_BYTES,
  SubsystemType,
  TransportType,
} from "@nvmeof/nvme";
import { type Decoded, printableJson, type Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { Breach, type Evidence } from "../evidence.js";
import { isAtLeast } from "../namespaces.js";
import type { Probe } from "../probe.js";
import type { ProbeController } from "../probe-controller.js";
import { succeeded } from "../probe-queue.js";
import { expectRefusedQueue } from "./connect.js";

const DISCOVERY = { discovery: true };
/** Of a longer log, only this much is read. */
const MAX_LOG_BYTES = 256 * 1024;
/** The header's fields. nvme-cli first reads only these. */
const HEADER_FIELDS_BYTES = 20;
const MIN_ADMIN_QUEUE_ENTRIES = 32;
/** With this CNTLID an entry says that any of a subsystem's static controllers will do. */
const ANY_STATIC_CONTROLLER = 0xfffe;
const CHANGED = "the discovery log changed while it was being read";

interface Start extends Decoded<typeof DiscoveryHeader> {
  readonly controller: ProbeController;
  /** The length of the log, or of as much as is checked. */
  readonly logBytes: number;
}

export const discovery: Family = {
  name: "discovery",
  title: "Discovery",
  checks: [
    {
      id: "discovery.controller-type",
      title: "A discovery controller says that it is one",
      rule: 'From NVMe 1.4 on, CNTRLTYPE is 2 in a discovery controller (Base, "Identify Controller Data Structure").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller(DISCOVERY);
        const { cntrltype } = controller.identity;
        if (!isAtLeast(controller, 1, 4) && cntrltype === 0)
          probe.skip("the controller is older than NVMe 1.4");
        probe.expect(cntrltype === ControllerType.discovery, {
          sent: "Identify Controller",
          expected: "CNTRLTYPE 2",
          received: `CNTRLTYPE ${cntrltype}`,
        });
      },
    },
    {
      id: "discovery.header",
      title: "The log is in the one defined format",
      rule: 'A discovery controller has the discovery log, and its RECFMT is 0 (Base, "Discovery Log Page").',
      severity: "fail",
      *run(probe) {
        const { recfmt, numrec } = yield* readStart(probe);
        probe.expect(recfmt === 0, {
          sent: "Get Log Page for the log's header",
          expected: "RECFMT 0",
          received: `RECFMT ${recfmt}, with NUMREC ${numrec.toString()}`,
        });
      },
    },
    {
      id: "discovery.short-read",
      title: "The header's fields can be read alone",
      rule: 'A host may read just the start of a log, as nvme-cli does to learn its length (Base, "Get Log Page command").',
      severity: "warn",
      *run(probe) {
        const start = yield* readStart(probe);
        const whole = yield* read(start.controller, 0, DiscoveryHeader.size);
        const part = yield* read(start.controller, 0, HEADER_FIELDS_BYTES);
        yield* skipIfChanged(probe, start);
        expectSame(probe, part, whole, 0, `Get Log Page for ${HEADER_FIELDS_BYTES} bytes`);
      },
    },
    {
      id: "discovery.generation",
      title: "One generation has one log",
      rule: 'GENCTR changes whenever the log does, so two readings with one GENCTR are the same (Base, "Discovery Log Page").',
      severity: "fail",
      *run(probe) {
        const start = yield* readStart(probe);
        const bytes = Math.min(start.logBytes, PAGE_BYTES);
        const first = yield* read(start.controller, 0, bytes);
        const second = yield* read(start.controller, 0, bytes);
        yield* skipIfChanged(probe, start);
        expectSame(probe, second, first, 0, "the same Get Log Page twice, with GENCTR unchanged");
      },
    },
    {
      id: "discovery.offset",
      title: "The log can be read from an offset",
      rule: 'A discovery controller claims extended data in LPA and takes an offset, by which hosts fetch the entries after the header (Base, "Get Log Page command").',
      severity: "warn",
      *run(probe) {
        const start = yield* readStart(probe);
        const { controller, logBytes } = start;
        if (start.numrec === 0n) probe.skip("the discovery log has no entries");
        const whole = yield* read(controller, 0, Math.min(logBytes, PAGE_BYTES));
        const { size } = DiscoveryHeader;
        const rest = yield* read(controller, size, whole.length - size);
        yield* skipIfChanged(probe, start);
        const { lpa } = controller.identity;
        probe.expect((lpa & Lpa.extendedData) !== 0, {
          sent: "Identify Controller",
          expected: "bit 2 of LPA set",
          received: `LPA ${hex(lpa)}`,
        });
        expectSame(probe, rest, whole, size, `Get Log Page from offset ${size}`);
      },
    },
    {
      id: "discovery.past-first-page",
      title: "A long log is whole past its first 4 KiB",
      rule: 'Every entry that NUMREC counts is there, whether a host reads the log at once or 4 KiB at a time (Base, "Discovery Log Page").',
      severity: "warn",
      *run(probe) {
        const start = yield* readStart(probe);
        if (start.logBytes <= PAGE_BYTES) {
          probe.skip("the discovery log fits in 4 KiB; give the target four entries or more");
        }
        const { flaw } = yield* readLongLog(probe, start);
        probe.expect(
          !flaw,
          flaw ?? {
            sent: `Get Log Page for ${start.logBytes} bytes, at once and in pages`,
            expected: "the same entries both ways, and none blank",
            received: "just that",
          },
        );
      },
    },
    {
      id: "discovery.entries",
      title: "Each entry is well formed",
      rule: 'An entry has a defined TRTYPE and SUBTYPE, a SUBNQN, a CNTLID that is not reserved, and an ASQSZ of at least 32 (Base, "Discovery Log Page").',
      severity: "fail",
      *run(probe) {
        for (const [index, entry] of (yield* readEntries(probe)).entries()) {
          const { trtype, subtype, subnqn, cntlid, asqsz } = entry;
          const isSound =
            Object.values<number>(TransportType).includes(trtype) &&
            Object.values<number>(SubsystemType).includes(subtype) &&
            subnqn.trim() !== "" &&
            (cntlid <= MAX_CONTROLLER_ID || cntlid >= ANY_STATIC_CONTROLLER) &&
            asqsz >= MIN_ADMIN_QUEUE_ENTRIES;
          probe.expect(isSound, {
            sent: `Get Log Page for entry ${index}`,
            expected:
              "TRTYPE 1 to 3 or 254, SUBTYPE 1 to 3, an NQN, a valid CNTLID and ASQSZ 32 or more",
            received: `TRTYPE ${trtype}, SUBTYPE ${subtype}, SUBNQN ${printableJson(subnqn)}, CNTLID ${hex(cntlid)} and ASQSZ ${asqsz}`,
          });
        }
      },
    },
    {
      id: "discovery.addresses",
      title: "Each entry has an address that a host can dial",
      rule: 'TRADDR and TRSVCID are in the form that ADRFAM names. A wildcard such as 0.0.0.0 leads a host to itself (Base, "Discovery Log Page").',
      severity: "warn",
      *run(probe) {
        for (const [index, entry] of (yield* readEntries(probe)).entries()) {
          const [traddr, trsvcid] = [entry.traddr.trimEnd(), entry.trsvcid.trimEnd()];
          const { form, isMet } = judgeAddress(entry.adrfam, traddr, trsvcid);
          probe.expect(isMet, {
            sent: `Get Log Page for entry ${index}`,
            expected: form,
            received: `ADRFAM ${entry.adrfam}, TRADDR ${printableJson(traddr)} and TRSVCID ${printableJson(trsvcid)}`,
          });
        }
      },
    },
    {
      id: "discovery.lists-subsystem",
      title: "The log lists the subsystem that is being checked",
      rule: 'The log has an entry for each subsystem that the host may use, or a host that relies on discovery never finds it (Base, "Discovery Controller").',
      severity: "warn",
      *run(probe) {
        const { subnqn } = probe.endpoint();
        const entries = yield* readEntries(probe);
        const isListed = entries.some(
          (each) => each.subtype === SubsystemType.nvme && each.subnqn.trim() === subnqn,
        );
        if (!isListed && (yield* readStart(probe)).numrec > entries.length) {
          probe.skip("not all of the discovery log could be read");
        }
        probe.expect(isListed, {
          sent: "Get Log Page for the discovery log",
          expected: `an entry for ${printableJson(subnqn)}`,
          received: `${isListed ? "one" : "none"}, among ${entries.length}`,
        });
      },
    },
    {
      id: "discovery.no-io-queues",
      title: "A discovery controller has no I/O queues",
      rule: 'A discovery controller has only an admin queue, so it refuses a Connect for any other (Base, "Discovery Controller").',
      severity: "fail",
      *run(probe) {
        yield* expectRefusedQueue(probe, yield* probe.controller(DISCOVERY), 1);
      },
    },
  ],
};

/** Nothing here reads past the log's end, which has crashed real targets. */
function* read(controller: ProbeController, offset: number, bytes: number): Task<Uint8Array> {
  const reply = yield* controller.getLog(LogId.discovery, bytes, { offset });
  return succeeded(reply).data;
}

/** A new discovery controller, and its log's header. */
function* readStart(probe: Probe): Task<Start> {
  const controller = yield* probe.controller(DISCOVERY);
  const header = DiscoveryHeader.decode(yield* read(controller, 0, DiscoveryHeader.size));
  const allBytes = DiscoveryHeader.size + Number(header.numrec) * DiscoveryEntry.size;
  return { ...header, controller, logBytes: Math.min(allBytes, MAX_LOG_BYTES) };
}

function* skipIfChanged(probe: Probe, { controller, genctr }: Start): Task<void> {
  const now = DiscoveryHeader.decode(yield* read(controller, 0, DiscoveryHeader.size));
  if (now.genctr !== genctr) probe.skip(CHANGED);
}

/** Expects `part` to be what `whole` has from `offset` on. */
function expectSame(
  probe: Probe,
  part: Uint8Array,
  whole: Uint8Array,
  offset: number,
  sent: string,
): void {
  const at = part.findIndex((byte, i) => byte !== whole[offset + i]);
  probe.expect(at < 0, {
    sent,
    expected: "the same bytes as in a reading from the start",
    received: at < 0 ? "the same" : `a difference at byte ${offset + at} of the log`,
  });
}

function entriesIn(log: Uint8Array): DiscoveryEntry[] {
  const { size } = DiscoveryEntry;
  const length = (log.length - DiscoveryHeader.size) / size;
  return Array.from({ length }, (_, i) =>
    DiscoveryEntry.decode(log, DiscoveryHeader.size + i * size),
  );
}

/** The whole log. If it breaks past its first page, that page alone, and what is wrong. */
function* readLongLog(probe: Probe, start: Start): Task<{ log: Uint8Array; flaw?: Evidence }> {
  const { controller, logBytes } = start;
  const first = yield* read(controller, 0, Math.min(logBytes, PAGE_BYTES));
  const log = new Uint8Array(logBytes);
  log.set(first);
  let flaw: Evidence | undefined;
  try {
    for (let at = PAGE_BYTES; at < logBytes; at += PAGE_BYTES) {
      log.set(yield* read(controller, at, Math.min(logBytes - at, PAGE_BYTES)), at);
    }
    const atOnce = yield* read(controller, 0, Math.min(logBytes, controller.maxTransferBytes));
    flaw = flawPastFirstPage(log, atOnce);
  } catch (error) {
    if (!(error instanceof Breach)) throw error;
    flaw = error.evidence;
  }
  const canAsk = flaw === undefined || !controller.admin.lostBy;
  if (canAsk) yield* skipIfChanged(probe, start);
  return flaw ? { log: first, flaw } : { log };
}

function flawPastFirstPage(inPages: Uint8Array, atOnce: Uint8Array): Evidence | undefined {
  const indexAt = (at: number): number =>
    Math.floor((at - DiscoveryHeader.size) / DiscoveryEntry.size);
  const sent = `Get Log Page for ${inPages.length} bytes in pages, and for ${atOnce.length} at once`;
  const at = atOnce.findIndex((byte, i) => i >= PAGE_BYTES && byte !== inPages[i]);
  if (at >= 0) {
    const received = `a difference at byte ${at}, in entry ${indexAt(at)}`;
    return { sent, expected: "the same bytes both ways", received };
  }
  const blank = entriesIn(inPages).findIndex(
    ({ subnqn }, index) => index >= indexAt(PAGE_BYTES) && subnqn.trim() === "",
  );
  if (blank < 0) return undefined;
  return { sent, expected: "a SUBNQN in each entry", received: `none in entry ${blank}` };
}

/** Those that can be trusted, so that a log which breaks past its first page draws one warning. */
export function* readEntries(probe: Probe): Task<DiscoveryEntry[]> {
  const entries = entriesIn((yield* readLongLog(probe, yield* readStart(probe))).log);
  return entries.length > 0 ? entries : probe.skip("the discovery log has no entries");
}

function judgeAddress(
  adrfam: number,
  traddr: string,
  trsvcid: string,
): { form: string; isMet: boolean } {
  const isDialable =
    /^\d+$/.test(trsvcid) && +trsvcid > 0 && +trsvcid <= 0xffff && !isWildcard(traddr);
  switch (adrfam) {
    case AddressFamily.ipv4: {
      const isMet = isDialable && /^[\d.]+$/.test(traddr) && !isBadIpv4(traddr);
      return { form: "an IPv4 address that is no wildcard, and a port", isMet };
    }
    case AddressFamily.ipv6: {
      const isMet = isDialable && /^[\da-f.]*:[\da-f:.]+(%\S+)?$/i.test(traddr);
      return { form: "an IPv6 address that is no wildcard, and a port", isMet };
    }
    case AddressFamily.fibreChannel: {
      const isMet = /^nn-(0x)?[\da-f]{16}:pn-(0x)?[\da-f]{16}$/i.test(traddr);
      return { form: "a node name and a port name, as nn-0x…:pn-0x…", isMet };
    }
    default:
      return { form: "an address", isMet: traddr !== "" };
  }
}
