/** What the library's `check` takes and gives. */

import type { HostOptions } from "@nvmeof/config";

/** `ioTimeout` is the longest wait for any one answer, and is 5 seconds unless given. */
export interface CheckOptions extends HostOptions {
  /** Also runs the checks that change the target, or could disturb other hosts. */
  readonly allowWrites?: boolean;
  /** The checks to run, by their IDs or their families. All, unless given. */
  readonly only?: readonly string[];
  /** Stops the run, once the check in hand has undone what it changed. */
  readonly signal?: AbortSignal;
  /** Called as each check ends. */
  readonly onResult?: (result: CheckResult) => void;
}

export interface CheckResult {
  readonly id: string;
  readonly title: string;
  readonly rule: string;
  readonly result: "pass" | "fail" | "warn" | "skip";
  /** What was sent, expected and received, a line for each; or why the check was skipped. */
  readonly detail: string;
}

export interface CheckReport {
  readonly checks: readonly CheckResult[];
  /** The run was stopped, so later checks are missing. */
  readonly interrupted?: true;
}
