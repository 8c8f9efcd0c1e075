/** The conformance suite's results, for a person. */

import { styleText } from "node:util";
import {
  type CheckDescription,
  type CheckReport,
  type CheckResult,
  CHECKS,
  FAMILIES,
  familyOf,
} from "@nvmeof/check";
import { wrapped } from "../comparison/wrapped.js";
import { counted } from "../counted.js";

const ID_COLUMNS = Math.max(...CHECKS.map(({ id }) => id.length));
const INDENT = " ".repeat(8);
/** A line of a detail that starts with one of these is set out as a row of a table. */
const LABELLED = /^(rule|sent|expected|received): (.*)$/;
const LABEL_COLUMNS = "expected  ".length;
const COLOURS = { pass: "green", fail: "red", warn: "yellow", skip: "dim" } as const;

export interface CheckTextStyle {
  readonly width: number;
  readonly hasColour: boolean;
  /** Shows the rule and the evidence of the checks that pass too. */
  readonly details: boolean;
}

/** Makes the text a piece at a time, as the results come. */
export class CheckText {
  readonly #style: CheckTextStyle;
  #family: string | undefined;
  #lastDetail: string | undefined;

  constructor(style: CheckTextStyle) {
    this.#style = style;
  }

  result({ id, title, rule, result, detail }: CheckResult): string {
    const { title: family } = familyOf(id);
    const heading =
      family === this.#family ? [] : [...(this.#family ? [""] : []), this.#paint("bold", family)];
    this.#family = family;
    const mark = this.#paint(COLOURS[result], result === "fail" ? "FAIL" : result);
    // A run of checks that are skipped for one reason gives it once.
    const isRepeat = result === "skip" && heading.length === 0 && detail === this.#lastDetail;
    this.#lastDetail = detail;
    const isExplained = result === "pass" ? this.#style.details : !isRepeat;
    const notes = result === "skip" ? detail : `rule: ${rule}\n${detail}`;
    const below = isExplained ? notes.split("\n").flatMap((line) => this.#note(line)) : [];
    const line = `  ${mark}  ${id.padEnd(ID_COLUMNS)}  ${title}${isRepeat ? " (likewise)" : ""}`;
    return [...heading, line, ...below, ""].join("\n");
  }

  summary({ checks, interrupted }: CheckReport): string {
    const idsOf = (wanted: CheckResult["result"]): string[] =>
      checks.filter(({ result }) => result === wanted).map(({ id }) => id);
    const [failed, warned] = [idsOf("fail"), idsOf("warn")];
    const counts = [
      `${idsOf("pass").length} passed`,
      `${failed.length} failed`,
      counted(warned.length, "warning"),
      `${idsOf("skip").length} skipped`,
    ];
    const ran = `${interrupted ? "Interrupted after " : ""}${counted(checks.length, "check")}`;
    const list = (label: string, ids: readonly string[]): string[] =>
      ids.length > 0 ? wrapped(`${label}: ${ids.join(", ")}`, this.#style.width, "  ") : [];
    const total = this.#paint("bold", `${ran}: ${counts.join(", ")}`);
    return ["", total, ...list("Failed", failed), ...list("Warnings", warned), ""].join("\n");
  }

  #note(line: string): string[] {
    if (line === "") return [""];
    const [, label, text = line] = LABELLED.exec(line) ?? [];
    const margin = INDENT + (label?.padEnd(LABEL_COLUMNS) ?? "");
    const [first, ...rest] = wrapped(text, this.#style.width, " ".repeat(margin.length));
    return [this.#paint("dim", margin) + first!, ...rest];
  }

  #paint(format: Parameters<typeof styleText>[0], text: string): string {
    return this.#style.hasColour ? styleText(format, text) : text;
  }
}

/** What would run, and what breaking each rule would count as. */
export function formatCheckList(checks: readonly CheckDescription[]): string {
  const sections = FAMILIES.flatMap((family) => {
    const lines = checks
      .filter(({ id }) => familyOf(id) === family)
      .map(({ id, title, severity, writes }) => {
        return `  ${severity}  ${id.padEnd(ID_COLUMNS)}  ${title}${writes ? " (needs --allow-writes)" : ""}\n`;
      });
    return lines.length > 0 ? [`${family.title}\n${lines.join("")}`] : [];
  });
  return sections.join("\n");
}
