import type { Value } from "./value.js";

/** fio keeps one I/O in flight with these, whatever iodepth says. */
export const SYNCHRONOUS_ENGINES: readonly string[] = (
  "sync psync vsync pvsync pvsync2 mmap splice mtd gfapi pmemblk dev-dax libpmem libzbc " +
  "libcufile libhipfile libhdfs http ime_psync ime_psyncv"
).split(" ");

const QUEUEING_ENGINES = (
  "libaio io_uring io_uring_cmd posixaio windowsaio solarisaio null sg spdk spdk_bdev xnvme " +
  "libblkio libiscsi nbd rados rbd gfapi_async dfs nfs ime_aio"
).split(" ");

const ENGINES_WITHOUT_BLOCK_IO = (
  "cpuio exec net netsplice rdma falloc ftruncate e4defrag filecreate filestat filedelete " +
  "dircreate dirstat dirdelete page_fault"
).split(" ");

/** No engine is ever loaded: its name only says whether the job expects a queue. */
export function readEngine(value: Value): string {
  const isPlugin = /^external:|[/\\]|\.so$/.test(value.text);
  if (isPlugin) return value.text;
  if (ENGINES_WITHOUT_BLOCK_IO.includes(value.text)) {
    value.fail("this engine does no block I/O; use libaio");
  }
  return value.choice([...QUEUEING_ENGINES, ...SYNCHRONOUS_ENGINES]);
}
