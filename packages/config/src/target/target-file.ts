import type { z } from "zod";
import type { KeyPath } from "../schema/mistake.js";
import type { namespaceSchema } from "./namespace-spec.js";
import type { TargetOptions } from "./target-spec.js";

/** A namespace's options, which an importer may still change. */
export type FileNamespace = z.input<typeof namespaceSchema>;

export interface Note {
  readonly text: string;
  /** The option that it is about. It no longer holds if that is given beside the file. */
  readonly about?: "listen" | "namespaces" | "referrals";
}

/** What a configuration file asks for, in the shape of the library's options. */
export interface TargetFile {
  readonly options: TargetOptions;
  /** Whether it was written for another program. */
  readonly isImported: boolean;
  /** If the target lacks a guard that the file relies on, what that is. It must then stay on loopback. */
  readonly missedGuard?: string;
  /** Where the target will differ from what the file says. */
  readonly notes: readonly Note[];
  /** The file and line of a value of `options`, or of the nearest value that holds it. */
  originOf(keys: KeyPath): string;
}

/** What may be taken as written from a file that was made for another program. */
export interface Permissions {
  readonly openDevices: boolean;
  readonly bindAddresses: boolean;
  /** Whether other machines may reach the target, at the file's addresses or at any others. */
  readonly listensBeyondLoopback: boolean;
}
