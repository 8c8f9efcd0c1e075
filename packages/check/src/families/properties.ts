import { Cc, Csts, propertyGetCommand, Register, Status } from "@nvmeof/nvme";
import type { Family } from "../check.js";
import { hex } from "../describe.js";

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
      id: "properties.wrong-size",
      title: "A property is read only at its own size",
      rule: 'A Property Get of eight bytes of a four-byte property gets Invalid Field in Command (Base, "Property Get Command and Response").',
      severity: "warn",
      *run(probe) {
        const { admin } = yield* probe.controller();
        const reply = yield* admin.send(propertyGetCommand(Register.vs, 8));
        probe.expectStatus(reply, Status.invalidField);
      },
    },
  ],
};
