import { Status, type StatusCallback, type Store } from "@nvmeof/nvme";

/** Starts the work on each item side by side. Once all have ended, it reports the first failure. */
export function onEach<Item>(
  items: readonly Item[],
  work: (item: Item, done: StatusCallback) => void,
  done: StatusCallback,
): void {
  let pending = items.length + 1;
  let result: number = Status.success;
  const ended: StatusCallback = (status) => {
    if (result === Status.success) result = status;
    if (--pending === 0) done(result);
  };
  for (const item of items) work(item, ended);
  ended(Status.success);
}

export function flushAll(namespaces: readonly { store: Store }[], done: StatusCallback): void {
  onEach(namespaces, ({ store }, flushed) => store.flush(flushed), done);
}
