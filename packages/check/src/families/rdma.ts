import { AdminOpcode, Cns, Command, IDENTIFY_BYTES, SglType, Status } from "@nvmeof/nvme";
import { Access } from "@nvmeof/rdma";
import {
  AcceptData,
  describeRejection,
  RejectData,
  RejectStatus,
  RequestData,
} from "@nvmeof/transport-rdma";
import type { Task } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { Breach } from "../evidence.js";
import {
  type ConnectionAnswer,
  rdmaOf,
  type RdmaReply,
  requestQueuePair,
  tappedRdmaController,
} from "../links/rdma-link.js";
import { checkFullCapsule, prepareFullCapsule } from "../links/trial-write.js";
import type { Probe } from "../probe.js";
import { succeeded } from "../probe-queue.js";

/** What Linux's host asks for its admin queue. */
const ADMIN_REQUEST = { qid: 0, hrqsize: 32, hsqsize: 31 };
/** Registered memory on each side of the buffer that a command names, and what it is filled with. */
const MARGIN = { bytes: 516, fill: 0xa5 };
/** An SGL descriptor type that the standard reserves. */
const RESERVED_SGL_TYPE = 0xe0;

export const rdma: Family = {
  name: "rdma",
  title: "NVMe/RDMA",
  checks: [
    {
      id: "rdma.accept",
      title: "A queue pair is accepted with room for its commands",
      rule: 'The private data of an accept has 32 bytes, with RECFMT 0 and a CRQSIZE no less than the HSQSIZE that was asked for (RDMA, "RDMA_CM_ACCEPT Private Data Format").',
      severity: "fail",
      *run(probe) {
        const sent = `a request for an admin queue, with HSQSIZE ${ADMIN_REQUEST.hsqsize}`;
        const expected = `an accept with RECFMT 0, and CRQSIZE ${ADMIN_REQUEST.hsqsize} or more`;
        const request = RequestData.encode(ADMIN_REQUEST);
        const answer = yield* requestQueuePair(probe, request, { sent, expected });
        const { isAccepted, privateData } = answer;
        const accept =
          isAccepted && privateData.length >= AcceptData.size && AcceptData.decode(privateData);
        const isSound = accept && accept.recfmt === 0 && accept.crqsize >= ADMIN_REQUEST.hsqsize;
        probe.expect(isSound, { sent, expected, received: describeAnswer(answer) });
      },
    },
    {
      id: "rdma.unknown-format",
      title: "Private data in an unknown format is rejected",
      rule: 'A request whose RECFMT is not 0 is rejected, with the status Invalid RECFMT (RDMA, "RDMA_CM_REJECT Private Data Format").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const request = RequestData.encode({ ...ADMIN_REQUEST, recfmt: 0x7f });
        const sent = "a request with RECFMT 127";
        yield* expectRejection(probe, request, sent, RejectStatus.invalidRecordFormat);
      },
    },
    {
      id: "rdma.no-private-data",
      title: "A request without private data is rejected",
      rule: 'A request that lacks its 32 bytes of private data is rejected, with the status Invalid Private Data Length (RDMA, "RDMA_CM_REJECT Private Data Format").',
      severity: "fail",
      writes: true,
      *run(probe) {
        rdmaOf(probe, probe.dial());
        if (probe.endpoint().scheme !== "iwarp") {
          probe.skip(
            "InfiniBand's connection manager pads private data, so only iWARP can show this",
          );
        }
        const sent = "a request with no private data";
        yield* expectRejection(
          probe,
          new Uint8Array(0),
          sent,
          RejectStatus.invalidPrivateDataLength,
        );
      },
    },
    {
      id: "rdma.keyed-sgl",
      title: "Data goes exactly where a keyed SGL points",
      rule: 'A controller writes only the range that a Keyed SGL Data Block descriptor names, and leaves its key valid unless the descriptor asks otherwise (RDMA, "Key Management").',
      severity: "fail",
      *run(probe) {
        const { reply, memory, usual } = yield* identifyBy(probe, SglType.keyed);
        const { sent } = succeeded(reply);
        const wanted = Buffer.alloc(memory.length, MARGIN.fill);
        wanted.set(usual, MARGIN.bytes);
        const at = wanted.findIndex((byte, index) => byte !== memory[index]);
        probe.expect(at < 0, {
          sent,
          expected: `the structure from offset ${MARGIN.bytes} on, and the rest untouched`,
          received: at < 0 ? "just that" : `a difference at offset ${at}`,
        });
        probe.expect(reply.invalidatedKey === undefined, {
          sent,
          expected: "the response as a plain Send",
          received: describeSend(reply),
        });
      },
    },
    {
      id: "rdma.invalidate",
      title: "The response invalidates the key when asked",
      rule: 'When a keyed descriptor has the subtype Invalidate Key, the response should be a Send with Invalidate of that key, which spares the host an operation (RDMA, "Key Management").',
      severity: "warn",
      *run(probe) {
        const { reply } = yield* identifyBy(probe, SglType.keyedInvalidate);
        const { sglKey } = succeeded(reply).command;
        probe.expect(reply.invalidatedKey === sglKey, {
          sent: reply.sent,
          expected: `a Send with Invalidate of key ${hex(sglKey)}`,
          received: describeSend(reply),
        });
      },
    },
    {
      id: "rdma.sgl-type",
      title: "A reserved SGL type is refused",
      rule: 'A command whose SGL descriptor is of a type that the controller does not support gets SGL Descriptor Type Invalid (Base, "Scatter Gather List").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const { reply } = yield* identifyBy(probe, RESERVED_SGL_TYPE);
        probe.expectRefusal(reply, Status.sglDescriptorTypeInvalid);
      },
    },
    {
      id: "rdma.in-capsule",
      title: "A capsule may be as full as IOCCSZ says",
      rule: 'An I/O command may carry as much data in its capsule as IOCCSZ leaves room for (RDMA, "Capsules and Data Transfers").',
      severity: "fail",
      writes: true,
      *run(probe) {
        rdmaOf(probe, probe.dial());
        yield* checkFullCapsule(probe);
      },
    },
    {
      id: "rdma.in-capsule-offset",
      title: "Data beyond the capsule's end is refused",
      rule: 'A descriptor whose offset lies beyond the largest capsule gets SGL Offset Invalid (Base, "Scatter Gather List").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const { controller, links } = yield* tappedRdmaController(probe);
        const { queue, command, data } = yield* prepareFullCapsule(probe, controller);
        command.setSgl(SglType.inCapsule, data.length);
        command.cdw6 = controller.identity.ioccsz * 16;
        const sent = `a Write with its data at offset ${command.cdw6}, which is the size of a whole capsule`;
        const reply = yield* links.at(-1)!.seize().send(queue.qid, command, sent, data);
        probe.expectRefusal(reply, Status.sglOffsetInvalid);
      },
    },
  ],
};

function describeAnswer({ isAccepted, privateData }: ConnectionAnswer): string {
  const { length } = privateData;
  if (length < (isAccepted ? AcceptData : RejectData).size) {
    return `${isAccepted ? "an accept" : "a rejection"} with ${length} bytes of private data`;
  }
  if (!isAccepted) return `a rejection: ${describeRejection(RejectData.decode(privateData).sts)}`;
  const { recfmt, crqsize } = AcceptData.decode(privateData);
  return `an accept with RECFMT ${recfmt} and CRQSIZE ${crqsize}`;
}

function describeSend({ invalidatedKey }: RdmaReply): string {
  if (invalidatedKey === undefined) return "a plain Send";
  return `a Send with Invalidate of key ${hex(invalidatedKey)}`;
}

/** An accept breaks the rule, and a rejection with another status is a warning. */
function* expectRejection(
  probe: Probe,
  request: Uint8Array,
  sent: string,
  sts: number,
): Task<void> {
  const expected = `a rejection: ${describeRejection(sts)}`;
  const answer = yield* requestQueuePair(probe, request, { sent, expected });
  const evidence = { sent, expected, received: describeAnswer(answer) };
  if (answer.isAccepted) throw new Breach(evidence);
  probe.prefer(evidence.received === expected, evidence);
}

interface KeyedIdentify {
  readonly reply: RdmaReply;
  /** All that was registered. */
  readonly memory: Uint8Array;
  /** The same structure, as our own host got it. */
  readonly usual: Uint8Array;
}

/** Sends Identify Controller with a descriptor of this type, for the middle of some registered memory. */
function* identifyBy(probe: Probe, sglType: number): Task<KeyedIdentify> {
  const { controller, links } = yield* tappedRdmaController(probe);
  const usual = (yield* controller.identify(Cns.controller)).data;
  const link = links[0]!.seize();
  const memory = new Uint8Array(IDENTIFY_BYTES + 2 * MARGIN.bytes).fill(MARGIN.fill);
  const { key, address } = link.domain.register(memory, Access.remoteWrite);
  const command = Command.of({ opcode: AdminOpcode.identify, cdw10: Cns.controller });
  command.setKeyedSgl(sglType, IDENTIFY_BYTES, key, address + BigInt(MARGIN.bytes));
  const sent = `Identify, with a descriptor of type ${hex(sglType)} for offset ${MARGIN.bytes} of a region`;
  return { reply: yield* link.send(0, command, sent), memory, usual };
}
