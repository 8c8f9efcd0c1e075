import { z } from "zod";
import { checkKeys } from "../checks.js";
import { type Given, keyed, looseFlag, text } from "../schema/kinds.js";
import { Mistake, parse } from "../schema/mistake.js";
import { type TargetOptions, targetSchema } from "./target-spec.js";

/** The options that say where the others come from. */
const sourceSchema = keyed("target option", {
  /** A YAML or JSON file: ours, nvmetcli's or SPDK's. An option given beside it wins. */
  config: text.optional(),
  /** Opens the devices, files and keys that an nvmetcli or SPDK file names, in place of memory. */
  openDevices: looseFlag.default(false),
  /** Listens at the addresses in an nvmetcli or SPDK file, in place of loopback. */
  bindAddresses: looseFlag.default(false),
  /** Told where the target differs from what its file says. */
  onNote: z.custom<(note: string) => void>().optional(),
}).strip();

export interface StartOptions extends TargetOptions, Given<typeof sourceSchema> {}

const NAMES = [targetSchema, sourceSchema].flatMap(({ shape }) => Object.keys(shape));

/** Checks where the options come from. Those `beside` are checked once any file has been read. */
export function sourceOf(
  given: StartOptions,
): z.output<typeof sourceSchema> & { beside: TargetOptions } {
  checkKeys("target option", given, NAMES);
  const source = parse(sourceSchema, given);
  if (source.config === undefined && (source.openDevices || source.bindAddresses)) {
    throw new Mistake("opening devices and binding addresses are for an nvmetcli or SPDK file");
  }
  const others = Object.entries(given).filter(([name]) => !(name in sourceSchema.shape));
  return { ...source, beside: Object.fromEntries(others) };
}
