import type { Comparison } from "@nvmeof/api";
import { topologyMarkup } from "../topology/index.js";
import { type Markup, tag } from "./markup.js";

/** The picture of the topology. A measured comparison has none. */
export function networkMarkup(
  comparison: Comparison,
  options: { readonly interactive?: boolean } = {},
): Markup {
  return tag(
    "section",
    { class: "network" },
    comparison.mode === "modelled" && [
      tag("h2", {}, "The network"),
      topologyMarkup(comparison, options),
    ],
  );
}
