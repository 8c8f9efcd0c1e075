import type { HardwareModel, ModelledIo } from "@nvmeof/target-runtime";
import { NS_PER_S, Random } from "@nvmeof/wire";
import { noProgress } from "../measure-phase.js";

const IOS = 200;
const IO_BYTES = 4096;
const BLOCKS = 2 ** 20;
const PATIENCE_NS = 3600 * NS_PER_S;

/** The median latency of 4 KiB at depth 1 on the model's first host, in its own time. */
export function unloadedLatencyNsOf(model: HardwareModel, kind: "read" | "write"): number {
  const random = new Random(1);
  const latenciesNs: number[] = [];
  const seat = { host: 0, core: 0, nsid: 1 };
  while (latenciesNs.length < IOS) {
    const [startNs, count] = [model.nowNs(), latenciesNs.length];
    const io: ModelledIo = {
      ...{ ...seat, kind, offset: random.below(BLOCKS) * IO_BYTES, bytes: IO_BYTES },
      isDurable: false,
      submittedNs: startNs,
      onModelled: (latencyNs) => void latenciesNs.push(latencyNs),
    };
    model.submit(io);
    while (latenciesNs.length === count) {
      if (model.nowNs() > startNs + PATIENCE_NS) throw noProgress("an I/O never ended");
      model.runTo(model.nextDueNs(), Infinity);
    }
  }
  return latenciesNs.sort((a, b) => a - b)[IOS / 2]!;
}
