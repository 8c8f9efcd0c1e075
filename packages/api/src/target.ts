import type { StartOptions } from "@nvmeof/config";
import { promised, startLiveTarget } from "@nvmeof/live";
import type { Verbs } from "@nvmeof/target-runtime";
import type { Task } from "@nvmeof/wire";

/** The runtime's verbs, each with a promise in place of its task. */
type PromisingVerbs = {
  [Name in keyof Verbs]: Verbs[Name] extends (...args: infer Args) => Task<infer Result>
    ? (...args: Args) => Promise<Result>
    : never;
};

/**
 * A running target. Each verb takes options, or the text that `nvmeof ctl` takes for it, and
 * resolves to plain data. Verbs take effect in the order of their calls.
 */
export interface Target extends PromisingVerbs {
  /** The first of `urls`, or empty while it has no listener. */
  readonly url: string;
  /** Where it listens now, with the ports that were bound. */
  readonly urls: readonly string[];
  /** The NQNs of its subsystems now. */
  readonly subsystems: readonly string[];
  /** Drops its hosts, and flushes and closes its images. */
  close(): Promise<void>;
}

/** Resolves once every listener accepts. */
export async function startTarget(options: StartOptions = {}): Promise<Target> {
  const target = await promised(startLiveTarget(options));
  const verbs = Object.keys(target.verbs).map((name) => [
    name,
    (argument: never) => promised<unknown>(target.verbs[name as keyof Verbs](argument)),
  ]);
  return {
    get url() {
      return target.urls[0] ?? "";
    },
    get urls() {
      return target.urls;
    },
    get subsystems() {
      return target.subsystems;
    },
    ...(Object.fromEntries(verbs) as PromisingVerbs),
    close: () => promised(target.close()),
  };
}
