import { NvmeofError, type Task, wordsFor } from "@nvmeof/wire";
import { type Cryptography, GROUPS, HASH_BYTES, HASHES } from "./cryptography.js";
import {
  Challenge,
  checkTurn,
  DHCHAP_PROTOCOL,
  encodeFailure,
  Failure,
  FailureReason,
  MessageKind,
  MessageReader,
  Negotiate,
  Objection,
  ProtocolDescriptor,
  Reply,
  Success1,
  Success2,
} from "./messages.js";
import {
  type DhchapSecrets,
  newQuestion,
  type Parties,
  proofOf,
  sharedValueOf,
  type Terms,
} from "./proof.js";

export const AUTHENTICATION_FAILED = "authentication-failed";

export interface HostDhchap extends DhchapSecrets {
  readonly cryptography: Cryptography;
}

/** One queue's Authentication Send and Receive. */
export interface MessageChannel {
  /** For messages. */
  readonly peerName: string;
  send(message: Uint8Array): Task<void>;
  receive(): Task<Uint8Array>;
}

/** Runs one transaction as the host. It is mutual if there is a controller secret. */
export function* authenticateAsHost(
  channel: MessageChannel,
  dhchap: HostDhchap,
  parties: Parties,
  transaction: number,
): Task<void> {
  try {
    yield* converse(channel, dhchap, parties, transaction);
  } catch (error) {
    if (!(error instanceof Objection)) throw error;
    try {
      yield* channel.send(encodeFailure(MessageKind.failure2, transaction, error.reason));
    } catch {
      // A controller may hang up on hearing it, and the objection is still the news.
    }
    throw new NvmeofError(AUTHENTICATION_FAILED, `${channel.peerName} ${error.message}`);
  }
}

function* converse(
  channel: MessageChannel,
  { cryptography, hostSecret, controllerSecret }: HostDhchap,
  parties: Parties,
  transaction: number,
): Task<void> {
  yield* channel.send(encodeNegotiate(transaction));
  const challenge = yield* expect(channel, MessageKind.challenge, transaction);
  const { hl, hashid, dhgid, dhvlen, seqnum } = challenge.decode(Challenge);
  const [hash, group] = [HASHES[hashid - 1], GROUPS[dhgid]];
  if (!hash || hl !== HASH_BYTES[hash]) {
    throw new Objection(FailureReason.hashUnusable, "chose an unknown hash");
  }
  if (!group) throw new Objection(FailureReason.groupUnusable, "chose an unknown group");
  const asked = { challenge: challenge.take(hl), seqnum };
  const exchange = group === "null" ? undefined : cryptography.beginExchange(group);
  const sharedValue = sharedValueOf(exchange, challenge.take(dhvlen));
  const terms: Terms = { ...parties, cryptography, transaction, hash, sharedValue };

  const question = newQuestion(cryptography, hash);
  const publicValue = exchange?.publicValue ?? new Uint8Array(0);
  const reply = { kind: MessageKind.reply, transaction, hl, dhvlen: publicValue.length };
  yield* channel.send(
    Buffer.concat([
      Reply.encode(controllerSecret ? { ...reply, cvalid: 1, seqnum: question.seqnum } : reply),
      proofOf("host", hostSecret, asked, terms),
      controllerSecret ? question.challenge : new Uint8Array(hl),
      publicValue,
    ]),
  );

  const success = yield* expect(channel, MessageKind.success1, transaction);
  if (!controllerSecret) return;
  const proof = proofOf("controller", controllerSecret, question, terms);
  if (!success.decode(Success1).rvalid || !cryptography.areEqual(success.take(hl), proof)) {
    const what = "did not prove that it holds the controller's secret; check `dhchapCtrlSecret`";
    throw new Objection(FailureReason.wrongSecret, what);
  }
  yield* channel.send(Success2.encode({ kind: MessageKind.success2, transaction }));
}

/** Offers every hash and every group. */
function encodeNegotiate(transaction: number): Uint8Array {
  return Buffer.concat([
    Negotiate.encode({ kind: MessageKind.negotiate, transaction, napd: 1 }),
    ProtocolDescriptor.encode({
      authid: DHCHAP_PROTOCOL,
      halen: HASHES.length,
      dhlen: GROUPS.length,
      hashIds: Uint8Array.from(HASHES.keys(), (index) => index + 1),
      groupIds: Uint8Array.from(GROUPS.keys()),
    }),
  ]);
}

function* expect(channel: MessageChannel, kind: number, transaction: number): Task<MessageReader> {
  const message = yield* channel.receive();
  const header = new MessageReader(message).decode(Failure);
  if (header.kind === MessageKind.failure1) {
    const why =
      header.rcodeex === FailureReason.wrongSecret
        ? "check `dhchapSecret` and `hostnqn`, and that it has any `dhchapCtrlSecret` too"
        : (wordsFor(FailureReason, header.rcodeex) ?? `reason ${header.rcodeex}`);
    const text = `${channel.peerName} refused to authenticate this host: ${why}`;
    throw new NvmeofError(AUTHENTICATION_FAILED, text);
  }
  checkTurn(header, kind, transaction);
  return new MessageReader(message);
}
