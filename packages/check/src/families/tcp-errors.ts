/**
 * What an NVMe/TCP target does with a PDU that is at fault. Each ends only a connection of the
 * check's own, but a frail target could take it worse, so all need leave to write.
 */

import { IDENTIFY_BYTES, SglType, Status, statusCode } from "@nvmeof/nvme";
import {
  decodeTransfer,
  FatalError,
  Initialize,
  PduFlag,
  PduType,
  SHORT_HEADER_BYTES,
  Terminate,
} from "@nvmeof/transport-tcp";
import { payloadOf, type Task, wordsFor } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { Breach, NoAnswer, type Question } from "../evidence.js";
import type { Pdu } from "../links/pdu.js";
import { openTcpLink, seizeAdminLink, type TcpLink } from "../links/tcp-link.js";
import type { Probe } from "../probe.js";
import { grantedDigests, IDENTIFY, seizeForWrite } from "./tcp.js";

const UNKNOWN_FORMAT = { pfv: 0x7f };
const UNKNOWN_FORMAT_SENT = `ICReq with PFV ${UNKNOWN_FORMAT.pfv}`;
const SMALL_WRITE_BYTES = 4096;

export const tcpErrors: Family = {
  name: "tcp-errors",
  title: "NVMe/TCP's errors",
  checks: [
    {
      id: "tcp-errors.unknown-format",
      title: "An unknown PDU format is refused",
      rule: 'Only PFV 0 is defined, so an ICReq with another is a fatal error (TCP, "Initialize Connection Request PDU").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const link = yield* openTcpLink(probe);
        link.sendIcReq(UNKNOWN_FORMAT);
        const { unsupportedParameter, invalidHeaderField } = FatalError;
        yield* expectEnd(
          probe,
          link,
          UNKNOWN_FORMAT_SENT,
          unsupportedParameter,
          invalidHeaderField,
        );
      },
    },
    {
      id: "tcp-errors.termination-request",
      title: "A fatal error is named before the connection ends",
      rule: 'A controller that meets a fatal error sends a C2HTermReq, with the place of the field at fault and the header that held it (TCP, "Transport Error Handling").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const link = yield* openTcpLink(probe);
        const header = link.sendIcReq(UNKNOWN_FORMAT);
        const sent = UNKNOWN_FORMAT_SENT;
        const pfvAt = Initialize.offsetOf("pfv");
        const question = { sent, expected: `C2HTermReq with FEI ${pfvAt}, the offset of PFV` };
        const pdu = yield* takeOrBreach(probe, link, question);
        const { hlen, fei } = Terminate.decode(pdu.bytes);
        const isNamed = pdu.type === PduType.c2hTermReq && fei === pfvAt;
        probe.expect(isNamed && hlen === Terminate.size, { ...question, received: pdu.describe() });
        const echo = pdu.bytes.subarray(Terminate.size);
        const isEcho = Buffer.compare(echo, header) === 0;
        probe.expect(isEcho, {
          sent,
          expected: "the ICReq as the data of the C2HTermReq",
          received: isEcho ? "the ICReq" : `${echo.length} other bytes`,
        });
      },
    },
    {
      id: "tcp-errors.before-icreq",
      title: "No command is taken before the ICReq",
      rule: 'A connection begins with an ICReq, and any other PDU in its place is a fatal error (TCP, "Transport Error Handling").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const link = yield* openTcpLink(probe);
        link.sendCommand(0, IDENTIFY, IDENTIFY_BYTES);
        yield* expectEnd(probe, link, "a CapsuleCmd as the first PDU", FatalError.sequenceError);
      },
    },
    {
      id: "tcp-errors.header-digest",
      title: "A bad header digest ends the connection",
      rule: 'A header whose digest is wrong cannot be trusted for its length, so it is a fatal error (TCP, "Digest Error handling").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const digests = yield* grantedDigests(probe);
        if (!digests.headerDigest) probe.skip("the target declines the header digest");
        const link = yield* seizeAdminLink(probe, digests);
        link.writer.spoiledDigest = PduFlag.headerDigest;
        link.sendCommand(0, IDENTIFY, IDENTIFY_BYTES);
        const sent = "Identify, with one bit of its HDGST wrong";
        yield* expectEnd(probe, link, sent, FatalError.headerDigestError);
      },
    },
    {
      id: "tcp-errors.data-digest",
      title: "A bad data digest fails its command, and no more",
      rule: 'A write whose data digest is wrong does not succeed. It gets Transient Transport Error, and the connection should go on (TCP, "Digest Error handling").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const digests = yield* grantedDigests(probe);
        if (!digests.dataDigest) probe.skip("the target declines the data digest");
        const { link, write } = yield* seizeForWrite(probe, SMALL_WRITE_BYTES, digests);
        const question = {
          sent: `a Write of ${write.data.length} bytes, with one bit of each DDGST wrong`,
          expected: "CapsuleResp: transient-transport-error",
        };
        link.writer.spoiledDigest = PduFlag.dataDigest;
        link.sendCommand(write.queue.qid, write.command, write.data.length);
        const last = yield* probe.orLoss(link.answerR2ts(question, write.data));
        if (last instanceof NoAnswer) {
          probe.prefer(false, last.evidence);
          return;
        }
        const evidence = { ...question, received: last.describe() };
        if (last.isSuccess) throw new Breach(evidence);
        const isResponse = last.type === PduType.capsuleResp;
        probe.prefer(
          isResponse && statusCode(last.status) === Status.transientTransportError,
          evidence,
        );
      },
    },
    {
      id: "tcp-errors.data-out-of-range",
      title: "Data outside its R2T ends the connection",
      rule: 'An H2CData that lies outside the range of its R2T is a fatal error (TCP, "Host to Controller Command Data Buffer Transfers").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const { link, write } = yield* seizeForWrite(probe, SMALL_WRITE_BYTES);
        const { data } = write;
        link.sendCommand(write.queue.qid, write.command, data.length);
        const question = { sent: `a Write of ${data.length} bytes`, expected: "an R2T" };
        const r2t = yield* link.inbox.take(question);
        if (r2t.type !== PduType.r2t) throw new Breach({ ...question, received: r2t.describe() });
        // The offset is what is wrong. Too great a length has crashed targets that trusted it.
        const piece = data.subarray(0, 4);
        const stray = { ...decodeTransfer(r2t.view, 0), offset: data.length, length: piece.length };
        link.writer.transfer(PduType.h2cData, PduFlag.last, stray, payloadOf(piece));
        const sent = `H2CData at offset ${stray.offset}, in answer to ${r2t.describe()}`;
        yield* expectEnd(probe, link, sent, FatalError.dataOutOfRange, FatalError.sequenceError);
      },
    },
    {
      id: "tcp-errors.sgl-type",
      title: "A keyed SGL is refused with a status",
      rule: 'A command whose SGL descriptor is of a type that TCP does not have gets SGL Descriptor Type Invalid (TCP, "Command Data Buffers and SGLs").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const link = yield* seizeAdminLink(probe);
        link.sendCommand(0, IDENTIFY, IDENTIFY_BYTES, SglType.keyed);
        const question = {
          sent: "Identify, with a Keyed SGL Data Block descriptor",
          expected: "CapsuleResp: sgl-descriptor-type-invalid",
        };
        const pdu = yield* takeOrBreach(probe, link, question);
        const isResponse = pdu.type === PduType.capsuleResp;
        probe.expect(isResponse && statusCode(pdu.status) === Status.sglDescriptorTypeInvalid, {
          ...question,
          received: pdu.describe(),
        });
      },
    },
    {
      id: "tcp-errors.host-termination",
      title: "The host's termination request ends the connection",
      rule: 'A controller answers an H2CTermReq by ending the connection (TCP, "Transport Error Handling").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const link = yield* seizeAdminLink(probe);
        const violation = { fes: FatalError.sequenceError, reason: "a check" };
        link.writer.terminate(PduType.h2cTermReq, violation, new Uint8Array(SHORT_HEADER_BYTES));
        const question = { sent: "H2CTermReq", expected: "the end of the connection" };
        const answer = yield* probe.orLoss(link.inbox.take(question));
        if (answer instanceof NoAnswer) probe.expect(true, answer.evidence);
        else throw new Breach({ ...question, received: answer.describe() });
      },
    },
  ],
};

/** The next PDU. A connection that ends in its place breaks the check's rule, and no more than that. */
function* takeOrBreach(probe: Probe, link: TcpLink, question: Question): Task<Pdu> {
  const answer = yield* probe.orLoss(link.inbox.take(question));
  if (answer instanceof NoAnswer) throw new Breach(answer.evidence);
  return answer;
}

/** A connection that ends without a word will do here, as one check alone asks for the C2HTermReq. */
function* expectEnd(probe: Probe, link: TcpLink, sent: string, ...statuses: number[]): Task<void> {
  const names = statuses.map((fes) => wordsFor(FatalError, fes)).join(" or ");
  const question = { sent, expected: `C2HTermReq for ${names}, or the end of the connection` };
  const answer = yield* probe.orLoss(link.inbox.take(question));
  if (answer instanceof NoAnswer) {
    probe.expect(true, answer.evidence);
    return;
  }
  const evidence = { ...question, received: answer.describe() };
  if (answer.type !== PduType.c2hTermReq) throw new Breach(evidence);
  probe.prefer(statuses.includes(Terminate.decode(answer.bytes).fes), evidence);
}
