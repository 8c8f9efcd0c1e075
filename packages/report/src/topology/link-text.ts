/** The rates and the lengths of links, in words. */

import { isTransport, TRANSPORTS } from "@nvmeof/config";
import type { Network } from "@nvmeof/experiment/networks";
import { fcGbpsOf, type LinkPart, MEDIA, type MediumName } from "@nvmeof/simulator";
import { greatestOf } from "../comparison/lists.js";
import { distanceText } from "../comparison/units.js";
import { counted } from "../counted.js";
import { spanOf, spanText, type Subject } from "./subject.js";

/** A link this long has left its room, so its length is written on it. */
const LONG_METRES = 100;
const FOUR_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });

export const MEDIUM_NAMES: Readonly<Record<MediumName, string>> = {
  ethernet: "Ethernet",
  infiniband: "InfiniBand",
  fc: "Fibre Channel",
};

export const mediumOf = (transport: string): MediumName | undefined =>
  isTransport(transport) ? TRANSPORTS[transport].medium : undefined;

/** The networks that some transport crossed as this medium. Until there is a result, any may. */
export const networksOn = ({ alike, rows }: Subject, medium: MediumName): Network[] =>
  alike.filter(
    (each) => rows.length === 0 || each.rows.some((row) => mediumOf(row.transport) === medium),
  );

/** The links of `network` that have the names of these. */
function twinsIn({ topology }: Network, links: readonly LinkPart[]): readonly LinkPart[] {
  if (topology.links.includes(links[0]!)) return links;
  const names = new Set(links.map(({ name }) => name));
  return topology.links.filter(({ name }) => names.has(name));
}

const gbpsText = (gbps: number): string => `${FOUR_DIGITS.format(gbps)} Gb/s`;

/** Fibre Channel is known by its generations, so a rate is given in those wherever it can be. */
function fcText(gbps: number, gfc: Network["scenario"]["fc"]["gfc"]): string {
  const cables = Number((gbps / fcGbpsOf(gfc)).toFixed(6));
  if (!Number.isInteger(cables)) return gbpsText(gbps);
  return cables > 1 ? `${cables} × ${gfc}GFC` : `${gfc}GFC`;
}

/** The rate of each of the links. */
export function linkRateText(
  networks: readonly Network[],
  links: readonly LinkPart[],
  medium: MediumName,
): string {
  const rates = networks.flatMap((network) => {
    const gfcByRate = new Map(
      twinsIn(network, links).map(({ rates, settings }) => [rates[medium].gbps, settings.gfc]),
    );
    return [...gfcByRate].map(([amount, gfc = network.scenario.fc.gfc]) => ({
      amount,
      text: medium === "fc" ? fcText(amount, gfc) : gbpsText(amount),
    }));
  });
  return spanText(rates);
}

const lengthsOf = ({ alike }: Subject, links: readonly LinkPart[]): number[] =>
  alike.flatMap((network) => twinsIn(network, links).map(({ metres }) => metres));

export const lengthText = (subject: Subject, links: readonly LinkPart[]): string =>
  spanOf(lengthsOf(subject, links), distanceText);

/** Empty unless one of the links is long. */
export const longLengthOf = (subject: Subject, links: readonly LinkPart[]): string =>
  lengthsOf(subject, links).some((metres) => metres >= LONG_METRES)
    ? lengthText(subject, links)
    : "";

/** The same, in few enough letters for a box. */
export function longestLengthOf(subject: Subject, links: readonly LinkPart[]): string {
  const longest = greatestOf(lengthsOf(subject, links));
  return longest >= LONG_METRES ? `up to ${distanceText(longest)}` : "";
}

export function linkFactsOf(subject: Subject, links: readonly LinkPart[]): string {
  const rates = MEDIA.flatMap((medium) => {
    const rate = linkRateText(networksOn(subject, medium), links, medium);
    return rate ? `${rate} on ${MEDIUM_NAMES[medium]}` : [];
  });
  return [`${counted(links.length, "link")} of ${lengthText(subject, links)}`, ...rates].join(", ");
}

/** The mirror's link is the same whatever the hosts' transport. */
export function mirrorTextOf({ alike }: Subject): string {
  const valuesOf = (key: "gbps" | "metres"): number[] =>
    alike.map(({ scenario }) => scenario.mirror![key]);
  return `${spanOf(valuesOf("gbps"), gbpsText)}, ${spanOf(valuesOf("metres"), distanceText)}`;
}
