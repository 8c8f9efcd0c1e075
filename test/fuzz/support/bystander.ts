import { ok } from "node:assert";
import { IoOpcode, ReservationType } from "@nvmeof/nvme";
import { Host, keys } from "./host.js";

/** One bit away from the other host's NSID. */
export const BYSTANDER_NSID = 3;
export const BYSTANDER_BYTES = 32 * 1024;
/** It fills the bystander's data, so that a leak of a few bytes shows. */
export const MARK = "bystander";
const KEY = 0x5eed_c0de_d00d;

/** A host on a sound link to the same listener and subsystem, with a namespace reserved to itself. */
export class Bystander extends Host {
  #copy = Buffer.alloc(BYSTANDER_BYTES);
  #writes = 0;

  *moveIn({ reserves = true } = {}) {
    const nsid = BYSTANDER_NSID;
    const cdw10 = ReservationType.exclusiveAccess << 8;
    yield* this.connect([8]);
    if (reserves) {
      yield* this.execute(1, { opcode: IoOpcode.reservationRegister, nsid }, keys(0, KEY));
      yield* this.execute(1, { opcode: IoOpcode.reservationAcquire, nsid, cdw10 }, keys(KEY, 0));
    }
    yield* this.#write(0, BYSTANDER_BYTES);
  }

  /** Its data passes through the buffers that the listener's hosts share. The first half rests. */
  *work(random) {
    const length = 512 << random.below(6);
    yield* this.#write(BYSTANDER_BYTES - length, length);
    yield* this.check(BYSTANDER_BYTES - length);
  }

  *check(from = 0) {
    const data = Buffer.alloc(BYSTANDER_BYTES - from);
    yield* this.io(1, BYSTANDER_NSID, "read", from, data);
    ok(data.equals(this.#copy.subarray(from)), "the bystander's data has changed");
  }

  *#write(at, length) {
    const data = this.#copy.subarray(at, at + length).fill(`${MARK}${this.#writes++}`);
    yield* this.io(1, BYSTANDER_NSID, "write", at, data);
  }
}
