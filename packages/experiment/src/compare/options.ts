import type { JobOptions, WorkloadOptions } from "@nvmeof/host-runtime";
import { UsageError } from "@nvmeof/wire";
import type { Latency } from "./results.js";

export type Value = string | number | boolean;

/** Values by scenario key, such as `path.metres`, or by fio option. */
export type Settings = Readonly<Record<string, Value>>;

/** What a scenario file has under one key: values, entries with names, or a list of events. */
export type Section =
  { readonly [key: string]: Section | Value | readonly string[] | undefined } | readonly Section[];

/** A transport with settings of its own. */
export interface Candidate {
  readonly label: string;
  readonly transport: string;
  readonly set?: Settings;
}

export interface CompareSettings extends WorkloadOptions {
  /** Times real I/O on this machine, in place of modelling hardware. */
  readonly live?: boolean;
  /** The usual ones unless given; with `candidates` none, and with `targets` only `pcie`. */
  readonly transports?: readonly string[];
  /** With `live`: running targets to measure, in place of the one that their transport would get. */
  readonly targets?: readonly string[];
  readonly candidates?: readonly Candidate[];
  /** The name of a preset, the path of a scenario file, or its sections. */
  readonly scenario?: string | Readonly<Record<string, Section | undefined>>;
  /** Parts of the network that fail, each once the run has settled, after the scenario's own events. */
  readonly fail?: readonly string[];
  /** Beats the scenario and the job files. */
  readonly set?: Settings;
  /** Values to try, by scenario key or fio option. Every combination is a point. */
  readonly sweep?: Readonly<Record<string, readonly Value[]>>;
  /** Paths of fio's JSON, to which the model is fitted: from a local drive, or as in `tcp=PATH` from a fabric. */
  readonly baseline?: readonly string[];
  /** Limits on latency, such as `{ p99: "200us" }`. */
  readonly budget?: Readonly<Partial<Record<keyof Latency, string>>>;
  /** Does only this part of the work, such as `2/8`. */
  readonly shard?: string;
  readonly seed?: number;
  /** Measures this many I/Os, in place of stopping when the estimate is steady. */
  readonly ios?: number;
}

export interface CompareOptions extends JobOptions, CompareSettings {}

export const MODEL_OPTION_NAMES: readonly (keyof CompareSettings)[] = [
  "candidates",
  "scenario",
  "fail",
  "baseline",
  "budget",
  "shard",
  "seed",
  "ios",
];

/** What concerns a real host and its real target. */
export const LIVE_OPTION_NAMES: readonly (keyof CompareSettings)[] = [
  ...(["targets", "hostnqn", "hostid", "hostTraddr", "hostIface", "poll", "allowWrites"] as const),
  ...(["dhchapSecret", "dhchapCtrlSecret", "tlsKey"] as const),
];

export function checkOneCapture(
  { pcap }: CompareSettings,
  sendingFrames: readonly unknown[],
): void {
  if (pcap === undefined || sendingFrames.length === 1) return;
  throw new UsageError("`pcap` needs exactly one transport that sends packets, and no `sweep`");
}
