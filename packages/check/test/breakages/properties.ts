import { AdminOpcode, CapLow, Csts, FabricsType, Register, Status } from "@nvmeof/nvme";
import { identifiesAs, isAdmin, isFabrics, onProperty } from "../broken-target.js";

const neverRefuses = { onReply: (x) => (x.completion.status = 0) };

export const breakages = {
  "properties.starts-disabled": [
    onProperty(Register.csts, (read) => (read.dw0 |= Csts.ready)),
    onProperty(Register.cc, (read) => (read.dw0 |= 1)),
  ],
  "properties.disabled-refuses": {
    onCommand: (x) => isAdmin(x, AdminOpcode.identify) && x.answer(),
  },
  "properties.enable": [
    onProperty(Register.csts, (read) => (read.dw0 = 0)),
    onProperty(Register.csts, (read) => (read.dw0 |= Csts.fatal)),
    onProperty(Register.cc, (read) => (read.dw0 = 1)),
  ],
  "properties.capabilities": [
    onProperty(Register.cap, (read) => (read.dw0 &= ~0xffff)),
    onProperty(Register.cap, (read) => (read.dw1 = 0)),
    onProperty(Register.cap, (read) => (read.dw1 |= 1 << 16)),
  ],
  "properties.fabric-constants": onProperty(Register.cap, (read) => {
    read.dw0 &= ~CapLow.contiguousQueuesRequired;
  }),
  "properties.version": identifiesAs({ ver: 0x10300 }),
  "properties.ready-timeouts": onProperty(
    Register.crto,
    (read) => (read.status = Status.invalidField),
  ),
  "properties.read-only": {
    onReply(x) {
      if (x.sent.cdw11 !== Register.vs) return;
      if (isFabrics(x, FabricsType.propertySet)) x.queue.vs = x.sent.cdw12;
      else x.completion.dw0 = x.queue.vs ?? x.completion.dw0;
    },
  },
  "properties.wrong-size": neverRefuses,
  "properties.admin-queue-only": neverRefuses,
  "properties.unknown-type": [
    neverRefuses,
    { onReply: (x) => x.completion.status !== 0 && x.disconnect() },
  ],
};
