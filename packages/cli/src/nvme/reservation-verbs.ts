import { resvReport } from "@nvmeof/host-runtime/inspection";
import { IGNORE_EXISTING_KEY, IoOpcode, ReleaseKey, ReservationKeys } from "@nvmeof/nvme";
import { formatResvReport } from "@nvmeof/report/nvme";
import type { Task } from "@nvmeof/wire";
import { type Given, NAMESPACE, RAW_BINARY, toggle, whole, wide } from "./flags.js";
import { nsidOf, type VerbContext, shownLine, shownPage, verb } from "./verb.js";

const KEY_FLAGS = {
  namespaceId: NAMESPACE,
  crkey: wide("c", "this host's current key"),
  iekey: toggle("i", "ignore the existing key"),
};
const TYPE = whole("t", 8, "the type of reservation, from 1 to 6");

function* send(
  opcode: number,
  cdw10: number,
  data: Uint8Array,
  flags: Given<typeof KEY_FLAGS>,
  context: VerbContext,
): Task<void> {
  const [nsid, ignoring] = [yield* nsidOf(flags, context), flags.iekey ? IGNORE_EXISTING_KEY : 0];
  yield* context.inspector.io({ opcode, nsid, cdw10: cdw10 + ignoring, data });
}

export const RESERVATION_VERBS = {
  "resv-register": verb({
    summary: "register, unregister or replace this host's key",
    flags: {
      ...KEY_FLAGS,
      nrkey: wide("k", "the new key"),
      rrega: whole("r", 3, "0 to register, 1 to unregister, 2 to replace"),
      cptpl: whole("p", 2, "2 to lose reservations with the power, 3 to keep them"),
    },
    *run(flags, context) {
      const keys = ReservationKeys.encode({ crkey: flags.crkey, otherKey: flags.nrkey });
      yield* send(
        IoOpcode.reservationRegister,
        flags.rrega + flags.cptpl * 2 ** 30,
        keys,
        flags,
        context,
      );
      return shownLine("NVME Reservation  success");
    },
  }),
  "resv-acquire": verb({
    summary: "acquire or preempt a reservation",
    flags: {
      ...KEY_FLAGS,
      prkey: wide("p", "the key to preempt"),
      rtype: TYPE,
      racqa: whole("a", 3, "0 to acquire, 1 to preempt, 2 to preempt and abort"),
    },
    *run(flags, context) {
      const keys = ReservationKeys.encode({ crkey: flags.crkey, otherKey: flags.prkey });
      yield* send(
        IoOpcode.reservationAcquire,
        flags.racqa + flags.rtype * 0x100,
        keys,
        flags,
        context,
      );
      return shownLine("NVME Reservation Acquire success");
    },
  }),
  "resv-release": verb({
    summary: "release or clear a reservation",
    flags: { ...KEY_FLAGS, rtype: TYPE, rrela: whole("a", 3, "0 to release, 1 to clear") },
    *run(flags, context) {
      const key = ReleaseKey.encode({ crkey: flags.crkey });
      yield* send(
        IoOpcode.reservationRelease,
        flags.rrela + flags.rtype * 0x100,
        key,
        flags,
        context,
      );
      return shownLine("NVME Reservation Release success");
    },
  }),
  "resv-report": verb({
    summary: "show a namespace's reservation and registrants",
    flags: {
      namespaceId: NAMESPACE,
      numd: whole("d", 32, "the dwords to read, counted from zero (default: all)"),
      eds: toggle("e", "ask for the extended form"),
      rawBinary: RAW_BINARY,
    },
    *run(flags, context) {
      const { numd, eds } = flags;
      const page = yield* resvReport(context.inspector, yield* nsidOf(flags, context), {
        numd,
        eds,
      });
      return shownPage(page, () => formatResvReport(page.data));
    },
  }),
};
