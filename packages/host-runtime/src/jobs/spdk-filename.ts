import { DEFAULT_PORT, LOCAL_DRIVE, schemeOfForeign } from "@nvmeof/config";
import { formatAddress, UsageError } from "@nvmeof/wire";
import type { Job } from "@nvmeof/workload";
import type { RunSettings } from "./options.js";

type Keys = Readonly<Partial<Record<string, string>>>;

/** SPDK's fio plugin takes a name such as `trtype=TCP traddr=10.0.0.1 trsvcid=4420 ns=1`. */
function keysOf(filename: string): Keys {
  const pairs = [...filename.matchAll(/(\w+)[=:](\S+)/g)];
  return Object.fromEntries(pairs.map(([, key, value]) => [key!.toLowerCase(), value]));
}

const spdkNamesOf = (jobs: readonly Job[]): string[] =>
  [...new Set(jobs.flatMap(({ filenames }) => filenames))].filter((name) => keysOf(name).trtype);

/** Undefined if the name gives no IP address. SPDK's "RDMA" does not say which kind. */
function urlOf({ trtype, adrfam, traddr, trsvcid, subnqn }: Keys): string | undefined {
  if (trtype!.toLowerCase() === "pcie") return LOCAL_DRIVE;
  const scheme = schemeOfForeign(trtype!, adrfam);
  if (scheme === undefined || scheme === "fc" || traddr === undefined) return undefined;
  const address = formatAddress({ host: traddr, port: Number(trsvcid ?? DEFAULT_PORT) });
  return `${scheme}://${address}${subnqn ? `/${subnqn}` : ""}`;
}

/** The settings, with the endpoint and NSIDs of SPDK's filenames if the user asks for those. */
export function withJobTarget(jobs: readonly Job[], settings: RunSettings): RunSettings {
  const names = spdkNamesOf(jobs);
  const urls = [...new Set(names.map((name) => urlOf(keysOf(name))))];
  const [url] = urls;
  if (!settings.targetFromJob) {
    if (settings.target === undefined && url !== undefined && url !== LOCAL_DRIVE) {
      settings.onNote?.(
        `the job names ${url}, which is left alone; \`targetFromJob\` connects to it`,
      );
    }
    return settings;
  }
  if (settings.target !== undefined)
    throw new UsageError("give `target` or `targetFromJob`, not both");
  const isNamed = ({ filenames }: Job): boolean =>
    filenames.length > 0 && filenames.every((name) => keysOf(name).trtype);
  if (url === undefined || !jobs.every(isNamed)) {
    throw new UsageError(
      "`targetFromJob` needs a filename like trtype=TCP traddr=HOST trsvcid=PORT in every job",
    );
  }
  if (urls.length > 1) {
    throw new UsageError(
      "the jobs name several targets, and a run has one; pick jobs with `sections`",
    );
  }
  const nsids = names.flatMap((name) => {
    const { ns } = keysOf(name);
    return ns === undefined || settings.nsid !== undefined ? [] : [[name, Number(ns)] as const];
  });
  settings.onNote?.(`connecting to ${url}, as the job says`);
  return { ...settings, target: url, map: { ...Object.fromEntries(nsids), ...settings.map } };
}
