/** Runs `validate`, and writes its errors into the simulator's fitted.json and into the manual. */

import { readFileSync, writeFileSync } from "node:fs";
import type { ValidatedStudy } from "@nvmeof/experiment";
import { validate } from "@nvmeof/experiment/validate";
import { errorsTable } from "@nvmeof/report/comparison";
import { updateFitted } from "./fitted-file.js";

const percent = (share: number): string => `${Math.round(share * 100)}%`;

function markdownTable(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const lines = [headings, headings.map(() => "---"), ...rows];
  return `\n\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n\n`;
}

/** Replaces what stands between `<!-- NAME -->` and `<!-- end -->` in one of the project's files. */
function fill(file: string, name: string, text: string): void {
  const path = new URL(`../../../${file}`, import.meta.url);
  const place = new RegExp(`(?<=<!-- ${name} -->).*?(?=<!-- end -->)`, "s");
  const before = readFileSync(path, "utf8");
  if (!place.test(before)) throw new Error(`${file} has no place for ${name}`);
  writeFileSync(
    path,
    before.replace(place, () => text),
  );
}

function studyCells({ id, url, secondHand, errors, points }: ValidatedStudy): string[] {
  return [
    `[${id}](${url})${secondHand ? ", second-hand" : ""}`,
    [...new Set(points.map(({ transport }) => transport))].join(", "),
    points.some(({ usedInFit }) => usedInFit) ? "yes" : "no",
    errors ? `${percent(errors.leftOutMedian)}, ${percent(errors.leftOutWorst)}` : "",
  ];
}

const validation = await validate({});
const errors = Object.fromEntries(
  validation.transports.map(({ transport, all, itsPart }) => [
    transport,
    { typical: all!.leftOutMedian, ofItsPart: itsPart!.leftOutMedian },
  ]),
);
updateFitted({ errors });

const { columns, blocks } = errorsTable(validation);
const rows = blocks.flatMap((block) =>
  block.map((cells, row) => (row ? cells.with(0, "") : cells)),
);
const headings = columns.map(({ heading }) => heading);
fill("docs/calibration.md", "errors", markdownTable(headings, rows));
fill(
  "docs/calibration.md",
  "studies",
  markdownTable(
    ["study", "transports", "in the fit", "left out: median, worst"],
    validation.studies.map(studyCells),
  ),
);
const [tcp, roce] = [errors.tcp!, errors.roce!].map(({ typical }) => percent(typical));
fill("README.md", "errors", `${tcp} for TCP and ${roce} for RoCE`);
