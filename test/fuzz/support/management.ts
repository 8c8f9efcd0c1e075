/** The damaged host's steps that create, attach, delete and sanitize. Each returns tasks to run side by side. */

import { AdminOpcode, ALL_NAMESPACES, LogId } from "@nvmeof/nvme";
import { sleep } from "@nvmeof/wire";
import { packed } from "../../support/pdus.js";
import { pick } from "./mutator.js";

/** The lowest that is free, between the host's own and the bystander's. */
const CREATED_NSID = 2;

export function managementSteps(host, random, buffer, transfer) {
  const admin = (opcode, fields, data) => host.execute(0, { opcode, ...fields }, data);
  const attachment = (cdw10) => {
    const list = packed(4096, [0, 2, 1], [2, 2, host.session.controller.cntlid]);
    return admin(AdminOpcode.namespaceAttachment, { nsid: CREATED_NSID, cdw10 }, list);
  };
  function* lifeOfNamespace() {
    const blocks = 1 + random.below(128);
    const flbas = pick(random, [0, 1, 0x12, 0x17]);
    const fields = [
      [0, 4, blocks],
      [8, 4, blocks],
      [26, 1, flbas],
      [30, 1, random.below(2)],
    ];
    yield* admin(AdminOpcode.namespaceManagement, {}, packed(4096, ...fields));
    yield* attachment(0);
    if (random.below(2)) yield* attachment(1);
    const nsid = random.below(8) === 0 ? ALL_NAMESPACES : CREATED_NSID;
    yield* admin(AdminOpcode.namespaceManagement, { nsid, cdw10: 1 });
  }
  function* sanitize() {
    const cdw10 = 1 + random.below(3) + (random.below(128) << 3);
    yield* admin(AdminOpcode.sanitize, { cdw10, cdw11: random.uint32() });
    yield* admin(AdminOpcode.getLogPage, { cdw10: LogId.sanitize + 127 * 0x10000 }, buffer(512));
    yield* sleep(host.settings.clock, random.below(4) * 0.5e9);
  }
  return [
    ...Array(6).fill(() => [lifeOfNamespace(), transfer()]),
    ...Array(4).fill(() => [transfer(), sanitize()]),
  ];
}
