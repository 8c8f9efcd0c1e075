import { z } from "zod";
import { type Given, keyed, listOf, oneOf, text } from "../schema/kinds.js";
import { Mistake } from "../schema/mistake.js";
import { TRANSPORT_NAMES, type TransportName } from "../transports.js";

const LONGEST_LIVE_PATH_US = 10_000;
const LIVE_PATH_RANGE = `must be a number of microseconds from 0 to ${LONGEST_LIVE_PATH_US}`;

/** The options of a target that feels like modelled hardware. */
export const emulationSchema = keyed("option", {
  /** The modelled transport whose timing hosts are to see, whichever listener they come through. */
  emulate: oneOf("transport", TRANSPORT_NAMES).optional(),
  /** The hardware to emulate: the name of a preset, or the path of a scenario file. */
  scenario: text.optional(),
  /** Values by scenario key, such as `path.metres`, which beat the scenario. */
  set: z
    .record(
      text,
      z.union([z.string(), z.number(), z.boolean()], "must be a single value"),
      "must be keys with their values",
    )
    .optional(),
  /** Paths of fio's JSON, to which the model is fitted: from a local drive, or as in `tcp=PATH` from a fabric. */
  baseline: listOf(text).optional(),
  /** What a command takes from a host to this target and back. Measured on loopback unless given. */
  livePathUs: z.number(LIVE_PATH_RANGE).min(0).max(LONGEST_LIVE_PATH_US).optional(),
});

export interface EmulationOptions extends Given<typeof emulationSchema> {}
type Parsed = z.output<typeof emulationSchema>;

export interface EmulationSpec extends Omit<Parsed, "emulate"> {
  readonly transport: TransportName;
}

export function emulationOf(options: Parsed): EmulationSpec | undefined {
  const { emulate: transport, scenario, set, baseline, livePathUs } = options;
  if (transport) return { transport, scenario, set, baseline, livePathUs };
  const stray = emulationSchema.keyof().options.find((name) => options[name] !== undefined);
  if (stray) throw new Mistake(`\`${stray}\` needs \`emulate\`, which names a transport`, [stray]);
  return undefined;
}
