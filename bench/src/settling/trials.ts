/** Random jobs on random hardware, of each kind that makes seeds differ in its own way. */

import type { TransportName } from "@nvmeof/config";
import { Random } from "@nvmeof/wire";

type Keys = Record<string, string | number | boolean>;
type Pick = <T>(...choices: readonly T[]) => T;

export interface Trial {
  readonly kind: Kind;
  readonly transport: TransportName;
  /** Scenario keys and fio's options. */
  readonly keys: Keys;
  readonly ios?: number;
  /** Trials that shared their seeds would share their luck. */
  readonly firstSeed: number;
}

const FABRICS = ["tcp", "roce", "iwarp", "ib", "fc"] as const;
const ETHERNET = ["tcp", "roce", "iwarp"] as const;

const anyJob = (pick: Pick): Keys => ({
  rw: pick("randread", "randwrite", "randrw", "read"),
  bs: pick("4k", "4k", "16k", "64k"),
  iodepth: pick(1, 4, 16, 64),
  numjobs: pick(1, 1, 2, 4),
  "host.count": pick(1, 1, 2),
  "ssd.profile": pick("flash", "optane", "cm6"),
  "ssd.count": pick(1, 4),
  "ethernet.gbps": pick(25, 100),
});

const KINDS = {
  plain: (pick) => ({ transport: pick("pcie", ...FABRICS), keys: anyJob(pick) }),
  rate: (pick) => ({
    transport: pick("pcie", ...FABRICS),
    keys: { ...anyJob(pick), rate_iops: pick(2000, 10_000, 40_000), rate_process: "poisson" },
  }),
  "fixed ios": (pick) => ({
    transport: pick("pcie", ...FABRICS),
    keys: { ...anyJob(pick), "path.loss": pick(0, 0, 1e-4) },
    ios: pick(50, 500, 3000),
  }),
  "fixed size": (pick) => ({
    transport: pick("pcie", ...FABRICS),
    keys: { ...anyJob(pick), size: pick("1m", "4m", "16m"), "path.loss": pick(0, 0, 0, 1e-4) },
  }),
  loss: (pick) => ({
    transport: pick("fc", ...ETHERNET, ...ETHERNET),
    keys: {
      ...anyJob(pick),
      bs: pick("4k", "16k"),
      "path.loss": pick(1e-4, 1e-3, 1e-2),
      "path.metres": pick(10, 10, 50_000),
      "ethernet.pfc": false,
    },
  }),
  incast: (pick) => ({
    transport: pick(...ETHERNET),
    keys: {
      ...{ rw: "write", bs: pick("64k", "128k"), iodepth: pick(2, 4), "ssd.count": 8 },
      ...{ "host.count": pick(8, 16), "ethernet.gbps": pick(10, 25) },
      ...{ "ethernet.bufferMiB": pick(0.5, 1, 2), "ethernet.pfc": pick(true, false, false) },
    },
  }),
  "leaf-spine": (pick) => ({
    transport: pick("fc", ...ETHERNET),
    keys: {
      ...{ rw: pick("read", "write"), bs: "64k", iodepth: pick(1, 8), numjobs: pick(1, 4) },
      ...{ "host.count": pick(4, 8), "target.count": pick(2, 4), "ssd.profile": "none" },
      ...{ "path.spines": pick(2, 4), "path.hostsPerLeaf": 4, "path.oversubscription": pick(1, 2) },
      ...{ "ethernet.gbps": 25, "fc.gfc": 16 },
    },
  }),
} satisfies Record<string, (pick: Pick) => Omit<Trial, "kind" | "firstSeed">>;

export type Kind = keyof typeof KINDS;
export const KIND_NAMES = Object.keys(KINDS) as Kind[];

/** The same arguments always give the same trial. */
export function trialOf(kind: Kind, number: number): Trial {
  const random = new Random(number, KIND_NAMES.indexOf(kind));
  const pick: Pick = (...choices) => choices[Math.floor(random.fraction() * choices.length)]!;
  const { keys, ...rest } = KINDS[kind](pick);
  return { kind, ...rest, firstSeed: random.uint32(), keys: { ioengine: "libaio", ...keys } };
}
