import { checkKeys, checkWhole } from "@nvmeof/config";
import { readAnaLog } from "@nvmeof/initiator";
import {
  ALL_NAMESPACES,
  ANA_GROUPS_ONLY,
  AnaState,
  CommandSet,
  ErrorLogEntry,
  HealthLog,
  LogId,
} from "@nvmeof/nvme";
import { type Decoded, type Task, viewOf, wordsFor } from "@nvmeof/wire";
import type { RawSender } from "../raw-command.js";
import { getLog } from "./get-log.js";
import { type Keyed, keyed, type Page, type PageFields } from "./page.js";
import { commandTitle } from "./titles.js";

const sensor = <N extends number>(number: N) =>
  ({
    key: `temperature_sensor_${number}`,
    label: `Temperature Sensor ${number}`,
    notation: "kelvins",
    isOptional: true,
  }) as const;

export const HEALTH_FIELDS = {
  criticalWarning: { key: "critical_warning", notation: "hex" },
  temperature: { key: "temperature", notation: "kelvins" },
  availableSpare: { key: "avail_spare", label: "available_spare", notation: "percent" },
  availableSpareThreshold: {
    key: "spare_thresh",
    label: "available_spare_threshold",
    notation: "percent",
  },
  percentageUsed: { key: "percent_used", label: "percentage_used", notation: "percent" },
  enduranceGroupWarnings: {
    key: "endurance_grp_critical_warning_summary",
    label: "endurance group critical warning summary",
    notation: "hex",
  },
  dataUnitsRead: { key: "data_units_read", label: "Data Units Read", notation: "units" },
  dataUnitsWritten: { key: "data_units_written", label: "Data Units Written", notation: "units" },
  hostReadCommands: { key: "host_read_commands" },
  hostWriteCommands: { key: "host_write_commands" },
  busyMinutes: { key: "controller_busy_time" },
  powerCycles: { key: "power_cycles" },
  powerOnHours: { key: "power_on_hours" },
  unsafeShutdowns: { key: "unsafe_shutdowns" },
  mediaErrors: { key: "media_errors" },
  errorLogEntries: { key: "num_err_log_entries" },
  warningMinutes: { key: "warning_temp_time", label: "Warning Temperature Time" },
  criticalMinutes: { key: "critical_comp_time", label: "Critical Composite Temperature Time" },
  ...{ sensor1: sensor(1), sensor2: sensor(2), sensor3: sensor(3), sensor4: sensor(4) },
  ...{ sensor5: sensor(5), sensor6: sensor(6), sensor7: sensor(7), sensor8: sensor(8) },
  lightThrottles: { key: "thm_temp1_trans_count", label: "Thermal Management T1 Trans Count" },
  heavyThrottles: { key: "thm_temp2_trans_count", label: "Thermal Management T2 Trans Count" },
  lightThrottleSeconds: { key: "thm_temp1_total_time", label: "Thermal Management T1 Total Time" },
  heavyThrottleSeconds: { key: "thm_temp2_total_time", label: "Thermal Management T2 Total Time" },
} as const satisfies PageFields<Decoded<typeof HealthLog>>;

export type HealthPage = Keyed<Decoded<typeof HealthLog>, typeof HEALTH_FIELDS>;

export function* smartLog(sender: RawSender, nsid = ALL_NAMESPACES): Task<Page<HealthPage>> {
  const bytes = yield* getLog(sender, { logId: LogId.health, logLen: HealthLog.size, nsid });
  return { bytes, data: keyed(HealthLog.decode(bytes), HEALTH_FIELDS) };
}

type ErrorValues = ErrorLogEntry & { readonly status: number; readonly phase: number };

export const ERROR_FIELDS = {
  errorCount: { key: "error_count" },
  sqid: { key: "sqid" },
  cid: { key: "cmdid", notation: "hex" },
  status: { key: "status_field", notation: "status" },
  phase: { key: "phase_tag", notation: "hex" },
  parameterErrorLocation: { key: "parm_error_location", label: "parm_err_loc", notation: "hex" },
  lba: { key: "lba", notation: "hex" },
  nsid: { key: "nsid", notation: "hex" },
  vendorLog: { key: "vs" },
  trtype: { key: "trtype", notation: "trtype" },
  csi: { label: "csi" },
  opcode: { label: "opcode", notation: "hex" },
  commandSpecific: { key: "cs", notation: "hex" },
  transportSpecific: { key: "trtype_spec_info", notation: "hex" },
  logPageVersion: { label: "log_page_version" },
} as const satisfies PageFields<ErrorValues>;

export interface ErrorPage {
  /** The newest first. An entry whose `error_count` is 0 is unused. */
  readonly errors: readonly Keyed<ErrorValues, typeof ERROR_FIELDS>[];
}

export function errorsIn(bytes: Uint8Array): ErrorValues[] {
  return Array.from({ length: bytes.length / ErrorLogEntry.size }, (_, index) => {
    const entry = ErrorLogEntry.decode(bytes, index * ErrorLogEntry.size);
    return { ...entry, status: entry.statusField >> 1, phase: entry.statusField & 1 };
  });
}

export function* errorLog(sender: RawSender, entries = 64): Task<Page<ErrorPage>> {
  const wanted = checkWhole("the number of entries", entries, 1, 0xffffffff);
  const logLen = Math.min(wanted, sender.identity.elpe + 1) * ErrorLogEntry.size;
  const bytes = yield* getLog(sender, { logId: LogId.error, logLen });
  return { bytes, data: { errors: errorsIn(bytes).map((each) => keyed(each, ERROR_FIELDS)) } };
}

export interface AnaPage {
  readonly chgcnt: bigint;
  readonly ngrps: number;
  /** nvme-cli's key ends in a space. */
  readonly "ANA DESC LIST ": readonly {
    readonly grpid: number;
    readonly nnsids: number;
    readonly chgcnt: bigint;
    readonly state: string;
    readonly NSIDS: readonly { readonly nsid: number }[];
  }[];
}

export interface AnaLogOptions {
  /** Leaves the NSIDs out. */
  readonly groups?: boolean;
}

export function* anaLog(sender: RawSender, options: AnaLogOptions = {}): Task<Page<AnaPage>> {
  checkKeys("option", options, ["groups"]);
  // The event stays set, for a host that has yet to read of the change.
  const request = { logId: LogId.ana, lsp: options.groups ? ANA_GROUPS_ONLY >> 8 : 0, rae: true };
  const { bytes, chgcnt, groups } = yield* readAnaLog(
    sender.identity,
    sender.maxTransferBytes,
    function* (part, lpo) {
      part.set(yield* getLog(sender, { ...request, lpo, logLen: part.length }));
    },
  );
  const list = groups.map(({ grpid, chgcnt, state, nsids }) => ({
    ...{ grpid, nnsids: nsids.length, chgcnt },
    state: wordsFor(AnaState, state)?.replace(" ", "-") ?? "invalid state",
    NSIDS: nsids.map((nsid) => ({ nsid })),
  }));
  return { bytes, data: { chgcnt, ngrps: list.length, "ANA DESC LIST ": list } };
}

const OPCODES = 256;
const EFFECTS_LOG_BYTES = 4096;

export interface EffectsPage {
  readonly command_set_identifier: number;
  /** Each supported command's effects, under a key such as `ACS_6 (Identify)`. */
  readonly admin_cmd_set: Readonly<Record<string, number>>;
  /** The same, under a key such as `IOCS_2 (Read)`. */
  readonly io_cmd_set: Readonly<Record<string, number>>;
}

export interface CommandEffects {
  readonly opcode: number;
  readonly title: string;
  readonly effects: number;
}

/** The log has a dword for each admin opcode, and then one for each I/O opcode. Bit 0 is support. */
export function effectsIn(bytes: Uint8Array, isAdmin: boolean): CommandEffects[] {
  const view = viewOf(bytes.subarray(isAdmin ? 0 : OPCODES * 4));
  return Array.from({ length: OPCODES }, (_, opcode) => ({
    opcode,
    title: commandTitle(isAdmin, opcode) ?? "Unknown",
    effects: view.getUint32(opcode * 4, true),
  })).filter(({ effects }) => effects & 1);
}

export function* effectsLog(
  sender: RawSender,
  csi: number = CommandSet.nvm,
): Task<Page<EffectsPage>> {
  const request = { logId: LogId.commandEffects, logLen: EFFECTS_LOG_BYTES, csi };
  const bytes = yield* getLog(sender, request);
  const listed = (isAdmin: boolean, prefix: string): Record<string, number> =>
    Object.fromEntries(
      effectsIn(bytes, isAdmin).map((each) => [
        `${prefix}_${each.opcode} (${each.title})`,
        each.effects,
      ]),
    );
  const [admin_cmd_set, io_cmd_set] = [listed(true, "ACS"), listed(false, "IOCS")];
  return { bytes, data: { command_set_identifier: csi, admin_cmd_set, io_cmd_set } };
}
