/** Our target and our initiator against SPDK's. `bin` is the folder that holds its programs. */

import { tmpdir } from "node:os";
import type { Column, Contender, Contenders } from "./contest.js";
import { evict, makeImage } from "./images.js";
import { runOurInitiator, type RunningTarget, startOurTarget } from "./nvmeof.js";
import { runSpdkPerf, startSpdkTarget } from "./spdk.js";
import { rowsOf, type Table } from "./table.js";
import { IMAGE_WORKLOADS, mibOf, TCP_WORKLOADS, type Workload } from "./workloads.js";

export function tcpAgainstSpdk(bin: string): Table {
  return {
    name: "tcp",
    columns: [
      ["SPDK's pair, IOPS", "spdk"],
      ["our target ÷ SPDK's", "ourTarget", "spdk"],
      ["our initiator ÷ SPDK's", "ourInitiator", "spdk"],
      ["our pair ÷ SPDK's", "ours", "spdk"],
      ["our pair, IOPS", "ours"],
    ],
    rows: rowsOf(
      TCP_WORKLOADS,
      async (workload) => {
        const ours = await startOurTarget("tcp", workload);
        const spdk = await startSpdkTarget(bin, workload);
        return {
          ourTarget: () => runSpdkPerf(bin, ours, workload),
          spdk: () => runSpdkPerf(bin, spdk, workload),
          ourInitiator: () => runOurInitiator(spdk, workload),
          ours: () => runOurInitiator(ours, workload),
        };
      },
      ({ bytes, digests, poll }) => ({
        ourTarget: bytes > 4096 || digests || poll ? 0.9 : 1,
        ourInitiator: 0.9,
      }),
    ),
  };
}

const IMAGE_COLUMNS: readonly Column[] = [
  ["SPDK's target, IOPS", "spdk"],
  ["our target, IOPS", "ourTarget"],
  ["our target ÷ SPDK's", "ourTarget", "spdk"],
];

/** Each target on an image of its own in `folder`. `before` has the image before each run. */
async function onImages(
  bin: string,
  workload: Workload,
  folder: string,
  before?: (image: string) => void,
): Promise<Contenders> {
  const contenderOn = async (
    start: (image: string) => Promise<RunningTarget>,
  ): Promise<Contender> => {
    const image = makeImage(folder, mibOf(workload));
    const target = await start(image);
    return () => {
      before?.(image);
      return runSpdkPerf(bin, target, workload);
    };
  };
  return {
    ourTarget: await contenderOn((image) => startOurTarget("tcp", workload, image)),
    spdk: await contenderOn((image) => startSpdkTarget(bin, workload, image)),
  };
}

/** On tmpfs both targets meet the same memory, so this compares like with like. */
export function imageAgainstSpdk(bin: string): Table {
  const prepare = (workload: Workload): Promise<Contenders> => onImages(bin, workload, "/dev/shm");
  return {
    name: "image",
    columns: IMAGE_COLUMNS,
    rows: rowsOf(IMAGE_WORKLOADS, prepare, () => ({ ourTarget: 0.8 })),
  };
}

/** So large that a run of random reads finds little of what it has read before. */
const COLD_IMAGE_MIB = 4096;

/** On a real file system, with nothing in the page cache as each run begins. */
export function coldImageAgainstSpdk(bin: string): Table {
  return {
    name: "cold file",
    columns: IMAGE_COLUMNS,
    rows: rowsOf(IMAGE_WORKLOADS, (workload) =>
      onImages(bin, { ...workload, mib: COLD_IMAGE_MIB }, tmpdir(), evict),
    ),
  };
}
