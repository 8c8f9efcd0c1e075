/** The picture of a comparison's network, for the report and the explorer. */

import type { ModelledComparison } from "@nvmeof/experiment";
import { UsageError } from "@nvmeof/wire";
import { type Markup, tag } from "../page/markup.js";
import { drawingOf, MARK_TEXTS } from "./drawing.js";
import { type Picture, pictureOf } from "./picture.js";

export { TOPOLOGY_STYLE } from "./style.js";

const HINT = "Click a link, a switch or a controller to make it fail.";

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
      tag("details", { class: "enlarge" }, tag("summary", {}, "Enlarge the picture")),
      notes,
      isInteractive && tag("p", { class: "invitation" }, HINT),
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
    // Saved results are still worth showing if this release cannot build their scenario.
    if (!(error instanceof UsageError)) throw error;
    return tag("p", { class: "note" }, `The network cannot be drawn: ${error.message}.`);
  }
}
