/** Connection management: one stream for each queue pair, which begins with the MPA exchange. */

import {
  type ByteStream,
  type Clock,
  type Dial,
  formatAddress,
  type Log,
  NS_PER_S,
} from "@nvmeof/wire";
import type { Acceptor, ConnectionParameters, Connector } from "../verbs/index.js";
import { Link } from "./link.js";
import {
  decodeMpaFrame,
  encodeMpaFrame,
  measureMpaFrame,
  MPA_HEADER_BYTES,
  type MpaFrame,
  MpaKey,
  Opening,
} from "./mpa-frame.js";
import { type Agreement, IwarpQueuePair } from "./queue-pair.js";
import { Cause } from "./terminate.js";

export interface IwarpSettings {
  readonly clock: Clock;
  /** Asks for CRCs. They are used in both directions if either side asks. */
  readonly crc: boolean;
  /** The longest FPDU to send. None is longer than a segment either, as adapters rely on that. */
  readonly segmentBytes: number;
}

export interface IwarpConnectorSettings extends IwarpSettings {
  /** Of MPA. With 2, the default, a reply of revision 1 is taken too. */
  readonly revision?: 1 | 2;
  /**
   * The waits between empty RDMA Writes, sent until the peer first speaks. Linux's siw replies
   * before it listens, and overlooks what arrives in between until more does.
   */
  readonly nudgesNs?: readonly number[];
}

/** A stream that has sent no MPA request by then is dropped. */
const REQUEST_DEADLINE_NS = 30 * NS_PER_S;
/** Revision 1 does not exchange IRD and ORD, and every peer that reads at all can do this. */
const UNSTATED_DEPTH = 1;
/** Intel's adapters refuse revision 2 without peer-to-peer mode (RFC 6581), and take a Write for it. */
const OUR_OPENING = Opening.peerToPeer | Opening.write;

export function iwarpConnector(dial: Dial, settings: IwarpConnectorSettings): Connector {
  const { clock, crc, revision = 2, nudgesNs = [] } = settings;
  return (ours, setup) => {
    let link: Link | undefined;
    const pair = new IwarpQueuePair(clock, setup, () => (link ? link.abort() : stopDialling()));
    const fail = (reason: string, isForeign = false): void =>
      pair.end({ kind: "unreachable", reason, isForeign });

    const onReply = (link: Link, reply: MpaFrame): void => {
      const refusal = reply.revision > revision ? "a later MPA revision" : unsupportedIn(reply);
      if (reply.isRejection || refusal !== undefined) {
        link.close();
        const { privateData } = reply;
        if (!reply.isRejection) fail(`it wants ${refusal!}`);
        else pair.end({ kind: "rejected", reason: "it refused the MPA request", privateData });
        return;
      }
      pair.attach(link, agree(settings, link, ours, reply));
      const { ord = 0, opening = 0 } = reply.enhancement ?? {};
      const awaitsOpening = (opening & Opening.peerToPeer) !== 0;
      if (ord > ours.responderResources) {
        pair.terminate(Cause.insufficientReadDepth);
      } else if (awaitsOpening && !(opening & Opening.write)) {
        pair.terminate(Cause.noMatchingOpening);
      } else {
        if (awaitsOpening) pair.sendEmptyWrite();
        pair.nudge(nudgesNs);
        pair.establish();
      }
    };

    const stopDialling = dial((outcome) => {
      if ("error" in outcome) {
        pair.end({ kind: "unreachable", reason: outcome.error.message, error: outcome.error });
        return;
      }
      link = new Link(outcome.value, clock);
      awaitMpaFrame(link, MpaKey.reply, onReply, fail);
      const depths = {
        ird: ours.responderResources,
        ord: ours.initiatorDepth,
        opening: OUR_OPENING,
      };
      const enhancement = revision === 2 ? depths : undefined;
      const request = { key: MpaKey.request, revision, crc, markers: false, isRejection: false };
      link.stream.write(encodeMpaFrame({ ...request, enhancement, privateData: ours.privateData }));
    });
    return pair;
  };
}

/** Returns what serves each stream that a listener accepts. */
export function serveIwarp(
  settings: IwarpSettings & { readonly log: Log },
  acceptor: Acceptor,
): (stream: ByteStream) => void {
  const { clock, log } = settings;

  const onRequest = (link: Link, request: MpaFrame): void => {
    const { local, remote } = link.stream;
    const reject = (privateData: Uint8Array): void => {
      link.stream.write(encodeReply(settings, request, privateData, undefined));
      link.close();
    };
    const refusal = unsupportedIn(request);
    if (refusal !== undefined) {
      log.warn({ peer: formatAddress(remote) }, `rejected a connection that wants ${refusal}`);
      reject(new Uint8Array(0));
      return;
    }
    acceptor({
      local,
      remote,
      parameters: parametersOf(request),
      reject,
      accept(ours, setup) {
        const agreed = agree(settings, link, ours, request);
        // A Read that only opens the stream needs a place, even if the consumer answers none.
        const ird = Math.max(agreed.ird, openingFor(request) & Opening.read ? 1 : 0);
        const agreement = { ...agreed, ird };
        const pair = new IwarpQueuePair(clock, setup, () => link.abort());
        link.stream.write(encodeReply(settings, request, ours.privateData, agreement));
        pair.attach(link, agreement);
        return pair;
      },
    });
  };

  return (stream) => {
    const link = new Link(stream, clock);
    const peer = formatAddress(stream.remote);
    const deadline = clock.after(REQUEST_DEADLINE_NS, () => link.close());
    awaitMpaFrame(
      link,
      MpaKey.request,
      (_, request) => {
        deadline.cancel();
        onRequest(link, request);
      },
      (reason, isForeign) => {
        deadline.cancel();
        if (isForeign) log.warn({ peer }, `ended a connection: ${reason}`);
      },
    );
  };
}

function awaitMpaFrame(
  link: Link,
  key: string,
  onFrame: (link: Link, frame: MpaFrame) => void,
  onFailure: (reason: string, isForeign: boolean) => void,
): void {
  link.serve(
    {
      prefixBytes: MPA_HEADER_BYTES,
      measure(bytes, at) {
        const length = measureMpaFrame(bytes, at, key);
        if (length !== undefined) return length;
        link.close();
        onFailure("it does not speak iWARP", true);
        return undefined;
      },
      onFrame(bytes, at) {
        onFrame(link, decodeMpaFrame(bytes, at));
        return true;
      },
    },
    {
      onDrain: () => undefined,
      onClose: (reason) => onFailure(`no answer to the iWARP request, as ${reason}`, false),
    },
  );
}

function unsupportedIn({ revision, markers }: MpaFrame): string | undefined {
  if (revision !== 1 && revision !== 2) return `MPA revision ${revision}`;
  return markers ? "MPA markers" : undefined;
}

function parametersOf({ enhancement, privateData }: MpaFrame): ConnectionParameters {
  return {
    privateData,
    responderResources: enhancement?.ird ?? UNSTATED_DEPTH,
    initiatorDepth: enhancement?.ord ?? UNSTATED_DEPTH,
  };
}

function agree(
  settings: IwarpSettings,
  link: Link,
  ours: ConnectionParameters,
  theirs: MpaFrame,
): Agreement {
  const peer = parametersOf(theirs);
  return {
    peer,
    crc: settings.crc || theirs.crc,
    segmentBytes: Math.min(settings.segmentBytes, link.stream.segmentBytes ?? Infinity),
    ird: ours.responderResources,
    ord: Math.min(ours.initiatorDepth, peer.responderResources),
  };
}

/** A Send would use up a Receive, so a Write is proposed to a peer that offers only that. */
function openingFor({ enhancement }: MpaFrame): number {
  const offered = enhancement?.opening ?? 0;
  if (!(offered & Opening.peerToPeer)) return 0;
  const mustRead = (offered & (Opening.write | Opening.read)) === Opening.read;
  return Opening.peerToPeer | (mustRead ? Opening.read : Opening.write);
}

/** With no agreement, a rejection. */
function encodeReply(
  settings: IwarpSettings,
  request: MpaFrame,
  privateData: Uint8Array,
  agreement: Agreement | undefined,
): Uint8Array {
  const { ird = 0, ord = 0 } = agreement ?? {};
  return encodeMpaFrame({
    key: MpaKey.reply,
    revision: request.revision < 2 ? 1 : 2,
    markers: false,
    crc: settings.crc || request.crc,
    isRejection: !agreement,
    enhancement: request.enhancement && { ird, ord, opening: openingFor(request) },
    privateData,
  });
}
