import {
  CapHigh,
  CapLow,
  Cc,
  Cns,
  Csts,
  FABRICS_OPCODE,
  FabricsStatus,
  propertyGetCommand,
  propertySetCommand,
  Register,
  Status,
} from "@nvmeof/nvme";
import type { Family } from "../check.js";
import { hex } from "../describe.js";
import { RESERVED_OPCODE } from "../guard.js";

/** Fabrics came with NVMe 1.2.1. */
const FIRST_VERSION = 0x0001_0201;
/** In CAP's high dword: Command Sets Supported (CSS), and Controller Ready Modes Supported (CRMS). */
const COMMAND_SETS_MASK = 0xff * CapHigh.nvmCommandSet;
const READY_MODES_MASK = 0x3 * CapHigh.readyWithMedia;

export const properties: Family = {
  name: "properties",
  title: "Properties",
  checks: [
    {
      id: "properties.starts-disabled",
      title: "A new controller is disabled",
      rule: 'After Connect, CC.EN and CSTS.RDY are clear until the host enables the controller (Base, "Message-based Controller Initialization").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        yield* controller.connect();
        const cc = yield* controller.property(Register.cc);
        const csts = yield* controller.property(Register.csts);
        probe.expect(!(cc & Cc.enable) && !(csts & Csts.ready), {
          sent: "Property Get of CC and of CSTS, straight after Connect",
          expected: "CC.EN and CSTS.RDY clear",
          received: `CC ${hex(cc)} and CSTS ${hex(csts)}`,
        });
      },
    },
    {
      id: "properties.disabled-refuses",
      title: "A disabled controller takes no admin command",
      rule: 'Until it is enabled, a controller takes only Fabrics commands, and gives others Command Sequence Error (Base, "Message-based Controller Initialization").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        yield* controller.connect();
        const reply = yield* controller.sendIdentify(Cns.controller);
        const sent = "Identify Controller, before CC.EN is set";
        probe.expectRefusal({ ...reply, sent }, Status.commandSequenceError);
      },
    },
    {
      id: "properties.enable",
      title: "Enabling makes the controller ready",
      rule: 'Within CAP.TO of CC.EN being set, CSTS shows ready and nothing fatal, and CC reads as it was written (Base, "Controller Configuration").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        yield* controller.connect();
        yield* controller.enable();
        const written = controller.configuration | Cc.enable;
        const cc = yield* controller.property(Register.cc);
        const csts = yield* controller.property(Register.csts);
        probe.expect(cc === written && !(csts & (Csts.fatal | Csts.shutdownMask)), {
          sent: `Property Set of CC to ${hex(written)}`,
          expected: "the same CC, and CSTS with RDY but neither CFS nor SHST",
          received: `CC ${hex(cc)} and CSTS ${hex(csts)}`,
        });
      },
    },
    {
      id: "properties.capabilities",
      title: "CAP describes a controller that can be used",
      rule: 'CAP.MQES is at least 1, CAP.CSS names a command set, and CAP.MPSMIN is at most CAP.MPSMAX (Base, "Controller Capabilities").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.open();
        yield* controller.connect();
        const { dw0, dw1 } = yield* controller.admin.execute(propertyGetCommand(Register.cap, 8));
        const [mqes, mpsmin, mpsmax] = [dw0 & 0xffff, (dw1 >>> 16) & 0xf, (dw1 >>> 20) & 0xf];
        const css = (dw1 & COMMAND_SETS_MASK) / CapHigh.nvmCommandSet;
        probe.expect(mqes > 0 && css !== 0 && mpsmin <= mpsmax, {
          sent: "Property Get of CAP",
          expected: "MQES and CSS above 0, and MPSMIN at most MPSMAX",
          received: `MQES ${mqes}, CSS ${hex(css)}, MPSMIN ${mpsmin} and MPSMAX ${mpsmax}`,
        });
      },
    },
    {
      id: "properties.fabric-constants",
      title: "CAP has the values that are fixed on a fabric",
      rule: 'On a fabric, CAP.CQR is 1 and CAP.DSTRD is 0 (Base, "Controller Capabilities").',
      severity: "warn",
      *run(probe) {
        const { low, high } = (yield* probe.controller()).cap;
        const [cqr, dstrd] = [low & CapLow.contiguousQueuesRequired ? 1 : 0, high & 0xf];
        probe.expect(cqr === 1 && dstrd === 0, {
          sent: "Property Get of CAP",
          expected: "CQR 1 and DSTRD 0",
          received: `CQR ${cqr} and DSTRD ${dstrd}`,
        });
      },
    },
    {
      id: "properties.version",
      title: "VS and Identify give one version",
      rule: 'Identify Controller\'s VER repeats VS, which on a fabric is 1.2.1 or later (Base, "Version").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const [vs, { ver }] = [yield* controller.property(Register.vs), controller.identity];
        const sent = "Property Get of VS, and Identify Controller";
        const received = `VS ${hex(vs)} and VER ${hex(ver)}`;
        probe.expect(vs === ver, { sent, expected: "the same version in both", received });
        const expected = `${hex(FIRST_VERSION)} or later`;
        probe.prefer(vs >= FIRST_VERSION, { sent, expected, received });
      },
    },
    {
      id: "properties.ready-timeouts",
      title: "A controller with ready modes has CRTO",
      rule: 'If CAP.CRMS names a mode, CRTO can be read. Linux gives up on a controller whose CRTO cannot (Base, "Controller Ready Timeouts").',
      severity: "warn",
      *run(probe) {
        const { admin, cap } = yield* probe.controller();
        if (!(cap.high & READY_MODES_MASK)) probe.skip("CAP.CRMS names no ready mode");
        probe.expectStatus(yield* admin.send(propertyGetCommand(Register.crto, 4)), Status.success);
      },
    },
    {
      id: "properties.read-only",
      title: "A read-only property cannot be changed",
      rule: 'A Property Set of VS, whether it is refused or ignored, leaves VS as it was (Base, "Controller Properties").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const before = yield* controller.property(Register.vs);
        const { sent } = yield* controller.admin.send(propertySetCommand(Register.vs, before ^ 1));
        const after = yield* controller.property(Register.vs);
        probe.expect(after === before, {
          sent,
          expected: `VS still ${hex(before)}`,
          received: `VS ${hex(after)}`,
        });
      },
    },
    {
      id: "properties.wrong-size",
      title: "A property is not read past its end",
      rule: 'A Property Get of eight bytes of a four-byte property is refused (Base, "Property Get Command and Response").',
      severity: "warn",
      *run(probe) {
        const { admin } = yield* probe.controller();
        const reply = yield* admin.send(propertyGetCommand(Register.vs, 8));
        // Linux gives the first of these, and SPDK the second.
        probe.expectStatus(reply, Status.invalidField, FabricsStatus.connectInvalidParameters);
      },
    },
    {
      id: "properties.admin-queue-only",
      title: "An I/O queue has no properties",
      rule: 'Property Get and Property Set are refused on an I/O queue (Base, "Fabrics Command Set").',
      severity: "fail",
      *run(probe) {
        const queue = yield* (yield* probe.controller()).ioQueue();
        probe.expectRefusal(yield* queue.send(propertyGetCommand(Register.vs, 4)));
      },
    },
    {
      id: "properties.unknown-type",
      title: "An unknown Fabrics command is refused",
      rule: 'A reserved Fabrics command type gets an error, and the queue goes on working (Base, "Fabrics Command Set").',
      severity: "fail",
      *run(probe) {
        const controller = yield* probe.controller();
        const unknown = { opcode: FABRICS_OPCODE, nsid: RESERVED_OPCODE };
        const reply = yield* controller.admin.send(unknown);
        probe.expectRefusal(reply, Status.invalidOpcode, Status.invalidField);
        yield* controller.property(Register.vs);
      },
    },
  ],
};
