import { TOPOLOGY_STYLE } from "../topology/index.js";
import { FONTS } from "./figure.js";
import { INK, LIMIT_COLOUR, PAPER } from "./plot.js";

/** Dark is for screens only, so that paper stays white. */
const COLOURS = `
:root { color-scheme: light; --text: ${INK}; --muted: #566170; --line: #dde2e8; --surface: #f4f6f9; --card: ${PAPER};
  --accent: #1f66b5; --good: #12805f; --warning: #a86500; --danger: ${LIMIT_COLOUR}; }
@media screen and (prefers-color-scheme: dark) {
  :root { color-scheme: dark; --text: #e6eaf0; --muted: #a1abb9; --line: #323b47; --surface: #11151b; --card: #1a2029;
    --accent: #6db0f7; --good: #43c59e; --warning: #eab04a; --danger: #ff7b7f; }
}`;

const TEXT = `
* { box-sizing: border-box; }
body { margin: 0; background: var(--surface); color: var(--text); font: 15px/1.5 ${FONTS}; overflow-wrap: anywhere; }
.report { margin: 0 auto; max-width: 1040px; padding: clamp(18px, 4vw, 44px) clamp(10px, 2.5vw, 32px) 64px; }
h1 { margin: 0 0 18px; font-size: clamp(22px, 5vw, 30px); line-height: 1.2; letter-spacing: -0.01em; }
h2 { margin: 40px 0 12px; font-size: 20px; line-height: 1.3; break-after: avoid; }
h2 small { margin-left: 6px; color: var(--muted); font-size: 14px; font-weight: 400; }
h3 { margin: 22px 0 8px; font-size: 15px; break-after: avoid; }
.jobs h3 { color: var(--muted); }
h2 + h3 { margin-top: 0; }
p { margin: 0 0 10px; }
.note { margin: 4px 0; color: var(--muted); font-size: 13px; }
dl { display: grid; grid-template-columns: fit-content(30%) 1fr; gap: 5px 18px; margin: 0; font-size: 13px; }
dt { font-weight: 600; }
dd { margin: 0; color: var(--muted); }
pre { margin: 0 0 14px; padding: 12px 14px; font-size: 13px; white-space: pre-wrap; }
pre span { display: inline-block; }
.answer, .chart, .scrolls, pre { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.findings ul { margin: 0; padding-left: 20px; max-width: 56em; }
.findings li { margin-bottom: 4px; }
.terms { break-inside: avoid; }
details { margin-top: 10px; }
summary { padding: 4px 0; color: var(--accent); font-size: 14px; font-weight: 600; cursor: pointer; break-after: avoid; }`;

const ANSWER = `
.answer { padding: clamp(14px, 3vw, 26px); border-top: 4px solid var(--accent); font-size: 16px; }
.answer h2 { margin: 0 0 6px; color: var(--accent); font-size: 12px; letter-spacing: 0.08em; text-transform: uppercase; }
.lead { font-size: clamp(18px, 3.4vw, 22px); font-weight: 600; line-height: 1.3; }
.answer dl { gap: 7px 18px; margin-top: 16px; padding-top: 14px; border-top: 1px solid var(--line); font-size: 14px; }
.answer dt, .unbroken { white-space: nowrap; }
.level { margin-right: 6px; font-weight: 600; white-space: nowrap; }
.level.high { color: var(--good); }
.level.medium { color: var(--warning); }
.level.low { color: var(--danger); }
.level i { display: inline-block; width: 10px; height: 10px; margin-right: 3px; border: 1.5px solid; border-radius: 50%; }
.level i:last-of-type { margin-right: 7px; }
.level .lit { border-width: 5px; }
.caveats { margin-top: 14px; padding-left: 12px; border-left: 3px solid var(--warning); font-size: 14px; }
.caveats p { margin: 4px 0; }`;

/** A chart names its own colours, so that it can be saved. Here they give way to the page's. */
const CHARTS = `
.charts { display: flex; flex-wrap: wrap; gap: 14px; margin-bottom: 14px; }
.charts > .chart { flex: 1 1 360px; min-width: 0; }
.chart { margin: 0; padding: clamp(3px, 1.2vw, 14px); break-inside: avoid; }
.chart > svg { display: block; width: 100%; max-width: 451px; height: auto; margin: 0 auto; color: var(--text); }
figure.chart svg text { font-family: ${FONTS}; }
.chart figcaption { padding: 0 6px 4px; }
.chart [fill="${PAPER}"] { fill: var(--card); }
.chart [stroke="${PAPER}"] { stroke: var(--card); }
.chart [fill="${LIMIT_COLOUR}"] { fill: var(--danger); }
.chart [stroke="${LIMIT_COLOUR}"] { stroke: var(--danger); }
.chart .hover > :hover { fill-opacity: 0.06; }`;

/** A shadow at the edge shows that a table goes on. A patch at its end scrolls in and covers that. */
const TABLES = `
.scrolls { margin-bottom: 10px; overflow-x: auto;
  background: linear-gradient(to left, var(--card) 50%, transparent) right / 40px 100% no-repeat local,
    linear-gradient(to left, #78828f66, transparent) right / 16px 100% no-repeat var(--card); }
table { min-width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 8px; text-align: right; vertical-align: top; white-space: nowrap; overflow-wrap: normal; }
th { color: var(--muted); font-weight: 600; vertical-align: bottom; white-space: normal; }
tbody { border-top: 1px solid var(--line); }
tbody tr:hover { background: var(--surface); }
.part td { padding-block: 0 3px; color: var(--muted); }
.text { text-align: left; }
.long { min-width: 180px; white-space: normal; overflow-wrap: anywhere; }`;

const NARROW_AND_PRINTED = `
@media screen and (max-width: 520px) {
  h2 small { display: block; margin: 0; }
  .charts { margin-inline: -10px; }
  .charts .chart { padding: 6px 4px; border-inline: 0; border-radius: 0; }
  .long { min-width: 260px; }
  .answer dl { display: block; }
  .answer dd + dt { margin-top: 8px; }
}
@page { margin: 14mm; }
@media print {
  :root { --surface: ${PAPER}; }
  body { font-size: 12px; }
  .report { padding: 0; }
  h2 { margin-top: 22px; font-size: 16px; }
  h3, summary, .answer { font-size: 13px; }
  .lead { font-size: 17px; }
  dl, .answer dl, .caveats, .note, pre { font-size: 11px; }
  .charts { display: grid; grid-template-columns: 1fr 1fr; gap: 8px; margin-bottom: 8px; }
  .chart { padding: 4px; }
  .scrolls { overflow: visible; border: 0; background: none; }
  table { font-size: 9px; }
  th, td { padding: 2px 3px; }
  td.text { min-width: 0; white-space: normal; }
  tr { break-inside: avoid; }
  summary { color: inherit; list-style: none; }
  details::details-content { content-visibility: visible; }
}`;

export const PAGE_STYLE = [
  COLOURS,
  TEXT,
  ANSWER,
  CHARTS,
  TOPOLOGY_STYLE,
  TABLES,
  NARROW_AND_PRINTED,
].join("");
