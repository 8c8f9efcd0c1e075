/** A row's limit, and the cause of its loss, as clauses. */

import type { ModelledRow } from "@nvmeof/experiment";
import type { Leg } from "./causes.js";
import { inFlightOf } from "./measures.js";
import type { Ranking } from "./ranking.js";
import { timeText } from "./units.js";
import type { Loss } from "./verdict.js";
import { compact, listed, number, percent } from "./words.js";

const LIMITS: Partial<Record<ModelledRow["bottleneck"], string>> = {
  "host-cpu": "a core in the host is saturated",
  "target-cpu": "a core in the target is saturated",
  adapter: "an adapter is at its limit",
  link: "a link is full",
  ssd: "the drive is the limit",
  credits: "senders wait for credits or a window",
  pauses: "PFC pauses a link",
  loss: "senders are recovering from loss or congestion",
};

const HANDICAPS: Partial<Record<ModelledRow["bottleneck"], string>> = {
  "host-cpu": "the host's CPU",
  "target-cpu": "the target's CPU",
  adapter: "an adapter",
  link: "a full link",
  ssd: "the drive",
  credits: "its credits or window",
  pauses: "PFC pauses",
  loss: "loss or congestion",
};

const legName = (leg: Leg): string => (leg === "ssd" ? "drive" : leg);

/** Undefined if only the job's own depth or rate limits it. */
export const limitedText = ({ bottleneck }: ModelledRow): string | undefined =>
  HANDICAPS[bottleneck] && `limited by ${HANDICAPS[bottleneck]}`;

/** The cause of a loss in a few words that can follow "both". Undefined if the figures show none. */
export function handicapText({ row, cause }: Loss): string | undefined {
  switch (cause.kind) {
    case "limit":
    case "same-limit":
    case "more-cpu":
    case "more-repeats":
      return limitedText(row);
    case "lower-rate":
      return "held to a lower rate";
    case "smaller":
      return "with smaller I/Os";
    case "shallower":
      return "with fewer I/Os in flight";
    case "slower":
      return `slower in ${listed(cause.legs.map(({ leg }) => `the ${legName(leg)}`))}`;
    case "slower-flushes":
      return "slower to flush";
    case "unknown":
      return undefined;
  }
}

/** Undefined if only the job's own depth or rate limits it. */
export function limitText({ bottleneck, bottleneckAt, findings }: ModelledRow): string | undefined {
  const { creditsToFillLink, spareCredits } = findings;
  if (bottleneck === "credits" && creditsToFillLink) {
    return spareCredits === undefined
      ? `senders wait for credits, of which ${number(creditsToFillLink)} would fill the link`
      : "senders wait for credits, which congestion further on holds up";
  }
  const isPlaced = (bottleneck === "link" || bottleneck === "pauses") && bottleneckAt;
  return isPlaced ? `${LIMITS[bottleneck]!} (${bottleneckAt})` : LIMITS[bottleneck];
}

/** Undefined if the figures show no cause. The rival goes without saying if it is the winner. */
export function causeText(
  { row, rival, cause }: Loss,
  { best, close }: Ranking,
): string | undefined {
  const than = rival === best && close.length === 0 ? "" : ` than on ${rival.label}`;
  const shared = `${LIMITS[row.bottleneck]!}, as on ${rival.label}`;
  switch (cause.kind) {
    case "limit":
      return `${limitText(row)!}${rival === best ? "" : `, unlike on ${rival.label}`}`;
    case "more-cpu": {
      const [own, other] = [row, rival].map((each) => timeText(each.cpuUsPerIo[cause.side]));
      return `${shared}, but an I/O costs the ${cause.side} ${own!} of CPU against ${other!}`;
    }
    case "more-repeats":
      return `${shared}, but ${percent(cause.share)} of the frames are repeats`;
    case "same-limit":
      return `${limitText(row)!}; ${rival.label} has the same bottleneck, at a higher throughput`;
    case "lower-rate":
      return "its rate limit asks for no more";
    case "smaller":
      return `its I/Os are smaller${than}`;
    case "shallower":
      return `the I/Os in flight average ${compact(inFlightOf(row))}, against ${compact(inFlightOf(rival))} on ${rival.label}`;
    case "slower": {
      const parts = cause.legs.map(({ leg, us }) => `${timeText(us)} more in the ${legName(leg)}`);
      return `an I/O spends ${listed(parts)}${than}`;
    }
    case "slower-flushes":
      return `its flushes take longer${than}`;
    case "unknown":
      return undefined;
  }
}
