import { HONOURED_OPTIONS } from "./honoured-options.js";
import { excerpt, hintFor, refusal } from "./setting.js";

export interface OptionInfo {
  readonly name: string;
  readonly treatment: "honoured" | "ignored" | "refused";
  /** Why it is ignored or refused. */
  readonly reason?: string;
  /** The value with which a refused option asks for nothing, and so passes. */
  readonly harmlessValue?: string;
  /** Whether fio takes the option with no value. */
  readonly valueOptional: boolean;
}

/** Options that cannot change what the device sees, by reason. */
const IGNORED: Readonly<Record<string, string>> = {
  "there is no page cache": `
    direct buffered invalidate fadvise_hint pre_read uncached nowait sync_file_range`,
  "there are no files": `
    lockfile filename_format unique_filename openfiles fallocate overwrite create_serialize
    create_fsync create_on_open allow_file_create allow_mounted_write unlink unlink_each_loop
    disk_util file_append filetype`,
  "a job with no size runs to the end of its namespace": `
    fill_device`,
  "jobs are not processes of their own": `
    thread threads nice prio prioclass priohint cpumask cpus_allowed cpus_allowed_policy
    numa_cpu_nodes numa_mem_policy cgroup cgroup_nodelete cgroup_weight uid gid ioscheduler`,
  "the transport provides the buffers": `
    mem iomem_align lockmem hugepage-size scramble_buffers md_per_io_size`,
  "the transport decides how commands are batched and reaped": `
    iodepth_batch iodepth_batch_complete_min iodepth_batch_complete_max io_submit_mode`,
  "no fio engine is loaded": `
    userspace_reap hipri hipri_percentage fixedbufs registerfiles sqthread_poll sqthread_poll_cpu
    nonvectored force_async cmd_type cmdprio_percentage cmdprio_class cmdprio cmdprio_bssplit
    cmdprio_hint libaio_vectored spdk_conf spdk_json_conf spdk_mem spdk_single_seg
    spdk_rpc_listen_addr spdk_tracing env_context log_flags mem_size_mb shm_id enable_vmd
    enable_sgl sge_size disable_pcie_sgl_merge print_qid_mappings xnvme_be xnvme_async xnvme_sync
    xnvme_admin xnvme_dev_nsid xnvme_iovec clustername clientname pool rbdname busy_poll`,
  "Linux does not pass it on to an NVMe drive": `
    write_barrier write_hint`,
  "every I/O is timed, by one clock": `
    clocksource gtod_reduce gtod_cpu disable_lat disable_clat disable_slat disable_bw_measurement
    log_alternate_epoch_clock_id job_start_clock_id`,
  "a job waits in one way: until its I/O has ended and its time has come": `
    thinktime_spin thinktime_blocks_type flow_sleep`,
  "there is one random generator": `
    random_generator allrandrepeat softrandommap`,
  "verification checks every block, and reports what it finds": `
    verify_interval verify_offset verify_dump verify_async verify_state_save experimental_verify
    verify_header_seed verify_write_sequence error_dump`,
  "blocks are trimmed as they come up to be verified": `
    trim_backlog trim_backlog_batch`,
  "a duplicate repeats the write before it": `
    dedupe_mode dedupe_working_set_percentage dedupe_global`,
  "logs are written as they grow, as text": `
    log_entries log_compression log_compression_cpus log_store_compressed`,
  "the text output has one style": `
    significant_figures unit_base`,
  "it only tunes an option that is refused": `
    read_iolog_chunked replay_no_stall replay_redirect replay_scale replay_align replay_time_scale
    replay_skip merge_blktrace_scalars merge_blktrace_iters arbitration_burst low_weight
    medium_weight high_weight wrr_priority`,
};

/** Options that would change the run, by reason. `name=value` lets that one value pass. */
const REFUSED: Readonly<Record<string, string>> = {
  "a job never runs programs": `
    exec_prerun exec_postrun profile`,
  "a job opens no file but its logs of latency, IOPS and bandwidth": `
    write_iolog read_iolog merge_blktrace_file verify_state_load=0`,
  "this pattern of I/O is not supported": `
    rw_sequencer=sequential bs_unaligned=0 bs_is_seq_rand=0 atomic=0`,
  "this form of report is not supported": `
    block_error_percentiles=0`,
  "this way of using zones is not supported": `
    zonerange=0 zoneskip=0 initial_zone_reset=0 zone_append=0 recover_zbd_write_error=0
    write_zone_remainder=0`,
  "a job cannot configure the connection": `
    hostnqn digest_enable=none enable_wrr=0 bit_bucket_data_len=0`,
};

export const OPTION_ALIASES: Readonly<Record<string, string>> = {
  readwrite: "rw",
  blocksize: "bs",
  blocksize_range: "bsrange",
  blockalign: "ba",
  blocksize_unaligned: "bs_unaligned",
  timeout: "runtime",
  io_limit: "io_size",
  fileoffset: "offset",
  wait_for_previous: "stonewall",
  ss: "steadystate",
  ss_dur: "steadystate_duration",
  ss_ramp: "steadystate_ramp_time",
  ss_interval: "steadystate_check_interval",
  log_window_value: "log_max_value",
  iodepth_batch_submit: "iodepth_batch",
  iodepth_batch_complete: "iodepth_batch_complete_min",
  ratemin: "rate_min",
  ratecycle: "rate_cycle",
  nr_files: "nrfiles",
  fill_fs: "fill_device",
  iomem: "mem",
  mem_align: "iomem_align",
  disable_bw: "disable_bw_measurement",
};

const words = (text: string): string[] => text.trim().split(/\s+/);

const VALUE_OPTIONAL = words(`
  time_based norandommap verify_only stonewall new_group group_reporting zero_buffers
  refill_buffers thread bs_unaligned exitall exitall_on_error write_bw_log write_lat_log
  write_iops_log write_hist_log userspace_reap hipri fixedbufs registerfiles sqthread_poll`);

function describe(entry: string, treatment: OptionInfo["treatment"], reason?: string): OptionInfo {
  const [name = "", harmlessValue] = entry.split("=");
  return { name, treatment, reason, harmlessValue, valueOptional: VALUE_OPTIONAL.includes(name) };
}

const describeAll = (groups: typeof IGNORED, treatment: OptionInfo["treatment"]): OptionInfo[] =>
  Object.entries(groups).flatMap(([reason, entries]) =>
    words(entries).map((entry) => describe(entry, treatment, reason)),
  );

/** Every option of fio 3.33 and of its libaio, io_uring and SPDK engines, and some of later ones. */
export const OPTIONS: readonly OptionInfo[] = [
  ...Object.keys(HONOURED_OPTIONS).map((name) => describe(name, "honoured")),
  ...describeAll(IGNORED, "ignored"),
  ...describeAll(REFUSED, "refused"),
];

const OPTIONS_BY_NAME: ReadonlyMap<string, OptionInfo> = new Map(
  OPTIONS.map((option) => [option.name, option]),
);

/** Looks an option up by its name or an alias, in any letter case. */
export function findOption(name: string): OptionInfo | undefined {
  const key = name.toLowerCase();
  return OPTIONS_BY_NAME.get(Object.hasOwn(OPTION_ALIASES, key) ? OPTION_ALIASES[key]! : key);
}

export function optionNames(): string[] {
  return [...OPTIONS_BY_NAME.keys(), ...Object.keys(OPTION_ALIASES)];
}

/** The option's name as fio spells it. Throws if there is no such option. */
export function canonicalName(written: string, origin: string | undefined): string {
  const option = findOption(written);
  if (option) return option.name;
  // A flag pasted into a file, or a line whose = is missing, still begins with the name.
  const stem = written.replace(/^-+/, "").split(/[\s:]/, 1)[0]!;
  if (stem !== written && findOption(stem)) {
    throw refusal(origin, `cannot read "${excerpt(written)}"; write ${stem}=VALUE`);
  }
  const hint = hintFor(stem, optionNames());
  throw refusal(origin, `unknown fio option "${excerpt(written)}"${hint}`);
}
