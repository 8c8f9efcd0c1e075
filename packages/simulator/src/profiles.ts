import cpu from "./profiles/cpu.json" with { type: "json" };
import drives from "./profiles/drives.json" with { type: "json" };
import fibreChannel from "./profiles/fibre-channel.json" with { type: "json" };
import fitted from "./calibration/fitted.json" with { type: "json" };
import network from "./profiles/network.json" with { type: "json" };
import rdma from "./profiles/rdma.json" with { type: "json" };

/** Each figure in a profile has its unit, and its source or the word "assumed". */
type Figures = Record<string, { value: number; unit: string; source: string }>;
type Values<T> = { readonly [Name in keyof T]: number };

function mapValues<Key extends string, From, To>(
  record: Record<Key, From>,
  convert: (value: From) => To,
): Record<Key, To> {
  const entries = Object.entries<From>(record).map(([key, value]) => [key, convert(value)]);
  return Object.fromEntries(entries) as Record<Key, To>;
}

function valuesOf<T extends Figures>(figures: T): Values<T> {
  return mapValues(figures, ({ value }) => value) as Values<T>;
}

/** Values that replace a profile's starting ones, under names such as `kernel.submitNs`. */
export type FittedFigures = Readonly<Record<string, number>>;

// The types come from the values: a declaration file that imported the JSON would not compile.
/** The profiles that calibration may move, as they are before it. */
export const STARTING_VALUES = {
  common: valuesOf(cpu.common),
  kernel: valuesOf(cpu.stacks.kernel),
  "kernel-polled": valuesOf(cpu.stacks["kernel-polled"]),
  spdk: valuesOf(cpu.stacks.spdk),
  adapter: valuesOf(network.adapter),
};
type Starting = typeof STARTING_VALUES;

export const STACK_NAMES = ["kernel", "kernel-polled", "spdk"] as const;
export type StackProfile = Starting["common"] & Starting["kernel"];

export interface Profiles {
  readonly stacks: Readonly<Record<(typeof STACK_NAMES)[number], StackProfile>>;
  readonly adapter: Starting["adapter"];
}

const TCP_HOST_COSTS = [
  "tcpHostSubmitNs",
  "tcpHostCompleteNs",
  "tcpHostWriteNs",
  "tcpHostAfterNs",
] as const;

export function profilesWith(figures: FittedFigures = fitted.figures): Profiles {
  const group = <Name extends keyof Starting>(name: Name): Starting[Name] => {
    const entries = Object.entries(STARTING_VALUES[name]);
    const values = entries.map(([key, value]) => [key, figures[`${name}.${key}`] ?? value]);
    return Object.fromEntries(values) as Starting[Name];
  };
  const kernel = { ...group("common"), ...group("kernel") };
  const { tcpHostShare, ...polled } = group("kernel-polled");
  const polledTcp = TCP_HOST_COSTS.map((name) => [name, kernel[name] * tcpHostShare] as const);
  return {
    stacks: {
      kernel,
      "kernel-polled": { ...kernel, ...polled, ...Object.fromEntries(polledTcp) },
      spdk: { ...group("common"), ...group("spdk") },
    },
    adapter: group("adapter"),
  };
}

export const DRIVES = mapValues(drives, valuesOf);
export type DriveProfile = (typeof DRIVES)["flash"];

export const PCIE = valuesOf(network.pcie);
export const FIBRE = valuesOf(network.fibre);
export const ETHERNET = valuesOf(network.ethernet);
export const MIRROR = valuesOf(network.mirror);
export const TCP = valuesOf(network.tcp);
export const RDMA_ENGINE = valuesOf(rdma.engine);
export const DCQCN = valuesOf(rdma.dcqcn);
export const INFINIBAND = valuesOf(rdma.infiniband);
export const FC_SPEEDS = mapValues(fibreChannel.speeds, valuesOf);
export const FC_FABRIC = valuesOf(fibreChannel.fabric);
