import type { Layout } from "@nvmeof/experiment";
import { groupedBy } from "@nvmeof/wire";
import { counted } from "../counted.js";
import { printableLine } from "../printable.js";
import type { Table } from "./tables.js";
import { formatTable } from "./boxed-table.js";
import { number } from "./words.js";

/** The first `textColumns` hold words, and the rest numbers. */
function tableOf(
  caption: string,
  headings: string[],
  textColumns: number,
  rows: string[][],
): Table {
  const columns = headings.map((heading, index) => ({ heading, isText: index < textColumns }));
  return { caption, columns, blocks: rows.map((row) => [row]), sharedCells: 0 };
}

function pathsText(paths: Layout["hosts"][number]["paths"]): string {
  const ways = groupedBy(paths, ({ controller }) => controller).map((own) => {
    const [{ controller, ana }] = own;
    return `${own.length} to ${controller}${ana === "optimized" ? "" : ` (${ana})`}`;
  });
  return ways.length > 4 ? `${paths.length}, to ${ways.length} controllers` : ways.join(", ");
}

const gbpsText = (gbps: number | undefined): string => gbps?.toLocaleString("en-US") ?? "";

/** The parts of a modelled network, under the names that `links` and `events` can use. */
export function formatLayout(layout: Layout): string {
  const { hosts, controllers, switches, links, events, simulations, ruledOut } = layout;
  const tables = [
    tableOf(
      "Hosts",
      ["name", "jobs", "paths"],
      3,
      hosts.map(({ name, jobs, paths }) => [name, jobs.join(", "), pathsText(paths)]),
    ),
    tableOf(
      "Controllers",
      ["name", "also", "ports", "cores"],
      2,
      controllers.map(({ name, aliases, ports, cores }) => [
        name,
        aliases.join(", "),
        number(ports.length),
        number(cores),
      ]),
    ),
    tableOf(
      "Switches",
      ["name", "also"],
      2,
      switches.map(({ name, aliases }) => [name, aliases.join(", ")]),
    ),
    tableOf(
      "Links and ports, with their data rates in Gb/s",
      ["name", "also", "joins", "metres", "Ethernet", "InfiniBand", "FC"],
      3,
      links.map(({ name, aliases, ends, metres, gbps }) => [
        ...[name, aliases.join(", "), ends.join(" and "), metres.toLocaleString("en-US")],
        ...[gbps?.ethernet, gbps?.infiniband, gbps?.fc].map(gbpsText),
      ]),
    ),
  ];
  const lines = [
    'A name under "also" stands for all the parts that have it.',
    ...events.map((event, index) => `Event ${index + 1}: ${event}.`),
    ...groupedBy(ruledOut, ({ label, reason }) => [label, reason]).map(
      ([{ label, reason }]) => `${label} is left out: ${reason}.`,
    ),
    `The comparison has ${counted(simulations, "simulation")}. This is the network of its first.`,
  ];
  const shown = tables.filter(({ blocks }) => blocks.length > 0).map(formatTable);
  return `${[...shown, ...lines.map(printableLine)].join("\n")}\n`;
}
