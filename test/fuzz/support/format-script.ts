/** A damaged host that formats a namespace again and again, and uses its protected blocks. */

import { NamespaceChannel } from "@nvmeof/initiator";
import { AdminOpcode, IoOpcode } from "@nvmeof/nvme";
import { inParallel } from "@nvmeof/wire";
import {
  addFormattable,
  APPTAG,
  formatDword,
  GUARD,
  PRACT,
  REFTAG,
} from "../../support/formats.js";
import { once } from "./host.js";
import { pick } from "./mutator.js";

export const FORMATTED_NSID = 5;
const nsid = FORMATTED_NSID;

export function* formatScript(world, host, random, { attempt, buffer, meanwhile, note }) {
  const namespace = addFormattable(world, nsid, { sizeBytes: 256 * 1024 });
  const isConnected = yield* attempt(host.connect([16]));
  for (let rounds = isConnected ? 4 : 0; rounds > 0; rounds--) {
    const fields = { lbaf: 2 + random.below(6), pi: random.below(4), pil: random.below(2) };
    const cdw10 = formatDword({ ...fields, ses: random.below(3) });
    const format = host.execute(0, { opcode: AdminOpcode.formatNvm, nsid, cdw10 });
    if (yield* attempt(format)) note(`formatted to ${JSON.stringify(namespace.format)}`);
    yield* host.session.rescan();
    const info = host.session.namespaces.find((each) => each.nsid === nsid);
    if (!info || info.flaw || info.blockBytes > 4096) continue;

    const policy = { isLeftToController: random.below(3) === 0, checksApplicationTag: true };
    const disk = new NamespaceChannel(host.session, 1, info, policy);
    const length = pick(random, [1, 1, 2, 9]) * info.blockBytes;
    const io = (opcode, cdw12, rest) => host.execute(1, { opcode, nsid, cdw12, ...rest });
    for (const task of [
      once((done) => disk.write(0, Buffer.alloc(length, 1 + random.below(255)), done)),
      once((done) => disk.read(0, buffer(length), done)),
      io(IoOpcode.verify, 15 | GUARD | (fields.pi === 3 ? 0 : REFTAG)),
      // The application tag that was written is not this command's, which is 0.
      io(IoOpcode.verify, APPTAG, { cdw15: 0xffff_0000 }),
      io(IoOpcode.writeZeroes, 3 | PRACT),
    ]) {
      const tasks = [meanwhile(), attempt(task)];
      yield* inParallel(tasks.length, tasks.length, (index) => tasks[index]);
    }
  }
  yield* host.session.close();
}
