/** Verified I/O on every way at once, from hosts that come and go. Neither end may grow. */

import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../median.js";
import { Pauses } from "./pauses.js";
import { SoakHost } from "./soak-host.js";
import { Table } from "./table.js";
import { TargetProcess } from "./target-process.js";
import { measureUsage, MIB, type Usage } from "./usage.js";
import { accessFor, hostOn, newSecret, NQN, type Way } from "./ways.js";

const ROUNDS = 20;
/** Early rounds fill pools and compile code. The last are compared with the five after those. */
const EARLY = [5, 10] as const;
const LATE = [15, 20] as const;
/** A connect gives up after 10 s, which a busy machine may take from it now and then. */
const MAX_FAILED_PART = 0.01;
/** How much each may grow. The young generation alone moves the RSS by some 50 MiB. */
const ALLOWED: Usage = {
  heap: MIB,
  arrayBuffers: 2 * MIB,
  rss: 64 * MIB,
  rssBesideHeap: 24 * MIB,
  descriptors: 0,
};

export async function soak(ways: readonly Way[], minutes: number): Promise<void> {
  // On each way one host stays throughout, and two come and go, one of them with DH-HMAC-CHAP.
  const optionsByWay = ways.map((way) => [
    hostOn(way, 0),
    hostOn(way, 1),
    { ...hostOn(way, 2), dhchapSecret: newSecret("DHHC-1") },
  ]);
  const target = new TargetProcess();
  const urls = await target.call("start", {
    nqn: NQN,
    listen: ways.map(({ listener }) => listener),
    ...accessFor(optionsByWay.flat()),
  });
  const hosts = optionsByWay.map((all, way) =>
    all.map((options, i) => new SoakHost(urls[way]!, options, way * all.length + i)),
  );
  for (const host of hosts.flat()) await host.fill();
  const residents = await Promise.all(
    hosts.map(async ([host]) => ({ host: host!, connection: await host!.connect() })),
  );
  const reset = (hostnqn: string): Promise<void> => target.call("resetHost", hostnqn);
  const activities = [
    ...residents.map(
      ({ host, connection }) =>
        () =>
          host.work(connection),
    ),
    ...hosts.flatMap((all) => all.slice(1)).map((host) => () => host.visit(reset)),
  ];

  const pauses = new Pauses();
  const samples = { target: [] as Usage[], host: [] as Usage[] };
  for (let round = 0; round < ROUNDS; round++) {
    const endMs = performance.now() + (minutes * 60_000) / ROUNDS;
    await Promise.all(
      activities.map(async (activity) => {
        while (performance.now() < endMs) await activity();
      }),
    ).catch(async (cause: unknown) => {
      const warnings = await target.call("takeWarnings");
      const lines = [`the soak failed in round ${round + 1}; ${pauses.describe()}`, ...warnings];
      throw new Error(lines.join("\n"), { cause });
    });
    // Only the residents are left once the last sockets have closed.
    await sleep(1000);
    await target.call("takeWarnings");
    samples.target.push(await target.call("measureUsage"));
    samples.host.push(await measureUsage());
  }
  await Promise.all(residents.map(({ connection }) => connection.close()));
  await target.stop();
  pauses.stop();

  const total = (key: keyof SoakHost["tally"]): number =>
    hosts.flat().reduce((sum, { tally }) => sum + tally[key], 0);
  const title = `A soak of ${minutes} minutes: ${total("visits")} visits, ${total("ios")} I/Os`;
  const table = new Table(title, ["end", "what", "second quarter", "last quarter"]);
  const failed = total("failedConnects");
  const isTooMany = failed > total("visits") * MAX_FAILED_PART;
  table.add(["host", `${failed} failed connects`, "", ""], isTooMany ? [pauses.describe()] : []);
  for (const [end, usages] of Object.entries(samples)) judge(table, end, usages);
}

function judge(table: Table, end: string, usages: readonly Usage[]): void {
  for (const key of Object.keys(ALLOWED) as (keyof Usage)[]) {
    const values = usages.map((usage) => usage[key]);
    const [early, late] = [median(values.slice(...EARLY)), median(values.slice(...LATE))];
    const show = (value: number): string =>
      key === "descriptors" ? String(value) : `${(value / MIB).toFixed(1)} MiB`;
    const complaints =
      late - early > ALLOWED[key] ? [`it grew: ${values.map(show).join(", ")}`] : [];
    table.add([end, key, show(early), show(late)], complaints);
  }
}
