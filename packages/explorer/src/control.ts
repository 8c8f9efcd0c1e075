/** What a control is. The address keeps its value as text, under its `id`. */

import type { Settings } from "@nvmeof/experiment/comparer";
import { UsageError } from "@nvmeof/wire";
import { type Notation, textOf, valueOf } from "./notations.js";

/** The value of each control: the one that it was given, or else its `start`. */
export type Values = Readonly<Record<string, number | undefined>>;

interface Common {
  readonly id: string;
  readonly label: string;
  /** What it means, for someone who does not know the word. */
  readonly hint?: string;
  /** Its value before any change. Absent if there is no one value, as where jobs differ. */
  readonly start: number | undefined;
  /** The scenario keys and fio options that give it a value. */
  readonly settings: (value: number, values: Values) => Settings;
}

export interface Slider extends Common {
  readonly notation: Notation;
  /** Where it stops. Any other value can be typed. */
  readonly steps: readonly number[];
}

/** Its value is a place in `options`. */
export interface Choice extends Common {
  readonly options: readonly string[];
}

export type Control = Slider | Choice;

export const isChoice = (control: Control): control is Choice => "options" in control;

export function readValue(control: Control, text: string): number {
  if (!isChoice(control)) return valueOf(text, control.notation);
  const place = control.options.indexOf(text);
  if (place < 0) throw new UsageError(`"${text}" is not one of ${control.options.join(", ")}`);
  return place;
}

export function showValue(control: Control, value: number | undefined): string {
  if (value === undefined) return "";
  return isChoice(control) ? control.options[value]! : textOf(value, control.notation);
}

export const powersOfTwo = (from: number, to: number): number[] =>
  from > to ? [] : [from, ...powersOfTwo(from * 2, to)];

/** 1, 2, 5, 10, 20, 50 and so on, times `from`. */
export const roundSteps = (from: number, to: number): number[] =>
  from > to
    ? []
    : [from, 2 * from, 5 * from, ...roundSteps(from * 10, to)].filter((step) => step <= to);
