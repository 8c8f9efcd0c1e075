import type { Inspector, Page } from "@nvmeof/host-runtime/inspection";
import type { Task } from "@nvmeof/wire";
import type { Flags, Given } from "./flags.js";

/** What a verb has to show, in each format. */
export interface Shown {
  readonly text: () => string;
  readonly json: object;
  /** For `-o binary`. A verb without any prints its text. */
  readonly bytes?: Uint8Array;
  /** The bytes are the result, in any format but JSON. */
  readonly isBinary?: boolean;
  /** For stderr, where nvme-cli says that a command has succeeded if stdout may have its data. */
  readonly aside?: string;
}

export interface VerbContext {
  readonly inspector: Inspector;
  /** What stands where nvme-cli names its device. */
  readonly device: string;
  readonly isVerbose: boolean;
  readonly note: (note: string) => void;
}

export interface Verb<Declared extends Flags = Flags> {
  readonly summary: string;
  /** The seconds that it may take, if that is more than most commands may. */
  readonly timeout?: number;
  readonly flags: Declared;
  run(flags: Given<Declared>, context: VerbContext): Task<Shown>;
}

/** This gives `run` the types of its flags. */
export function verb<Declared extends Flags>(described: Verb<Declared>): Verb {
  return described;
}

export function shownPage({ bytes, data }: Page<object>, text: () => string): Shown {
  return { bytes, json: data, text };
}

export function shownLine(result: string): Shown {
  return { text: () => `${result}\n`, json: { result } };
}

/** An NSID of 0 is none, as it is to nvme-cli, which would then take its device's. */
export function* nsidOf(
  { namespaceId }: { readonly namespaceId: number },
  { inspector }: VerbContext,
): Task<number> {
  return namespaceId || (yield* inspector.onlyNsid());
}
