import { PAGE_STYLE, tag } from "@nvmeof/report/page";
import type { PartId } from "../update.js";
import { EXPLORER_STYLE } from "./style.js";

const RESULTS: readonly PartId[] = [
  "answer",
  "network",
  "notes",
  "pinned",
  "charts",
  "figures",
  "takeaways",
];

/** Holds the first answer's place, so that the picture does not jump aside when it comes. */
const AWAITED = tag(
  "section",
  { class: "answer" },
  tag("h2", {}, "Recommendation"),
  tag("p", {}, "It comes when every transport has a result."),
);

/** The page with its parts still empty. Every URL in it is relative to `/TOKEN/`. */
export function shellOf(token: string, nonce: string): string {
  const imports = { idiomorph: `/${token}/browser/idiomorph.js` };
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>nvmeof explorer</title>
<base href="/${token}/">
<link rel="icon" href="data:,">
<style>${PAGE_STYLE}${EXPLORER_STYLE}</style>
<script type="importmap" nonce="${nonce}">${JSON.stringify({ imports })}</script>
<script type="module" src="browser/main.js"></script>
</head>
<body class="explorer">
<header>
<h1>NVMe transports compared</h1>
<button id="skip" type="button">Skip to the results</button>
<div id="status" role="status"></div>
</header>
<aside id="form" aria-label="Settings"></aside>
<main tabindex="-1">
<noscript>The explorer needs JavaScript.</noscript>
${RESULTS.map((id) => tag("div", { id, class: "result" }, id === "answer" && AWAITED).source).join("\n")}
</main>
</body>
</html>
`;
}
