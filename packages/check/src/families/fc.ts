import { Cns, DYNAMIC_CONTROLLER } from "@nvmeof/nvme";
import {
  AnsweredRequest,
  AssociationId,
  ConnectionId,
  CreateAssociation,
  CreateConnection,
  describeRejection,
  encodeDisconnect,
  encodeLs,
  erspRatioFor,
  ExtendedResponse,
  LsCode,
} from "@nvmeof/transport-fc";
import { type Task, uuidToBytes } from "@nvmeof/wire";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { Breach } from "../evidence.js";
import { FcLink, overheardController, type ResponseUnit } from "../links/fc-link.js";
import type { Probe } from "../probe.js";

const SQSIZE = 31;
const QUEUE = { sqsize: SQSIZE, erspRatio: erspRatioFor(SQSIZE) };

export const fc: Family = {
  name: "fc",
  title: "NVMe/FC",
  checks: [
    {
      id: "fc.create-association",
      title: "Each association gets identifiers of its own",
      rule: 'The accept of Create Association names the request, and has an Association Identifier and a Connection Identifier that no other has (FC, "Create Association").',
      severity: "fail",
      *run(probe) {
        const link = yield* FcLink.open(probe);
        const first = yield* associate(probe, link);
        const second = yield* associate(probe, link);
        const pairs = [first, second].map(
          (ids) => `${hex(ids.association)}/${hex(ids.connection)}`,
        );
        probe.expect(
          first.association !== second.association && first.connection !== second.connection,
          {
            sent: "Create Association, twice",
            expected: "two Association Identifiers, and two Connection Identifiers",
            received: pairs.join(" and "),
          },
        );
      },
    },
    {
      id: "fc.create-connection",
      title: "An I/O connection gets an identifier of its own",
      rule: 'The accept of Create I/O Connection has a Connection Identifier that no other connection has (FC, "Create I/O Connection").',
      severity: "fail",
      *run(probe) {
        const link = yield* FcLink.open(probe);
        const { association, connection } = yield* associate(probe, link);
        const sent = "Create I/O Connection for queue 1";
        const reply = yield* accepted(link, sent, createConnection(association));
        const id = ConnectionId.findIn(reply)?.id;
        probe.expect(id !== undefined && id !== connection, {
          sent,
          expected: `a Connection Identifier other than the admin queue's ${hex(connection)}`,
          received: id === undefined ? "none" : hex(id),
        });
      },
    },
    {
      id: "fc.zero-ersp-ratio",
      title: "An ERSP ratio of zero is rejected",
      rule: 'The ERSP ratio counts responses from one, so a Create Association with a ratio of 0 is rejected (FC, "Create Association").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const link = yield* FcLink.open(probe);
        const request = createAssociation(probe, { erspRatio: 0 });
        yield* expectRejection(probe, link, "Create Association with an ERSP ratio of 0", request);
      },
    },
    {
      id: "fc.disconnect",
      title: "Disconnect ends the association at both ends",
      rule: 'A target accepts a Disconnect, should send one of its own, and adds no connection to that association afterwards (FC, "Disconnect").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const link = yield* FcLink.open(probe);
        const { association } = yield* associate(probe, link);
        const sent = `Disconnect for association ${hex(association)}`;
        yield* accepted(link, sent, encodeDisconnect(association));
        const isAnswered = (): boolean => link.disconnected === association;
        const isMutual = yield* probe.watch(isAnswered, probe.subject.patienceNs);
        const expected = "the target's own Disconnect for it";
        probe.prefer(isMutual, { sent, expected, received: isMutual ? "that" : "none" });
        const late = `${sent}, and then Create I/O Connection for it`;
        yield* expectRejection(probe, link, late, createConnection(association));
      },
    },
    {
      id: "fc.ersp-ratio",
      title: "Extended responses come as often as the host asked",
      rule: 'Among any run of responses as long as the ERSP ratio, one is extended, so that the host learns SQHD (FC, "NVMe_ERSP IU").',
      severity: "fail",
      *run(probe) {
        const { sent, ratio, responses } = yield* overhearLap(probe);
        const kinds = responses.map(({ isExtended }) => (isExtended ? " " : "s")).join("");
        const longest = Math.max(...kinds.split(" ").map((run) => run.length));
        probe.expect(longest < ratio, {
          sent,
          expected: `at most ${ratio - 1} short responses in a row`,
          received: `${longest} in a row`,
        });
      },
    },
    {
      id: "fc.response-sequence",
      title: "Extended responses are numbered in order",
      rule: 'The Response Sequence Number rises by one with each extended response of a connection, so that a host can put them in order (FC, "NVMe_ERSP IU").',
      severity: "fail",
      *run(probe) {
        const { sent, responses } = yield* overhearLap(probe);
        // Our host has ended the association if an extended response was not whole.
        const numbers = responses
          .filter(({ isExtended, bytes }) => isExtended && bytes.length >= ExtendedResponse.size)
          .map(({ bytes }) => ExtendedResponse.decode(bytes).rsn);
        probe.expect(
          numbers.every((rsn, index) => rsn === (numbers[0]! + index) >>> 0),
          { sent, expected: "numbers that rise by one", received: numbers.join(", ") },
        );
      },
    },
  ],
};

function createAssociation(probe: Probe, changes: Partial<typeof QUEUE> = {}): Uint8Array {
  const { hostnqn, hostid } = probe.subject.profile;
  const names = { hostnqn, hostid: uuidToBytes(hostid), subnqn: probe.endpoint().subnqn };
  const fields = { ...QUEUE, ...names, cntlid: DYNAMIC_CONTROLLER, ...changes };
  return encodeLs(LsCode.createAssociation, CreateAssociation.encode(fields));
}

function createConnection(id: bigint): Uint8Array {
  const descriptors = [AssociationId.encode({ id }), CreateConnection.encode({ ...QUEUE, qid: 1 })];
  return encodeLs(LsCode.createConnection, ...descriptors);
}

function describeReply(reply: Uint8Array): string {
  if (reply[0] !== LsCode.accept) return `a rejection: ${describeRejection(reply)}`;
  const code = AnsweredRequest.findIn(reply)?.code;
  return `an accept of ${code === undefined ? "no request" : `link service ${code}`}`;
}

/** Sends a link service that has to be accepted, and gives the accept. */
function* accepted(link: FcLink, sent: string, request: Uint8Array): Task<Uint8Array> {
  const question = { sent, expected: `an accept of link service ${request[0]}` };
  const reply = yield* link.ask(question, request);
  const received = describeReply(reply);
  if (received !== question.expected) throw new Breach({ ...question, received });
  return reply;
}

function* expectRejection(
  probe: Probe,
  link: FcLink,
  sent: string,
  request: Uint8Array,
): Task<void> {
  const question = { sent, expected: "a rejection" };
  const reply = yield* link.ask(question, request);
  probe.expect(reply[0] === LsCode.reject, { ...question, received: describeReply(reply) });
}

/** Creates an association, on which no Connect follows, and gives its two identifiers. */
function* associate(probe: Probe, link: FcLink): Task<{ association: bigint; connection: bigint }> {
  const sent = "Create Association";
  const reply = yield* accepted(link, sent, createAssociation(probe));
  const association = AssociationId.findIn(reply)?.id;
  const connection = ConnectionId.findIn(reply)?.id;
  if (association !== undefined && connection !== undefined) return { association, connection };
  throw new Breach({ sent, expected: "both identifiers", received: "an accept that lacks one" });
}

/** Every response of a new admin queue, until it has gone once round. */
function* overhearLap(
  probe: Probe,
): Task<{ sent: string; ratio: number; responses: ResponseUnit[] }> {
  const { controller, responses } = yield* overheardController(probe);
  const { entries } = controller.admin;
  for (let count = 0; count < entries; count++) yield* controller.identify(Cns.controller);
  const ratio = erspRatioFor(entries - 1);
  const sent = `Identify ${entries} times, on a connection with an ERSP ratio of ${ratio}`;
  return { sent, ratio, responses: responses.takeAll() };
}
