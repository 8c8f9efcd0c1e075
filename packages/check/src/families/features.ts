import {
  AdminOpcode,
  Cns,
  FeatureCapability,
  FeatureId,
  FeatureSelect,
  IdentifyNamespace,
  NSATTR_WRITE_PROTECTED,
  Oncs,
  Status,
  Vwc,
} from "@nvmeof/nvme";
import { type Task, toHex, uuidToBytes } from "@nvmeof/wire";
import { BorrowedBlocks } from "../borrowed-blocks.js";
import type { Family } from "../check.js";
import {
  getFeature,
  keepFeature,
  openProtectable,
  setFeature,
  setWriteProtection,
} from "../feature-commands.js";
import { showField, withFields } from "../fields.js";
import { type Reply, succeeded } from "../probe-queue.js";

const RESERVED_FEATURE = 0x00;
/** Those that every revision asks of an I/O controller on a fabric. */
const MANDATORY_FEATURES = [
  FeatureId.numberOfQueues,
  FeatureId.asyncEventConfiguration,
  FeatureId.arbitration,
  FeatureId.powerManagement,
  FeatureId.temperatureThreshold,
  FeatureId.writeAtomicity,
];
/** Number of Queues counts submission queues in its low half and completion queues in its high, from zero. */
const TWO_QUEUES = 0x0001_0001;
/** Enable Extended Host Identifier (EXHID): the form with 128 bits, which a fabric uses. */
const EXTENDED_HOST_ID = 1;

export const features: Family = {
  name: "features",
  title: "Features",
  checks: [
    {
      id: "features.mandatory",
      title: "The mandatory features can be read",
      rule: 'An I/O controller has Arbitration, Power Management, Temperature Threshold, Number of Queues, Write Atomicity Normal and Asynchronous Event Configuration (Base, "Feature Support Requirements").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        for (const fid of MANDATORY_FEATURES) {
          probe.expectStatus(yield* getFeature(controller, fid), Status.success);
        }
      },
    },
    {
      id: "features.unknown",
      title: "An unknown feature is refused",
      rule: 'A reserved feature identifier gets Invalid Field in Command (Base, "Get Features command").',
      severity: "fail",
      *run(probe) {
        const reply = yield* getFeature(yield* probe.controller(), RESERVED_FEATURE);
        probe.expectRefusal(reply, Status.invalidField);
      },
    },
    {
      id: "features.queue-count",
      title: "The number of queues stays as it was allocated",
      rule: 'The first Set Features after a reset allocates the I/O queues, and Get Features then gives the same numbers (Base, "Number of Queues").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const set = succeeded(yield* setFeature(controller, FeatureId.numberOfQueues, TWO_QUEUES));
        const got = succeeded(yield* getFeature(controller, FeatureId.numberOfQueues));
        const expected = `${showField("dw0", set.dw0)}, as Set Features gave`;
        probe.expect(got.dw0 === set.dw0, withFields(got, expected, { dw0: got.dw0 }));
      },
    },
    {
      id: "features.queue-count-limit",
      title: "65,536 queues are refused",
      rule: 'A request for FFFFh queues of either kind, counted from zero, gets Invalid Field in Command (Base, "Number of Queues").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        for (const counts of [0x0000_ffff, 0xffff_0000]) {
          const reply = yield* setFeature(controller, FeatureId.numberOfQueues, counts);
          probe.expectStatus(reply, Status.invalidField);
        }
      },
    },
    {
      id: "features.queue-count-late",
      title: "The number of queues is fixed once one exists",
      rule: 'Setting it after an I/O queue has been created gets Command Sequence Error (Base, "Number of Queues").',
      severity: "warn",
      *run(probe) {
        const controller = yield* probe.controller();
        yield* controller.ioQueue();
        const reply = yield* setFeature(controller, FeatureId.numberOfQueues, TWO_QUEUES);
        probe.expectStatus(reply, Status.commandSequenceError);
      },
    },
    {
      id: "features.host-identifier",
      title: "The Host Identifier is the one from Connect",
      rule: 'On a fabric, Get Features gives the 128 bits that the host sent in its Connect (Base, "Host Identifier").',
      severity: "fail",
      *run(probe) {
        const { admin, identity } = yield* probe.controller();
        const dwords = { cdw10: FeatureId.hostIdentifier, cdw11: EXTENDED_HOST_ID };
        const command = { opcode: AdminOpcode.getFeatures, ...dwords };
        const reply = yield* admin.send(command, new Uint8Array(16));
        if (reply.code === Status.invalidField && !(identity.oncs & Oncs.reservations)) {
          probe.skip("the feature is optional without reservations, and the controller lacks it");
        }
        const expected = toHex(uuidToBytes(probe.subject.profile.hostid));
        const received = toHex(succeeded(reply).data);
        probe.expect(received === expected, { sent: reply.sent, expected, received });
      },
    },
    {
      id: "features.select",
      title: "A feature's default and capabilities can be selected",
      rule: 'A controller that claims the Select field keeps the default apart from the current value, and calls a feature changeable if it is (Base, "Get Features command").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const { oncs, oaes } = controller.identity;
        if (!(oncs & Oncs.saveAndSelect)) probe.skip("the controller has no Select field");
        const fid = FeatureId.asyncEventConfiguration;
        const read = (select: number): Task<Reply> => getFeature(controller, fid, { select });
        const { dw0: usual } = succeeded(yield* read(FeatureSelect.default));
        // The lowest notice that it supports, or else the warning of low spare capacity.
        succeeded(yield* setFeature(controller, fid, (usual ^ (oaes & -oaes || 1)) >>> 0));
        const after = succeeded(yield* read(FeatureSelect.default));
        const expected = `${showField("dw0", usual)}, as before the feature was set`;
        probe.expect(after.dw0 === usual, withFields(after, expected, { dw0: after.dw0 }));
        const able = succeeded(yield* read(FeatureSelect.capabilities));
        probe.expect(
          (able.dw0 & ~1) === FeatureCapability.changeable,
          withFields(able, "changeable, and not namespace specific", { dw0: able.dw0 }),
        );
      },
    },
    {
      id: "features.write-cache",
      title: "A write cache can be turned off",
      rule: 'A controller that reports a volatile write cache has the feature that turns it on and off (Base, "Volatile Write Cache").',
      severity: "warn",
      writes: true,
      *run(probe) {
        const controller = yield* probe.controller();
        if (!(controller.identity.vwc & Vwc.present))
          probe.skip("the controller has no write cache");
        const fid = FeatureId.volatileWriteCache;
        // Turning it on would put other hosts' writes at risk.
        if (!((yield* keepFeature(probe, controller, fid)) & 1)) probe.skip("the cache is off");
        const set = yield* setFeature(controller, fid, 0);
        if (set.code === Status.featureNotChangeable) probe.skip("the cache cannot be changed");
        probe.expectStatus(set, Status.success);
        const { sent, dw0 } = succeeded(yield* getFeature(controller, fid));
        probe.expect(!(dw0 & 1), withFields({ sent }, "a cache that is off", { dw0 }));
      },
    },
    {
      id: "features.write-protection",
      title: "A write protected namespace takes no write",
      rule: 'While it is protected it says so, can be read, and answers a write with Namespace is Write Protected (Base, "Namespace Write Protection").',
      severity: "fail",
      writes: true,
      *run(probe) {
        const disk = yield* openProtectable(probe);
        const { controller, nsid } = disk;
        const blocks = yield* BorrowedBlocks.writable(probe, disk);
        yield* keepFeature(probe, controller, FeatureId.writeProtection, nsid);
        yield* setWriteProtection(disk, true);
        const described = yield* controller.identify(Cns.namespace, nsid);
        const { nsattr } = IdentifyNamespace.decode(described.data);
        const isShown = (nsattr & NSATTR_WRITE_PROTECTED) !== 0;
        probe.expect(isShown, withFields(described, "write protected", { nsattr }));
        const refused = yield* disk.write(blocks.slba, blocks.noise(0, 1));
        probe.expectRefusal(refused, Status.namespaceWriteProtected);
        yield* blocks.expectContents(refused, "what the block held before");
        yield* setWriteProtection(disk, false);
        probe.expectStatus(yield* disk.write(blocks.slba, blocks.contents(0, 1)), Status.success);
      },
    },
  ],
};
