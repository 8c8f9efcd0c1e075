import { checkKeys, checkWhole } from "@nvmeof/config";
import { Ctratt, EXTENDED_REPORT, ExtendedReport, IoOpcode, StandardReport } from "@nvmeof/nvme";
import { type Layout, type Task, toHex, viewOf } from "@nvmeof/wire";
import type { RawSender } from "../raw-command.js";
import type { Page } from "./page.js";

const USUAL_BYTES = 4096;

/** A registered controller. Bit 0 of `rcsts` says that its host holds the reservation. */
export interface RegistrantData<HostId> {
  readonly cntlid: number;
  readonly rcsts: number;
  readonly hostid: HostId;
  readonly rkey: bigint;
}

export interface ReservationPage {
  readonly gen: number;
  readonly rtype: number;
  readonly regctl: number;
  readonly ptpls: number;
  /** In the form for host identifiers of 64 bits. */
  readonly regctls?: readonly RegistrantData<bigint>[];
  /** In the extended form, which every fabric has. */
  readonly regctlext?: readonly RegistrantData<string>[];
}

export interface ResvReportOptions {
  /** The dwords to ask for, counted from zero. Unless it is given, the whole report is read. */
  readonly numd?: number;
  /** Asks for the extended form, even of a controller that claims no wide host identifiers. */
  readonly eds?: boolean;
}

export function* resvReport(
  sender: RawSender,
  nsid: number,
  options: ResvReportOptions = {},
): Task<Page<ReservationPage>> {
  checkKeys("option", options, ["numd", "eds"]);
  const isExtended = options.eds || (sender.identity.ctratt & Ctratt.wideHostId) !== 0;
  const { header, entry } = isExtended ? ExtendedReport : StandardReport;
  function* read(length: number): Task<Uint8Array> {
    const data = new Uint8Array(Math.min(Math.max(length, header.size), sender.maxTransferBytes));
    const [cdw10, cdw11] = [data.length / 4 - 1, isExtended ? EXTENDED_REPORT : 0];
    yield* sender.io({ opcode: IoOpcode.reservationReport, nsid, cdw10, cdw11, data });
    return data;
  }
  const numd = checkWhole("numd", options.numd ?? 0, 0, 0xffffffff);
  let bytes = yield* read(numd ? (numd + 1) * 4 : USUAL_BYTES);
  const wholeBytes = header.size + header.decode(bytes).regctl * entry.size;
  if (!numd && wholeBytes > bytes.length) bytes = yield* read(wholeBytes);

  const head = header.decode(bytes);
  const length = Math.min(head.regctl, Math.floor((bytes.length - header.size) / entry.size));
  const entries = Array.from({ length }, (_, index) =>
    (entry as Layout<RegistrantData<Uint8Array>>).decode(bytes, header.size + index * entry.size),
  );
  const withHostIds = <HostId>(read: (hostid: Uint8Array) => HostId): RegistrantData<HostId>[] =>
    entries.map((each) => ({ ...each, hostid: read(each.hostid) }));
  const list = isExtended
    ? { regctlext: withHostIds(toHex) }
    : { regctls: withHostIds((hostid) => viewOf(hostid).getBigUint64(0, true)) };
  return { bytes, data: { ...head, ...list } };
}
