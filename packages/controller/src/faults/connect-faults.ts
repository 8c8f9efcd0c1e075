import type { TargetRequest } from "@nvmeof/nvme";
import type { Timer } from "@nvmeof/wire";
import type { FaultSet } from "./fault-set.js";
import type { Path } from "./fault.js";
import { withoutCompletion } from "./tampering.js";

/** The ways in which a Connect can end. */
export interface ConnectEnds {
  proceed(request: TargetRequest): void;
  fail(request: TargetRequest, status: number): void;
  /** Drops the link, and the controller that it was to join. */
  reset(): void;
}

/** Lets each fault have its turn at a Connect, oldest first. To cancel it ends any wait. */
export class ConnectFaults implements Timer {
  readonly #faults: FaultSet;
  readonly #path: Path;
  readonly #ends: ConnectEnds;
  #lastFaultId = 0;
  #wait: Timer | undefined;

  constructor(faults: FaultSet, path: Path, ends: ConnectEnds) {
    this.#faults = faults;
    this.#path = path;
    this.#ends = ends;
  }

  apply(given: TargetRequest): void {
    let request = given;
    if (this.#faults.isPowerOff(this.#path)) {
      this.#ends.reset();
      return;
    }
    for (const fault of this.#faults.live) {
      if (fault.id <= this.#lastFaultId || !fault.isForConnect) continue;
      this.#lastFaultId = fault.id;
      if (!fault.covers(this.#path) || !fault.fires()) continue;
      const { kind, status } = fault.rule;
      if (kind === "lost-completion") {
        request = withoutCompletion(request);
        continue;
      }
      if (kind === "status") this.#ends.fail(request, status!);
      else if (kind === "reset") this.#ends.reset();
      else this.#wait = this.#faults.hold(fault, () => this.#resume(request));
      return;
    }
    this.#ends.proceed(request);
  }

  cancel(): void {
    this.#wait?.cancel();
  }

  #resume(request: TargetRequest): void {
    this.cancel();
    this.apply(request);
  }
}
