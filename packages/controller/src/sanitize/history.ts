import { SanitizeState } from "@nvmeof/nvme";
import type { HostKey } from "../namespace-hosts.js";
import type { SanitizeOperation } from "./operation.js";

/** Hosts may come under any number of names, and each may start an operation. */
const MAX_OPERATIONS_KEPT = 1024;

/**
 * A subsystem's sanitize operations. Each covers only what its host may see, so hosts that share no
 * namespace each have their own, and know nothing of the other's.
 */
export class SanitizeHistory {
  /** Newest first. Of those that hold nothing up, only the last of each host is kept. */
  #operations: SanitizeOperation[] = [];

  /** The operation that a host's log tells of: one that restricts the host, or else the latest. */
  latestFor(host: HostKey): SanitizeOperation | undefined {
    return this.restricting(host) ?? this.#operations.find((each) => each.concerns(host));
  }

  /** The operation on account of which most of the host's commands are refused, if there is one. */
  restricting(host: HostKey): SanitizeOperation | undefined {
    const all = this.#operations.filter((each) => each.restricts(host));
    return all.find(({ state }) => state === SanitizeState.running) ?? all[0];
  }

  add(operation: SanitizeOperation): void {
    const kept = this.#operations.filter(
      ({ starter, isOver }, place) =>
        !isOver || (starter !== operation.starter && place < MAX_OPERATIONS_KEPT),
    );
    this.#operations = [operation, ...kept];
  }
}
