/** What the damaged host does. */

import { controllerDataOf, namespaceDataOf, recordOf } from "@nvmeof/host-runtime";
import { discover } from "@nvmeof/initiator";
import {
  AdminOpcode,
  Cns,
  CommandFlags,
  FeatureId,
  IoOpcode,
  LogId,
  ZEROES_DEALLOCATE,
} from "@nvmeof/nvme";
import { inParallel } from "@nvmeof/wire";
import { administrationSteps } from "./administration.js";
import { BLOCK_BYTES, keys } from "./host.js";
import { managementSteps } from "./management.js";
import { pick } from "./mutator.js";

export const NSID = 1;
export const DISK_BYTES = 256 * 1024;
/** On both sides of each transport's limits for a capsule, a packet and a frame. */
const SIZES = [512, 512, 1024, 2560, 4096, 4608, 8704, 16_896, 66_048];
const STEPS = 10;
const nsid = NSID;

/** Each returns tasks to run side by side. `buffer(length)` gives memory to read into. */
function stepsOf(host, random, buffer) {
  const qid = () => 1 + random.below(host.session.ioQueueCount);
  const admin = (opcode, fields, data) => host.execute(0, { opcode, ...fields }, data);
  const io = (opcode, fields, data, on = qid()) =>
    host.execute(on, { opcode, nsid, ...fields }, data);
  const extent = () => {
    const length = pick(random, SIZES);
    return [random.below((DISK_BYTES - length) / BLOCK_BYTES) * BLOCK_BYTES, length];
  };
  const transfer = () => {
    const [at, length] = extent();
    return random.below(2)
      ? host.io(qid(), nsid, "read", at, buffer(length))
      : host.io(qid(), nsid, "write", at, Buffer.alloc(length, random.below(256)));
  };
  const transfers = () => Array.from({ length: 1 + random.below(4) }, transfer);
  const log = () => {
    const length = pick(random, [64, 512, 4096]);
    const cdw10 = pick(random, Object.values(LogId)) + (length / 4 - 1) * 0x10000;
    return admin(AdminOpcode.getLogPage, { nsid: 0xffff_ffff, cdw10 }, buffer(length));
  };
  const feature = (opcode, cdw11) =>
    admin(opcode, { nsid, cdw10: pick(random, Object.values(FeatureId).slice(0, 10)), cdw11 });
  function* reservations() {
    const type = (1 + random.below(6)) << 8;
    yield* io(IoOpcode.reservationRegister, {}, keys(0, 7));
    yield* io(IoOpcode.reservationAcquire, { cdw10: type }, keys(7, 0));
    yield* io(IoOpcode.reservationReport, { cdw10: 63, cdw11: 1 }, buffer(256));
    yield* io(IoOpcode.reservationRelease, { cdw10: type }, keys(7));
    yield* io(IoOpcode.reservationRegister, { cdw10: 1 }, keys(7, 0));
  }
  const fused = () => {
    const [on, blocks] = [qid(), pick(random, [1, 8, 33])];
    const half = (opcode, flags) =>
      io(opcode, { flags, cdw12: blocks - 1 }, Buffer.alloc(blocks * BLOCK_BYTES), on);
    return [
      half(IoOpcode.compare, CommandFlags.fuseFirst),
      half(IoOpcode.write, CommandFlags.fuseSecond),
    ];
  };
  const copy = () => {
    const sources = Buffer.alloc(64);
    for (const at of [0, 32]) sources.writeUInt16LE(random.below(400), at + 8);
    return io(IoOpcode.copy, { cdw10: random.below(400), cdw12: 1 }, sources);
  };
  function* spoilAndMend() {
    const blocks = { cdw10: random.below(400), cdw12: 8 };
    yield* io(IoOpcode.writeUncorrectable, blocks);
    yield* io(IoOpcode.writeZeroes, { ...blocks, cdw12: blocks.cdw12 | ZEROES_DEALLOCATE });
  }
  const { dhchap } = host.settings;
  return [
    transfers,
    transfers,
    transfers,
    fused,
    () => [reservations()],
    () => [log(), log()],
    () => [feature(AdminOpcode.getFeatures, 0), feature(AdminOpcode.setFeatures, random.below(2))],
    () => [
      admin(AdminOpcode.identify, { nsid, cdw10: pick(random, Object.values(Cns)) }, buffer(4096)),
    ],
    () => [host.io(qid(), nsid, "trim", ...extent()), host.io(qid(), nsid, "flush")],
    () => [io(IoOpcode.writeZeroes, { cdw12: 8 }), admin(AdminOpcode.keepAlive)],
    () => [copy(), spoilAndMend()],
    () => [transfer(), admin(AdminOpcode.abort, { cdw10: qid() })],
    ...(host.mayManage ? managementSteps(host, random, buffer, transfer) : []),
    ...administrationSteps(host, random, nsid, buffer, transfer),
    () => (dhchap ? [host.session.authenticate(dhchap), transfer()] : transfers()),
  ];
}

function* listSubsystems(transport, settings, note) {
  const { entries } = yield* discover(transport, settings);
  note(JSON.stringify(entries.map(recordOf)));
}

/**
 * One host's life, from discovery to shutdown. `attempt(task)` runs a task that may fail, and
 * returns whether it did not. `meanwhile()` is a task to run beside each step. `note(text)`
 * records what the host has learnt, so that damage which changes only that counts as an outcome.
 */
export function* script(host, random, { attempt, buffer, meanwhile, note }) {
  const { transport, settings } = host;
  if (transport.model === "message") yield* attempt(listSubsystems(transport, settings, note));
  const queues = [pick(random, [4, 16]), pick(random, [4, 128])];
  const steps = stepsOf(host, random, buffer);
  for (let tries = 2; tries > 0; tries--) {
    if (yield* attempt(host.connect(queues))) break;
    yield* host.session.close();
  }
  if (host.session.state === "live") {
    controllerDataOf(host.session.controller);
    host.session.namespaces.forEach(namespaceDataOf);
    for (let left = STEPS; left > 0; left--) {
      const tasks = [meanwhile(), ...pick(random, steps)().map(attempt)];
      yield* inParallel(tasks.length, tasks.length, (index) => tasks[index]);
    }
  }
  yield* host.session.close();
}
