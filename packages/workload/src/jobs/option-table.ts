import { HONOURED_OPTIONS } from "./honoured-options.js";
import { excerpt, hintFor, refusal } from "./setting.js";

type Treatment = "honoured" | "ignored" | "refused";

export interface OptionInfo {
  readonly name: string;
  readonly treatment: Treatment;
  /** Why it is ignored or refused. */
  readonly reason?: string;
  /** The value with which a refused option asks for nothing, and so passes. */
  readonly harmlessValue?: string;
  /** Whether fio takes the option with no value. */
  readonly valueOptional: boolean;
  /** Whether fio knows it only once its engine or profile is named. */
  readonly isOfEngine: boolean;
}

/** Options that cannot change what the device sees, by reason. */
const IGNORED: Readonly<Record<string, string>> = {
  "there is no page cache": `
    direct buffered invalidate fadvise_hint pre_read sync_file_range`,
  "there are no files": `
    lockfile filename_format unique_filename openfiles fallocate overwrite create_serialize
    create_fsync create_on_open allow_file_create allow_mounted_write unlink unlink_each_loop
    disk_util file_append filetype`,
  "a job with no size runs to the end of its namespace": `
    fill_device`,
  "jobs are not processes of their own": `
    thread comm nice prio prioclass priohint cpumask cpus_allowed cpus_allowed_policy
    numa_cpu_nodes numa_mem_policy cgroup cgroup_nodelete cgroup_weight uid gid ioscheduler
    verify_async_cpus`,
  "the transport provides the buffers": `
    mem iomem_align lockmem hugepage-size scramble_buffers gpu_dev_id`,
  "the transport decides how commands are batched and reaped": `
    iodepth_batch iodepth_batch_complete_min iodepth_batch_complete_max io_submit_mode`,
  "Linux does not pass it on to an NVMe drive": `
    write_barrier write_hint`,
  "every I/O is timed, by one clock": `
    clocksource gtod_reduce gtod_cpu disable_lat disable_clat disable_slat disable_bw_measurement
    log_alternate_epoch_clock_id`,
  "a job waits in one way: until its I/O has ended and its time has come": `
    thinktime_spin thinktime_blocks_type flow_sleep`,
  "there is one random generator": `
    random_generator softrandommap`,
  "verification checks every block, and reports what it finds": `
    verify_interval verify_offset verify_dump verify_async verify_state_save experimental_verify
    verify_header_seed verify_write_sequence error_dump`,
  "blocks are trimmed as they come up to be verified": `
    trim_backlog trim_backlog_batch`,
  "a duplicate repeats the write before it": `
    dedupe_mode dedupe_working_set_percentage dedupe_global`,
  "logs are written as they grow, as text": `
    log_entries log_compression log_compression_cpus log_store_compressed`,
  "a log is always read as it is replayed": `
    read_iolog_chunked`,
  "the text output has one style": `
    significant_figures unit_base`,
  "it only tunes an option that is refused": `
    merge_blktrace_scalars merge_blktrace_iters verify_policy plid_select plids
    dp_scheme spr_num_regions spr_op spr_cs`,
  "fio itself no longer heeds it": `
    verifysort verifysort_nr flow_watermark`,
};

/** The same, for the options that fio knows only once their engine or profile is named. */
const IGNORED_OF_ENGINES: typeof IGNORED = {
  "there is no page cache": `
    uncached nowait thp`,
  "jobs are not processes of their own": `
    threads`,
  "the transport provides the buffers": `
    md_per_io_size gpu_dev_ids cuda_io rocm_io`,
  "no fio engine is loaded": `
    userspace_reap hipri hipri_percentage fixedbufs registerfiles sqthread_poll sqthread_poll_cpu
    nonvectored force_async cmd_type cmdprio_percentage cmdprio_class cmdprio cmdprio_bssplit
    cmdprio_hint libaio_vectored spdk_conf spdk_json_conf spdk_mem spdk_single_seg
    spdk_rpc_listen_addr spdk_tracing env_context log_flags mem_size_mb shm_id enable_vmd
    enable_sgl sge_size disable_pcie_sgl_merge print_qid_mappings xnvme_be xnvme_async xnvme_sync
    xnvme_admin xnvme_dev_nsid xnvme_iovec xnvme_mem xnvme_dev_subnqn enable_interrupts
    no_completion_thread cdb_len skip_bad libblkio_driver libblkio_path libblkio_pre_connect_props
    libblkio_pre_start_props libblkio_num_entries libblkio_queue_size libblkio_vectored
    libblkio_wait_mode libblkio_force_enable_completion_eventfd`,
  "the job runs on a namespace, and reaches no other kind of storage": `
    clustername clientname pool rbdname busy_poll conf touch_objects rbd_encryption_format
    rbd_encryption_passphrase uri initiator nfs_url volume brick single-instance cont svcl
    object_class chunk_size namenode hdfsdirectory single_instance hdfs_use_direct https http_host
    http_user http_pass http_mode http_object_mode http_verbose http_swift_auth_token http_s3_key
    http_s3_keyid http_s3_security_token http_s3_region http_s3_storage_class
    http_s3_sse_customer_key http_s3_sse_customer_algorithm`,
  "it only tunes an option that is refused": `
    arbitration_burst low_weight medium_weight high_weight wrr_priority deac verify_bytchk
    stream_id`,
};

/** Options that would change the run, by reason. `name=value` lets that one value pass. */
const REFUSED: Readonly<Record<string, string>> = {
  "a job never runs programs": `
    exec_prerun exec_postrun profile`,
  "a job opens no file but its logs": `
    merge_blktrace_file verify_state_load=0`,
  "this pattern of I/O is not supported": `
    rw_sequencer=sequential bs_unaligned=0 bs_is_seq_rand=0 atomic=0 num_range=1 sprandom=0`,
  "this form of report is not supported": `
    block_error_percentiles=0`,
  "this way of using zones is not supported": `
    recover_zbd_write_error=0 write_zone_remainder=0`,
  "a write carries no placement directive": `
    fdp=0 dataplacement=none`,
  "a pause is a time here, which thinktime gives": `
    thinkcycles=0`,
  "job_start is always Unix time": `
    job_start_clock_id=0`,
  "fio itself no longer takes it": `
    rwmixcycle percentage_sequential`,
};

const REFUSED_OF_ENGINES: typeof REFUSED = {
  "this way of using zones is not supported": `
    initial_zone_reset=0 zone_append=0`,
  "a job moves data only with Read, Write and Dataset Management": `
    write_mode=write read_mode=read verify_mode=read sg_write_mode=write
    libblkio_write_zeroes_on_trim=0`,
  "it belongs to an engine that does no block I/O": `
    cpuload cpumode cpuchunks exit_on_io_done program arguments grace_time std_redirect donorname
    inplace stat_type protocol nodelay listen pingpong interface ttl window_size mss verb bindname`,
  "it belongs to one of fio's profiles": `
    device-names load test-duration threads-per-queue read-req-num-512-blocks large-block-op-kbytes
    prep block numruns dir`,
  "a job cannot configure the connection": `
    hostname port hostnqn digest_enable=none enable_wrr=0 bit_bucket_data_len=0`,
};

export const OPTION_ALIASES: Readonly<Record<string, string>> = {
  readwrite: "rw",
  blocksize: "bs",
  blocksize_range: "bsrange",
  blockalign: "ba",
  blocksize_unaligned: "bs_unaligned",
  timeout: "runtime",
  allrandrepeat: "randrepeat",
  io_limit: "io_size",
  fileoffset: "offset",
  wait_for_previous: "stonewall",
  ss: "steadystate",
  ss_dur: "steadystate_duration",
  ss_ramp: "steadystate_ramp_time",
  ss_interval: "steadystate_check_interval",
  log_max_value: "log_window_value",
  iodepth_batch_submit: "iodepth_batch",
  iodepth_batch_complete: "iodepth_batch_complete_min",
  ratemin: "rate_min",
  ratecycle: "rate_cycle",
  nr_files: "nrfiles",
  fill_fs: "fill_device",
  iomem: "mem",
  mem_align: "iomem_align",
  disable_bw: "disable_bw_measurement",
  data_placement: "dataplacement",
  fdp_pli_select: "plid_select",
  fdp_pli: "plids",
  chunck_size: "chunk_size",
  proto: "protocol",
};

const words = (text: string): string[] => text.trim().split(/\s+/);

const VALUE_OPTIONAL = words(`
  time_based norandommap verify_only stonewall new_group group_reporting zero_buffers
  refill_buffers thread bs_unaligned exitall exitall_on_error write_bw_log write_lat_log
  write_iops_log write_hist_log userspace_reap hipri fixedbufs registerfiles sqthread_poll
  xnvme_iovec no_completion_thread libblkio_vectored libblkio_write_zeroes_on_trim
  libblkio_force_enable_completion_eventfd listen pingpong prep`);

const HONOURED_OF_ENGINES = words("pi_act pi_chk apptag apptag_mask readfua writefua");

function describe(
  entry: string,
  treatment: Treatment,
  isOfEngine: boolean,
  reason?: string,
): OptionInfo {
  const [name = "", harmlessValue] = entry.split("=");
  return {
    name,
    treatment,
    reason,
    harmlessValue,
    valueOptional: VALUE_OPTIONAL.includes(name),
    isOfEngine,
  };
}

const describeAll = (
  groups: typeof IGNORED,
  treatment: Treatment,
  isOfEngine: boolean,
): OptionInfo[] =>
  Object.entries(groups).flatMap(([reason, entries]) =>
    words(entries).map((entry) => describe(entry, treatment, isOfEngine, reason)),
  );

/** Every option of fio 3.42, of its engines and of SPDK's, and those that its next release adds. */
export const OPTIONS: readonly OptionInfo[] = [
  ...Object.keys(HONOURED_OPTIONS).map((name) =>
    describe(name, "honoured", HONOURED_OF_ENGINES.includes(name)),
  ),
  ...describeAll(IGNORED, "ignored", false),
  ...describeAll(IGNORED_OF_ENGINES, "ignored", true),
  ...describeAll(REFUSED, "refused", false),
  ...describeAll(REFUSED_OF_ENGINES, "refused", true),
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
