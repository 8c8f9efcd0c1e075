import { Status, type StatusCallback, type Store } from "@nvmeof/nvme";

/** Flushes the namespaces' stores side by side, and reports the first failure. */
export function flushAll(namespaces: readonly { store: Store }[], done: StatusCallback): void {
  let pending = namespaces.length + 1;
  let result: number = Status.success;
  const flushed = (status: number): void => {
    if (result === Status.success) result = status;
    if (--pending === 0) done(result);
  };
  for (const { store } of namespaces) store.flush(flushed);
  flushed(Status.success);
}
