/**
 * Our real target in virtual time, behind a shim that breaks one rule. A breakage has any of:
 *
 *     fabric             the name of a fixture in `test/fixtures/transports`; "TCP" unless given
 *     limits             of the target, where they should differ from the usual ones here
 *     host               what differs in the profile of the host that checks it
 *     result             what the check should then say, if that is not its severity
 *     setUp(world)       changes the target, or sets `world.damage`, before any host comes
 *     onCommand(x)       before a command reaches the target
 *     onReply(x)         before its completion reaches the host
 *
 * `x` is one exchange. A hook may edit `x.command`, `x.data` and `x.completion`, or call `x.drop()`,
 * `x.disconnect()` or, in `onCommand`, `x.answer(completion)` in the target's place. `x.sent` is the
 * command as the host made it. `x.queue` has `qid` and `subnqn`, and keeps whatever a hook puts there.
 */

import { randomUUID } from "node:crypto";
import { CHECKS, runCheck } from "@nvmeof/check";
import { hostProfileOf } from "@nvmeof/config";
import { MemoryStore, PagePool, storeBytesFor } from "@nvmeof/controller";
import {
  AdminOpcode,
  blockFormatOf,
  Cns,
  Command,
  ConnectData,
  FabricsType,
  IdentifyController,
  statusCode,
} from "@nvmeof/nvme";
import { NvmeofError } from "@nvmeof/wire";
import { HOST_NQN, MIB, NQN, SECOND } from "../../../test/support/lab.js";
import { TRANSPORTS } from "../../../test/support/transports.js";
import { World } from "../../../test/support/world.js";

/** One fixture for each URL scheme. */
export const FABRICS = {
  TCP: "tcp",
  "RoCEv2 with small windows": "roce",
  InfiniBand: "ib",
  iWARP: "iwarp",
  "FC over FCIP": "fc",
};

export const isFabrics = ({ sent }, fctype) => sent.isFabrics && sent.fctype === fctype;
export const isAdmin = ({ sent, queue }, opcode) => queue.qid === 0 && sent.opcode === opcode;
export const isIo = ({ sent, queue }, opcode) => queue.qid !== 0 && sent.opcode === opcode;

/** Changes fields of a structure in place. `change` gets them decoded, and returns the new ones. */
export function edit(layout, bytes, change, at = 0) {
  const old = layout.decode(bytes, at);
  bytes.set(layout.encode({ ...old, ...change(old) }), at);
}

/** A breakage in which Identify Controller has these fields. */
export const identifiesAs = (fields) => ({
  onReply(x) {
    const isAsked = isAdmin(x, AdminOpcode.identify) && x.sent.cdw10 === Cns.controller;
    if (isAsked) edit(IdentifyController, x.data, () => fields);
  },
});

/** A breakage that changes the completion of each Property Get at `offset`. */
export const onProperty = (offset, change) => ({
  onReply(x) {
    if (isFabrics(x, FabricsType.propertyGet) && x.sent.cdw11 === offset) change(x.completion, x);
  },
});

/** A breakage that changes each reply to a Get Log Page of one log. */
export const onLog = (logId, change) => ({
  onReply: (x) =>
    isAdmin(x, AdminOpcode.getLogPage) && (x.sent.cdw10 & 0xff) === logId && change(x),
});

/** The same, for a Get Features or a Set Features of one feature. */
export const onFeature = (opcode, fid, change) => ({
  onReply: (x) => isAdmin(x, opcode) && x.sent.cdw10 === fid && change(x),
});

/** A breakage that gives one status wherever another is due. */
export const turnsStatus = (due, given) => ({
  onReply: (x) => statusCode(x.completion.status) === due && (x.completion.status = given),
});

export const losesEvents = {
  onReply: (x) => isAdmin(x, AdminOpcode.asyncEventRequest) && x.drop(),
};

/** A breakage that lets every Connect for an I/O queue succeed. */
export const acceptsIoQueue = {
  onCommand: (x) => isFabrics(x, FabricsType.connect) && x.queue.qid !== 0 && x.answer(),
};

export class BrokenTarget extends World {
  /** Every exchange so far. */
  exchanges = [];

  constructor(breakage = {}) {
    super({ limits: { maxIoQueues: 8, maxQueueEntries: 128, ...breakage.limits } });
    const { clock, log, address } = this;
    const { fabric = "TCP" } = breakage;
    const fixture = new Map(TRANSPORTS).get(fabric);
    this.addNamespace(2, undefined, { blockBytes: 4096 });
    this.addFormatted(3, { blockBytes: 512, metadataBytes: 8, protection: 1 });
    // With these, the discovery log is longer than a page.
    for (const name of "abcde") this.target.addSubsystem(`${NQN}-${name}`);
    breakage.setUp?.(this);
    const dial = ({ profile, onReached }) => {
      onReached?.(address);
      return this.#shim(fixture.join(this, profile), breakage);
    };
    const endpoint = { scheme: FABRICS[fabric] ?? "tcp", ...address };
    this.subject = {
      platform: { clock, log, dial },
      profile: {
        ...hostProfileOf({ hostnqn: HOST_NQN }, { newUuid: randomUUID }),
        ...breakage.host,
      },
      subsystem: { ...endpoint, subnqn: NQN },
      discovery: endpoint,
      allowWrites: true,
      patienceNs: 5 * SECOND,
    };
  }

  /** Adds a namespace of 4 MiB, with any of the controller's settings. */
  addFormatted(nsid, settings) {
    const store = new MemoryStore(
      storeBytesFor(blockFormatOf(settings), 4 * MIB),
      new PagePool(Infinity),
    );
    this.subsystem.addNamespace({ nsid, uuid: randomUUID(), store, ...settings });
  }

  /** Runs a check of the catalogue, by its ID, or one that a test has made. */
  check(check, changes = {}) {
    const found = CHECKS.find(({ id }) => id === check) ?? check;
    return this.run(runCheck({ ...this.subject, ...changes }, found));
  }

  #shim(transport, { onCommand, onReply }) {
    const openQueue = (settings, events) => {
      const queue = { ...settings, isOpen: true };
      const outstanding = new Map();
      const later = (act) => this.clock.after(1000, () => queue.isOpen && act());
      const close = () => ((queue.isOpen = false), inner.close());
      const inner = transport.openQueue(settings, {
        onOpen: () => events.onOpen(),
        onFailure: (error) => events.onFailure(error),
        onCompletion(completion) {
          const x = Object.assign(outstanding.get(completion.cid), {
            completion: { ...completion },
          });
          onReply?.(x);
          if (!x.isDropped) events.onCompletion(x.completion);
        },
      });
      const submit = (sent, given) => {
        // What goes to the controller is copied, so that an edit leaves the check's own buffer alone.
        const data = given && sent.direction === 1 ? Uint8Array.from(given) : given;
        if (isFabrics({ sent }, FabricsType.connect))
          queue.subnqn = ConnectData.decode(data).subnqn;
        const x = {
          ...{ sent, command: Command.of(sent), data, queue, world: this },
          drop: () => (x.isDropped = true),
          disconnect() {
            x.drop();
            later(() => (close(), events.onFailure(new NvmeofError("connection-lost", "lost"))));
          },
          answer(fields = {}) {
            const blank = { dw0: 0, dw1: 0, sqhd: 0, sqid: queue.qid, cid: sent.cid, status: 0 };
            x.drop();
            later(() => events.onCompletion({ ...blank, ...fields }));
          },
        };
        this.exchanges.push(x);
        outstanding.set(sent.cid, x);
        onCommand?.(x);
        if (!x.isDropped) inner.submit(x.command, x.data);
      };
      return { submit, close };
    };
    const allocate = (bytes) => transport.allocate(bytes);
    const { model, name, maxTransferBytes } = transport;
    return { ...transport, model, name, maxTransferBytes, allocate, openQueue };
  }
}
