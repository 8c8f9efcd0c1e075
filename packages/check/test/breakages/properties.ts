import { FabricsType, Register } from "@nvmeof/nvme";
import { isFabrics } from "../broken-target.js";

const gets = (x, offset) => isFabrics(x, FabricsType.propertyGet) && x.sent.cdw11 === offset;

export const breakages = {
  "properties.starts-disabled": {
    onReply: (x) => gets(x, Register.csts) && (x.completion.dw0 |= 1),
  },
  "properties.wrong-size": { onCommand: (x) => gets(x, Register.vs) && (x.command.cdw10 = 0) },
};
