import {
  type Command,
  EXTENDED_REPORT,
  ExtendedReport,
  IoOpcode,
  Oncs,
  PAGE_BYTES,
} from "@nvmeof/nvme";
import type { Decoded, Task } from "@nvmeof/wire";
import type { ProbeController } from "./probe-controller.js";
import type { ProbeQueue } from "./probe-queue.js";
import type { Examined } from "./namespaces.js";

const { header, entry } = ExtendedReport;

/** A namespace, and a way to it. */
interface Reached {
  readonly controller: ProbeController;
  readonly queue: ProbeQueue;
  readonly namespace: Examined;
}

export interface Report extends Decoded<typeof header> {
  /** The command, in words. */
  readonly sent: string;
  /** As many as fit in a page. A host may have one for each of its controllers. */
  readonly entries: readonly Decoded<typeof entry>[];
}

export function hasReservations({ controller, namespace }: Reached): boolean {
  return (controller.identity.oncs & Oncs.reservations) !== 0 && namespace.fields.rescap !== 0;
}

/** Asks for a page. `cdw11` picks the form. */
export function reportCommand(nsid: number, cdw11: number): Partial<Command> {
  return { opcode: IoOpcode.reservationReport, nsid, cdw10: PAGE_BYTES / 4 - 1, cdw11 };
}

export function* readReport({ queue, namespace }: Reached): Task<Report> {
  const command = reportCommand(namespace.nsid, EXTENDED_REPORT);
  const { sent, data } = yield* queue.execute(command, new Uint8Array(PAGE_BYTES));
  const fields = header.decode(data);
  const length = Math.min(fields.regctl, (PAGE_BYTES - header.size) / entry.size);
  const entries = Array.from({ length }, (_, i) =>
    entry.decode(data, header.size + i * entry.size),
  );
  return { ...fields, sent, entries };
}
