import { NamespaceChannel, Session, Submission } from "@nvmeof/initiator";
import { AdminOpcode, blockFormatOf, Command, FeatureId } from "@nvmeof/nvme";
import { until } from "@nvmeof/wire";

export const BLOCK_BYTES = 512;

/** The data of a reservation command. */
export const keys = (...values) => new Uint8Array(BigUint64Array.from(values, BigInt).buffer);

/** Our initiator, with each step as a task. */
export class Host {
  constructor(transport, settings) {
    Object.assign(this, { transport, settings });
  }

  *connect(queues) {
    const session = (this.session = new Session(this.transport, this.settings, () => {}));
    yield* session.identify();
    yield* session.openIoQueues(queues.length, (granted) => queues.slice(0, granted));
    if (this.transport.model === "message") return;
    // A bus has no Connect to name its host, and reservations need a name.
    const fields = { opcode: AdminOpcode.setFeatures, cdw10: FeatureId.hostIdentifier };
    yield* this.execute(0, fields, Buffer.from(this.settings.hostid.slice(0, 8)));
  }

  *execute(qid, fields, data) {
    yield* once((done) => this.session.submit(qid, new Submission(Command.of(fields), data, done)));
  }

  /** Calls a method of `NamespaceChannel`. */
  *io(qid, nsid, method, ...args) {
    const info = {
      nsid,
      blockBytes: BLOCK_BYTES,
      format: blockFormatOf({ blockBytes: BLOCK_BYTES }),
    };
    const disk = new NamespaceChannel(this.session, qid, info);
    yield* once((done) => disk[method](...args, done));
  }
}

/** A call that takes an error-first callback, as a task. */
export function once(start) {
  let hasEnded = false;
  return until((settle) =>
    start((error) => {
      if (hasEnded) throw new Error("a command ended twice");
      hasEnded = true;
      settle(error ? { error } : { value: undefined });
    }),
  );
}
