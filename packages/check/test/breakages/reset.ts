import { Cc, Csts, FabricsType, Register } from "@nvmeof/nvme";
import { isFabrics, onProperty } from "../broken-target.js";

const writesCc = (x) => isFabrics(x, FabricsType.propertySet) && x.sent.cdw11 === Register.cc;
const resets = (x) => writesCc(x) && !(x.sent.cdw12 & Cc.enable);

/** The reset never reaches the target, and CSTS only pretends that it did. */
const pretends = {
  onCommand(x) {
    if (writesCc(x)) x.queue.isReset = resets(x);
    if (resets(x)) x.answer();
  },
  ...onProperty(Register.csts, (read, { queue }) => queue.isReset && (read.dw0 = 0)),
};

export const breakages = {
  "reset.clears-ready": [
    { onCommand: (x) => resets(x) && x.answer() },
    { onCommand: (x) => resets(x) && x.disconnect() },
  ],
  "reset.refuses-commands": pretends,
  "reset.enable-again": {
    onCommand(x) {
      if (x.queue.wasReset && writesCc(x)) x.answer();
      x.queue.wasReset ||= resets(x);
    },
  },
  "reset.deletes-io-queues": pretends,
  "reset.restores-features": pretends,
  "reset.spares-others": {
    onCommand(x) {
      if (resets(x))
        for (const each of x.world.target.controllers) each.registers.write(Register.cc, 0);
    },
  },
  "reset.shutdown": [
    { onCommand: (x) => writesCc(x) && (x.command.cdw12 &= ~Cc.shutdownMask) },
    {
      ...onProperty(Register.csts, (read) => (read.dw0 = Csts.ready | Csts.shutdownOccurring)),
      result: "warn",
    },
  ],
};
