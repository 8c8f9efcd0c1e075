import type { ModelledRow } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { type Contest, isLocal, isUncalibrated } from "./contests.js";
import { contendersIn, type Ranking, rankingOf } from "./ranking.js";
import {
  duration,
  labelsOf,
  listed,
  microseconds,
  number,
  percent,
  pointsText,
  pointText,
} from "./words.js";

/** A drive this busy would be the limit even if a link that is just as full were faster. */
const FULL_DRIVE = 0.95;
/** CPU costs that differ by less than this factor are not worth a sentence. */
const NOTABLE_CPU = 1.25;
/** A leg is named as a cause if it has this share of the time that a row loses. */
const NOTABLE_LEG = 0.2;

const LIMITS: Partial<Record<ModelledRow["bottleneck"], string>> = {
  "host-cpu": "a core in the host is saturated",
  "target-cpu": "a core in the target is saturated",
  adapter: "an adapter is at its limit",
  link: "a link is full",
  credits: "senders wait for credits or a window",
  pauses: "PFC pauses a link",
  loss: "senders are recovering from loss or congestion",
};

type Ranked = Contest & Ranking;

const named = (row: ModelledRow): string =>
  isUncalibrated(row) ? `${row.label} (uncalibrated)` : row.label;

const cpuOf = ({ cpuUsPerIo }: ModelledRow): number => cpuUsPerIo.host + cpuUsPerIo.target;

const isDriveBound = (rows: readonly ModelledRow[]): boolean =>
  rows.every(
    ({ bottleneck, utilisation }) => bottleneck === "ssd" || utilisation.ssd >= FULL_DRIVE,
  );

function limitOf({ bottleneck, bottleneckAt }: ModelledRow): string | undefined {
  const limit = LIMITS[bottleneck];
  return (bottleneck === "link" || bottleneck === "pauses") && bottleneckAt
    ? `${limit!} (${bottleneckAt})`
    : limit;
}

/** Why `row` does worse than `best`: what it has run out of, or else where its time goes. */
function causeOf(row: ModelledRow, best: ModelledRow): string {
  const credits = row.bottleneck === "credits" ? row.findings.creditsToFillLink : undefined;
  if (credits && row.findings.spareCredits !== undefined) {
    return "senders wait for credits, which congestion further on holds up";
  }
  if (credits) return `senders wait for credits, of which ${number(credits)} would fill the link`;
  const limit = limitOf(row);
  if (limit) return limit;
  const extra = (["host", "network", "target"] as const)
    .map((leg) => ({ leg, us: row.breakdownUs[leg] - best.breakdownUs[leg] }))
    .filter(({ us }) => us > 0)
    .sort((a, b) => b.us - a.us);
  const total = extra.reduce((sum, { us }) => sum + us, 0);
  const parts = extra
    .filter(({ us }) => us >= NOTABLE_LEG * total)
    .map(({ leg, us }) => `${microseconds(us)} more in the ${leg}`);
  return `an I/O spends ${parts.length > 0 ? listed(parts) : "longer in the drive"}`;
}

function leadOf({ rows, measure, leaders, behind }: Ranked): string[] {
  const [best, ...close] = leaders;
  if (!best) return [];
  if (rows.length > 1 && behind.length === 0 && isDriveBound(leaders)) {
    const which = isDriveBound(rows) ? "row" : "fabric";
    return [
      `The drive limits every ${which}, at about ${measure.show(best)}, so the transport hardly matters here. More or faster drives (ssd.count, ssd.profile) would tell the fabrics apart.`,
    ];
  }
  if (close.length === 0) {
    const limit = limitOf(best) ?? (best.bottleneck === "ssd" && "the drive is the limit");
    const verb = behind.length > 0 ? "wins, with" : "gives";
    return [`${named(best)} ${verb} ${measure.show(best)}${limit ? `, at which ${limit}` : ""}.`];
  }
  const gap = measure.score(best) / measure.score(close.at(-1)!) - 1;
  const doubt =
    gap <= best.typicalError
      ? `less than the model's typical error of ${percent(best.typicalError)}`
      : "a narrow gap that rests on an uncalibrated profile";
  const who = `${labelsOf(leaders)}${behind.length > 0 ? " lead, and" : ""}`;
  return [
    `${who} are too close to call: ${named(best)} has ${measure.show(best)}, and they lie within ${percent(gap)}, ${doubt}.`,
  ];
}

function laggardsOf({ measure, leaders: [best], behind }: Ranking): string[] {
  return groupedBy(behind, (row) => causeOf(row, best!)).map((rows, index) => {
    const figures = (link: string): string =>
      listed(rows.map((row) => `${named(row)} ${link} ${measure.show(row)}`));
    const who =
      index > 0 ? figures("gives") : `Behind ${rows.length > 1 ? "are" : "is"} ${figures("at")}`;
    return `${who}: ${causeOf(rows[0], best!)}.`;
  });
}

function costsOf(contest: Ranked): string[] {
  const { baseline } = contest;
  const [best] = contest.leaders;
  if (!best) return [];
  const sentences = [];
  if (baseline && !isLocal(best) && !isDriveBound(contest.rows)) {
    const added = best.latencyUs.mean - baseline.latencyUs.mean;
    const latency = `${added < 0 ? "saves" : "adds"} ${microseconds(Math.abs(added))}`;
    const share = percent(best.iops / baseline.iops);
    sentences.push(
      `Against ${baseline.label}, ${best.label} ${latency} and gives ${share} of the IOPS.`,
    );
  }
  const byCpu = contendersIn(contest).sort((a, b) => cpuOf(a) - cpuOf(b));
  const [least, most] = [byCpu[0]!, byCpu.at(-1)!];
  if (cpuOf(most) > NOTABLE_CPU * cpuOf(least)) {
    const [low, high] = [least, most].map((row) => `${microseconds(cpuOf(row))} on ${named(row)}`);
    sentences.push(`The CPU for an I/O runs from ${low!} to ${high!}.`);
  }
  return sentences;
}

function completionsOf(contest: Contest): string[] {
  const ends = contendersIn(contest).flatMap(({ label, completionSeconds: seconds }) =>
    seconds ? `${duration(seconds)} on ${label}` : [],
  );
  return ends.length > 0 ? [`The job is done in ${listed(ends)}.`] : [];
}

function verdictAt(contest: Ranked): string[] {
  return [
    ...leadOf(contest),
    ...laggardsOf(contest),
    ...completionsOf(contest),
    ...costsOf(contest),
  ];
}

/** How many times better the best is than the worst. */
function spreadOf({ measure, leaders, behind }: Ranking): number {
  return behind.length > 0 ? measure.score(leaders[0]!) / measure.score(behind.at(-1)!) : 1;
}

function outcomeOf({ rows, leaders, behind }: Ranked): string {
  const inOrder = rows.filter((row) => leaders.includes(row));
  if (leaders.length === 0) return "no fabric makes progress";
  if (behind.length === 0 && isDriveBound(leaders))
    return "the drive limits every fabric, so the transport hardly matters";
  if (leaders.length === 1) return `${named(leaders[0]!)} wins`;
  return `${labelsOf(inOrder)}${behind.length > 0 ? " lead, and" : ""} are too close to call`;
}

/** What the sweep does to each candidate, from its first point to its last. */
function trendOf(first: Contest, last: Contest): string[] {
  const changes = last.rows.flatMap((row) => {
    const factor = row.iops / (first.rows.find(({ label }) => label === row.label)?.iops ?? 0);
    return Number.isFinite(factor) ? `${Number(factor.toPrecision(2))} on ${row.label}` : [];
  });
  const span = `From ${pointText(first.point)} to ${pointText(last.point)}`;
  return changes.length > 0 ? [`${span}, IOPS change by a factor of ${listed(changes)}.`] : [];
}

function sweepVerdict(contests: readonly Ranked[]): string[] {
  const trend = trendOf(contests[0]!, contests.at(-1)!);
  if (contests.every((contest) => contendersIn(contest).length < 2)) return trend;
  const widest = contests.reduce((a, b) => (spreadOf(b) > spreadOf(a) ? b : a));
  const outcomes = groupedBy(contests, outcomeOf);
  return [
    ...outcomes.map(
      (some) =>
        `At ${outcomes.length > 1 ? pointsText(some) : "every point"}: ${outcomeOf(some[0])}.`,
    ),
    ...trend,
    ...(widest.behind.length > 0
      ? [
          `The gap is widest at ${pointText(widest.point)}, where ${named(widest.leaders[0]!)} has ${widest.measure.show(widest.leaders[0]!)}.`,
          ...laggardsOf(widest),
        ]
      : []),
  ];
}

/** What wins one job, why, at what cost, and what is too close to call. */
export function verdictOn(contests: readonly Contest[], hosts: number): string[] {
  const ranked = contests.map((contest) => ({ ...contest, ...rankingOf(contest, hosts) }));
  return ranked.length === 1 ? verdictAt(ranked[0]!) : sweepVerdict(ranked);
}

/** What each fabric asks of the network. */
export function needsOf(results: readonly ModelledRow[]): string[] {
  const fabrics = groupedBy(
    results.filter((row) => !isLocal(row)),
    ({ needs }) => needs,
  );
  return fabrics.map((rows) => {
    const isOne = rows.every(({ label }) => label === rows[0].label);
    return `${labelsOf(rows)} ${isOne ? "needs" : "need"} ${rows[0].needs}.`;
  });
}
