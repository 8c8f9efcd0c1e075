import { AdminOpcode, Cns, IDENTIFY_BYTES, IoOpcode, statusCode } from "@nvmeof/nvme";
import {
  decodeTransfer,
  DIGEST_BYTES,
  Initialize,
  MAX_PDA,
  MIN_H2C_DATA_BYTES,
  PduFlag,
  PduType,
  type TcpHostSettings,
} from "@nvmeof/transport-tcp";
import { crc32c, NS_PER_MS, type Task } from "@nvmeof/wire";
import { blocksWithin } from "../borrowed-blocks.js";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { isExcused, openDisk } from "../disk.js";
import { Breach } from "../evidence.js";
import type { Pdu } from "../links/pdu.js";
import {
  type InitializeFields,
  MAX_PDUS,
  MAX_READ_BYTES,
  openTapped,
  openTcpLink,
  seizeAdminLink,
  tcpOf,
  type TcpLink,
} from "../links/tcp-link.js";
import { checkFullCapsule, prepareWrite, type TrialWrite } from "../links/trial-write.js";
import type { Probe } from "../probe.js";

export const IDENTIFY = { opcode: AdminOpcode.identify, cdw10: Cns.controller };
/** 64 bytes, which no header fills exactly. */
const WIDE_HPDA = 15;
const MAX_WRITE_BYTES = 1024 * 1024;
/** Whole dwords, but out of step with every block and page. */
const ODD_PIECE_BYTES = 1000;
/** An R2T that did not wait for the data of the one before would have come by now. */
const NEXT_R2T_NS = 20 * NS_PER_MS;

type Digest = "headerDigest" | "dataDigest";

export const tcp: Family = {
  name: "tcp",
  title: "NVMe/TCP",
  checks: [
    {
      id: "tcp.icresp",
      title: "An ICReq gets a sound ICResp",
      rule: 'An ICResp is 128 bytes long, has PFV 0, a CPDA of at most 31 and a MAXH2CDATA of whole dwords, which should be 4,096 or more, and enables no digest that the host did not ask for (TCP, "Initialize Connection Response PDU").',
      severity: "fail",
      *run(probe) {
        const link = yield* openTcpLink(probe);
        const asked = Initialize.decode(link.sendIcReq()).dgst;
        const sent = `ICReq with DGST ${hex(asked)}`;
        const { hlen, plen, pfv, pda, dgst, limit } = yield* takeIcResp(link, sent);
        const isWhole = hlen === Initialize.size && plen === Initialize.size && pfv === 0;
        probe.expect(isWhole && pda <= MAX_PDA && !(dgst & ~asked) && limit % 4 === 0, {
          sent,
          expected:
            "HLEN and PLEN 128, PFV 0, CPDA up to 31, no other digest, and MAXH2CDATA in whole dwords",
          received: `HLEN ${hlen}, PLEN ${plen}, PFV ${pfv}, CPDA ${pda}, DGST ${hex(dgst)} and MAXH2CDATA ${limit}`,
        });
        const expected = `MAXH2CDATA of at least ${MIN_H2C_DATA_BYTES}`;
        probe.prefer(limit >= MIN_H2C_DATA_BYTES, { sent, expected, received: `${limit}` });
      },
    },
    {
      id: "tcp.digests",
      title: "Digests that were agreed are there, and right",
      rule: 'Once a digest is enabled, every PDU that can have it has its flag and its CRC-32C (TCP, "PDU Header and Data Digests").',
      severity: "fail",
      *run(probe) {
        const { headerDigest, dataDigest } = yield* grantedDigests(probe);
        if (!headerDigest && !dataDigest) probe.skip("the target declines both digests");
        const link = yield* seizeAdminLink(probe, { headerDigest, dataDigest });
        const sent = `Identify, on a connection with DGST ${hex(link.terms.dgst)}`;
        for (const pdu of yield* identify(link, sent)) {
          if (headerDigest) expectDigest(probe, sent, pdu, "headerDigest");
          if (dataDigest && pdu.type === PduType.c2hData) {
            expectDigest(probe, sent, pdu, "dataDigest");
          }
        }
      },
    },
    {
      id: "tcp.alignment",
      title: "Data is aligned as the host asks",
      rule: 'A host may ask for any HPDA up to 31, and the data of each C2HData then starts at a multiple of it (TCP, "Initialize Connection Request PDU").',
      severity: "warn",
      *run(probe) {
        const bytes = (WIDE_HPDA + 1) * 4;
        const sent = `ICReq with HPDA ${WIDE_HPDA}`;
        const link = yield* probe.orLoss(seizeAdminLink(probe, { hpda: WIDE_HPDA }));
        if (link instanceof Breach) {
          throw new Breach({ sent, expected: "a connection", received: link.evidence.received });
        }
        for (const pdu of dataOf(yield* identify(link, `${sent}, and Identify`))) {
          probe.expect(pdu.pdo > 0 && pdu.pdo % bytes === 0, {
            sent: `${sent}, and Identify`,
            expected: `a PDO that is a multiple of ${bytes}`,
            received: pdu.describe(),
          });
        }
      },
    },
    {
      id: "tcp.c2h-data",
      title: "Read data comes in order, and its end is marked",
      rule: 'The C2HData PDUs of a command run on from offset 0 to the end of its buffer, and only the last has LAST_PDU (TCP, "Controller to Host Command Data Buffer Transfers").',
      severity: "fail",
      *run(probe) {
        const { controller, links } = yield* openTapped(probe);
        const disk = yield* openDisk(probe, yield* controller.bringUp());
        const blocks = blocksWithin(disk, MAX_READ_BYTES);
        const bytes = blocks * disk.extendedBytes;
        const link = links.at(-1)!.seize();
        link.sendCommand(disk.queue.qid, disk.command(IoOpcode.read, 0, blocks), bytes);
        const sent = `a Read of ${bytes} bytes`;
        const answer = yield* link.answer({ sent, expected: "its data" });
        const last = answer.at(-1)!;
        if (last.type === PduType.capsuleResp && isExcused({ code: statusCode(last.status) })) {
          probe.skip(`namespace ${disk.nsid} answers a read with ${last.describe()}`);
        }
        const pdus = dataOf(successful(answer, sent));
        let moved = 0;
        for (const pdu of pdus) {
          const { offset, length } = decodeTransfer(pdu.view, 0);
          const isLast = pdu === pdus.at(-1);
          const isMarked = (pdu.flags & PduFlag.last) !== 0;
          probe.expect(offset === moved && length === pdu.data.length && isMarked === isLast, {
            sent,
            expected: `DATAO ${moved}, a DATAL that fits PLEN, and LAST_PDU ${isLast ? "set" : "clear"}`,
            received: pdu.describe(),
          });
          moved += length;
        }
        const received = `${moved} bytes, and success`;
        probe.expect(moved === bytes, { sent, expected: "all of them", received });
      },
    },
    {
      id: "tcp.success-flag",
      title: "A host that counts on SQHD gets a response capsule",
      rule: 'SUCCESS in a C2HData takes the place of the response capsule, and so of its SQHD. It is for hosts that have turned SQHD updates off (TCP, "Controller to Host Command Data Buffer Transfers").',
      severity: "warn",
      *run(probe) {
        const sent = "Identify, on a queue whose Connect left SQ flow control on";
        const last = (yield* identify(yield* seizeAdminLink(probe), sent)).at(-1)!;
        probe.expect(last.type === PduType.capsuleResp, {
          sent,
          expected: "a CapsuleResp after the data",
          received: last.describe(),
        });
      },
    },
    {
      id: "tcp.r2t",
      title: "Write data is asked for in order, and taken in the largest PDUs",
      rule: 'The R2Ts of a command run on from offset 0 to the end of its buffer, no more are outstanding than MAXR2T allows, and an H2CData may be as long as MAXH2CDATA (TCP, "Host to Controller Command Data Buffer Transfers").',
      severity: "fail",
      writes: true,
      run: (probe) => writeByR2t(probe, MAX_WRITE_BYTES, Infinity),
    },
    {
      id: "tcp.h2c-pieces",
      title: "An R2T may be answered in several PDUs",
      rule: 'A host may send what an R2T asks for in any number of H2CData PDUs (TCP, "Host to Controller Command Data Buffer Transfers").',
      severity: "fail",
      writes: true,
      run: (probe) => writeByR2t(probe, 16 * 1024, ODD_PIECE_BYTES),
    },
    {
      id: "tcp.in-capsule",
      title: "A capsule may be as full as IOCCSZ says",
      rule: 'An I/O command may carry as much data in its capsule as IOCCSZ leaves room for (TCP, "Capsules").',
      severity: "fail",
      writes: true,
      *run(probe) {
        tcpOf(probe, probe.dial());
        yield* checkFullCapsule(probe);
      },
    },
  ],
};

function* takeIcResp(link: TcpLink, sent: string): Task<InitializeFields> {
  const question = { sent, expected: "an ICResp of 128 bytes" };
  const pdu = yield* link.inbox.take(question);
  if (pdu.type === PduType.icResp && pdu.bytes.length >= Initialize.size) return link.terms;
  throw new Breach({ ...question, received: `${pdu.describe()}, with PLEN ${pdu.bytes.length}` });
}

/** Which digests the target enables when it is asked for both. */
export function* grantedDigests(probe: Probe): Task<Record<Digest, boolean>> {
  const link = yield* openTcpLink(probe);
  link.sendIcReq({ dgst: PduFlag.headerDigest | PduFlag.dataDigest });
  const { dgst } = yield* takeIcResp(link, "ICReq with both digests");
  return {
    headerDigest: (dgst & PduFlag.headerDigest) !== 0,
    dataDigest: (dgst & PduFlag.dataDigest) !== 0,
  };
}

function successful(answer: Pdu[], sent: string): Pdu[] {
  const last = answer.at(-1)!;
  if (!last.isSuccess) throw new Breach({ sent, expected: "success", received: last.describe() });
  return answer;
}

function* successfulAnswer(link: TcpLink, sent: string): Task<Pdu[]> {
  return successful(yield* link.answer({ sent, expected: "success" }), sent);
}

function* identify(link: TcpLink, sent: string): Task<Pdu[]> {
  link.sendCommand(0, IDENTIFY, IDENTIFY_BYTES);
  const pdus = yield* successfulAnswer(link, sent);
  if (dataOf(pdus).length > 0) return pdus;
  throw new Breach({ sent, expected: "C2HData", received: "success, with no data" });
}

const dataOf = (pdus: readonly Pdu[]): Pdu[] => pdus.filter(({ type }) => type === PduType.c2hData);

function expectDigest(probe: Probe, sent: string, pdu: Pdu, kind: Digest): void {
  const { bytes, hlen, view, flags } = pdu;
  const [name, covered, at] =
    kind === "headerDigest"
      ? (["HDGST", bytes.subarray(0, hlen), hlen] as const)
      : (["DDGST", pdu.data, bytes.length - DIGEST_BYTES] as const);
  const isThere = (flags & PduFlag[kind]) !== 0 && at + DIGEST_BYTES <= bytes.length;
  const found = isThere ? `${name} ${hex(view.getUint32(at, true))}` : `no ${name}`;
  const expected = `${name} ${hex(crc32c(covered))}`;
  probe.expect(found === expected, { sent, expected, received: `${found} in ${pdu.describe()}` });
}

/** An I/O queue's link, and a write for it that has yet to be sent. */
export function* seizeForWrite(
  probe: Probe,
  maxBytes: number,
  changes?: Partial<TcpHostSettings>,
): Task<{ link: TcpLink; write: TrialWrite }> {
  const { controller, links } = yield* openTapped(probe, changes);
  const write = yield* prepareWrite(probe, yield* controller.bringUp(), maxBytes);
  return { link: links.at(-1)!.seize(), write };
}

function* writeByR2t(probe: Probe, maxBytes: number, maxPieceBytes: number): Task<void> {
  const { link, write } = yield* seizeForWrite(probe, maxBytes);
  const { data } = write;
  const pieceBytes = Math.min(maxPieceBytes, link.terms.limit, data.length);
  const sent = `a Write of ${data.length} bytes, with MAXR2T 0 and H2CData of up to ${pieceBytes} bytes`;
  link.sendCommand(write.queue.qid, write.command, data.length);
  for (let moved = 0, count = 0; moved < data.length; count++) {
    if (count === MAX_PDUS) probe.skip(`the target asks for one write in over ${MAX_PDUS} R2Ts`);
    const question = { sent, expected: `an R2T from offset ${moved}, within the buffer` };
    const pdu = yield* link.inbox.take(question);
    const { cccid, offset, length } = decodeTransfer(pdu.view, 0);
    const isNext = cccid === 0 && offset === moved && length > 0 && offset + length <= data.length;
    probe.expect(pdu.type === PduType.r2t && isNext, { ...question, received: pdu.describe() });
    moved += length;
    if (count === 0 && (yield* probe.watch(() => link.inbox.hasNews, NEXT_R2T_NS))) {
      const early = { sent, expected: "nothing more until that R2T has had its data" };
      throw new Breach({ ...early, received: (yield* link.inbox.take(early)).describe() });
    }
    link.sendData(pdu, data, pieceBytes);
  }
  yield* successfulAnswer(link, sent);
  yield* write.expectStored(sent);
}
