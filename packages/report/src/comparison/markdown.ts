import type { Comparison } from "@nvmeof/api";
import type { ComparisonRow } from "@nvmeof/experiment";
import { printableLine } from "../printable.js";
import { confidenceText } from "./confidence.js";
import { recommendationOf } from "./recommendation.js";
import { summaryOf } from "./summary.js";
import type { Table } from "./tables.js";
import { jobLine } from "./workload-text.js";

const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** Text that no renderer takes for markup, HTML, a link, or the start of a list. */
const escaped = (text: string): string =>
  printableLine(text)
    .replace(/[\\`*_[\]|~#$@]|:(?=\/\/)|(?<=\bwww)\.|^[-+](?= )|(?<=^\d+)[.)](?= )/g, "\\$&")
    .replace(/[&<>]/g, (character) => ENTITIES[character]!);

function formatTable({ caption, columns, blocks }: Table): string[] {
  const rows = [
    columns.map(({ heading }) => escaped(heading)),
    columns.map(({ isText }) => (isText ? "---" : "---:")),
    ...blocks.flat().map((cells) => cells.map(escaped)),
  ];
  const table = rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  return caption === undefined ? [table] : [`${escaped(caption)}:`, table];
}

/** A name in the command could end a code block, so such a command goes as escaped text. */
const formatCommand = (command: string): string =>
  /[`<>|\p{Cc}]/u.test(command) ? escaped(command) : `\`\`\`sh\n${command}\n\`\`\``;

export function formatComparisonMarkdown(comparison: Comparison): string {
  const { heading, tables, details, verdicts, caveats, footnotes } = summaryOf(comparison);
  const points = [
    ...verdicts.map(
      ({ subject, sentences }) => `**${escaped(subject.trim())}**: ${escaped(sentences.join(" "))}`,
    ),
    ...caveats.map(escaped),
  ];
  const { sentences, confidence } = recommendationOf(comparison);
  const results: readonly ComparisonRow[] = comparison.results;
  const workloads = [...new Set(results.map(({ job }) => job))].map(
    (job) => `- ${escaped(jobLine(comparison, job))}`,
  );
  const paragraphs = [
    escaped(sentences.join(" ")),
    escaped(confidenceText(confidence)),
    escaped(heading),
    workloads.join("\n"),
    ...tables.flatMap(formatTable),
    points.map((point) => `- ${point}`).join("\n"),
    ...details.flatMap(formatTable),
    ...footnotes.map(escaped),
    comparison.mode === "modelled" ? formatCommand(comparison.command) : "",
  ];
  return `${paragraphs.filter(Boolean).join("\n\n")}\n`;
}
