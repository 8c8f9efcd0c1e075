/** The picture of a comparison's network, for the report and the explorer. */

import type { ModelledComparison } from "@nvmeof/experiment";
import { UsageError } from "@nvmeof/wire";
import { type Markup, tag } from "../page/markup.js";
import { drawingOf, MARK_TEXTS } from "./drawing.js";
import { type Picture, pictureOf } from "./picture.js";

export { TOPOLOGY_STYLE } from "./style.js";

const HINT =
  "Click a fabric, a switch, a link or a controller to fail it. In a stack, one of them fails.";

function figureOf(picture: Picture, isInteractive: boolean): Markup {
  const { svg, width, height } = drawingOf(picture, isInteractive);
  const notes = picture.caption.map(({ mark, text }) =>
    tag("p", {}, mark && [tag("b", { class: mark }, MARK_TEXTS[mark]), " "], text),
  );
  return tag(
    "figure",
    {
      class: "chart topology",
      "data-name": "network",
      style: `--width: ${width}; --height: ${height}`,
    },
    tag("div", { class: "scroller" }, svg),
    tag(
      "figcaption",
      {},
      tag("p", { class: "sideways" }, "Scroll the picture sideways to see all of it."),
      notes,
      isInteractive && tag("p", {}, HINT),
    ),
  );
}

/** If `interactive`, each part that can fail is a button, whose `data-part` is a name that `fail` takes. */
export function topologyMarkup(
  comparison: ModelledComparison,
  { interactive = false }: { readonly interactive?: boolean } = {},
): Markup {
  try {
    return figureOf(pictureOf(comparison, interactive), interactive);
  } catch (error) {
    // Stored results are still worth showing if this version cannot build their scenario.
    if (!(error instanceof UsageError)) throw error;
    return tag("p", { class: "note" }, `The network cannot be drawn: ${error.message}.`);
  }
}
