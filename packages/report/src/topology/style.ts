/** The picture's looks. Each colour is the page's, or a light one where it stands alone. */

const TEXT = "var(--text, #1b2430)";
const MUTED = "var(--muted, #566170)";
const LINE = "var(--line, #dde2e8)";
const PAPER = "var(--card, #fff)";
const WASH = "var(--surface, #f4f6f9)";
const ACCENT = "var(--accent, #1f63c6)";
const WARNING = "var(--warning, #a86500)";
const DANGER = "var(--danger, #c0262d)";

export const FONT_SIZES = { name: 13.5, detail: 12.5, badge: 12 } as const;

/** Rules in an SVG reach the whole page, so each is tied to this picture. They are on one line. */
const scoped = (rules: string): string =>
  rules.replace(/\s*([^{}]+)(\{[^}]*\})/g, (_, selectors: string, body: string) => {
    const own = selectors.split(",").map((each) => `.network-picture ${each.trim()}`);
    return `${own.join()}${body.replace(/\s+/g, " ")}`;
  });

export const SVG_STYLE = scoped(`
text { fill: ${TEXT}; font: ${FONT_SIZES.detail}px system-ui, Helvetica, Arial, sans-serif; }
path { fill: none; }
.centred { text-anchor: middle; }
.ending { text-anchor: end; }
.heading { font-size: 16px; font-weight: 600; }
.name { font-size: ${FONT_SIZES.name}px; font-weight: 600; }
.detail { fill: ${MUTED}; }
.length { font-weight: 600; paint-order: stroke; stroke: ${PAPER}; stroke-width: 3px; stroke-linejoin: round; }
.backdrop { fill: ${PAPER}; }
.region { fill: ${MUTED}; fill-opacity: 0.07; stroke: ${LINE}; }
.face, .layer { fill: ${PAPER}; stroke: ${MUTED}; stroke-opacity: 0.7; }
.layer { fill: ${WASH}; stroke-opacity: 0.45; }
.icon { stroke: ${ACCENT}; stroke-width: 1.6; stroke-linecap: round; stroke-linejoin: round; }
.strands { stroke: ${MUTED}; stroke-width: 1.3; }
.strands.single { stroke-width: 2; }
.rule { stroke: ${LINE}; }
.guide { stroke: ${MUTED}; stroke-opacity: 0.6; stroke-dasharray: 1 4; stroke-linecap: round; }
.badge text { font-size: ${FONT_SIZES.badge}px; font-weight: 600; fill: ${PAPER}; }
.full .pill { fill: ${WARNING}; }
.failed .pill { fill: ${DANGER}; }
.limit .pill { fill: ${PAPER}; stroke: ${WARNING}; }
.restored .pill { fill: ${PAPER}; stroke: ${DANGER}; }
.limit text, .line.is-full text { fill: ${WARNING}; font-weight: 600; }
.restored text { fill: ${DANGER}; }
.is-limit .face, .is-full .face { stroke: ${WARNING}; stroke-opacity: 1; }
.strands.is-cut-off { stroke-opacity: 0.6; stroke-dasharray: 5 4; }
.strands.is-full { stroke: ${WARNING}; stroke-opacity: 1; stroke-width: 2.4; }
.strands.single.is-full { stroke-width: 5; }
.is-cut-off .face, .region.is-failed { stroke-dasharray: 5 4; }
.is-failed .face, .region.is-failed { stroke: ${DANGER}; stroke-opacity: 1; }
.is-cut-off .icon { stroke: ${MUTED}; }
.reach { stroke: ${ACCENT}; stroke-opacity: 0; stroke-width: 22; }
.reach.crowded { pointer-events: none; }
.spot { fill: ${ACCENT}; fill-opacity: 0; }
.ring { fill: none; }
.handle { fill: ${PAPER}; stroke: ${ACCENT}; stroke-width: 1.6; }
`);

/**
 * The picture shrinks to fit, so that its marks are all in sight. Where that makes its text small,
 * an empty `details` is a switch that needs no script: it gives the full size, which scrolls.
 */
export const TOPOLOGY_STYLE = `
figure.topology { container-type: inline-size; margin: 0; }
.topology .scroller { overflow-x: auto; }
.topology svg.network-picture { display: block; width: 100%; height: auto; margin: 0 auto; overflow: hidden;
  aspect-ratio: var(--width) / var(--height); max-width: calc(var(--width) * 1.1px); }
.topology .when-saved { display: none; }
.topology [data-part] { cursor: pointer; outline: none; }
.topology [data-part]:is(:hover, :focus-visible) .ring { stroke: ${ACCENT}; stroke-width: 2; }
.topology [data-part]:is(:hover, :focus-visible) .reach { stroke-opacity: 0.18; }
.topology [data-part]:is(:hover, :focus-visible) .handle { fill: ${ACCENT}; }
.topology [data-part]:focus-visible :is(.ring, .spot) { stroke: ${ACCENT}; stroke-width: 3; }
.topology figcaption { margin: 8px 0 0; padding: 0 8px 6px; color: ${MUTED}; font-size: 13px; font-weight: 400; }
.topology figcaption p { margin: 4px 0 0; overflow-wrap: anywhere; }
.topology figcaption p:has(b) { color: ${TEXT}; }
.topology .invitation { color: ${ACCENT}; }
.topology figcaption b { margin-right: 3px; padding: 0 7px; border: 1px solid; border-radius: 9px; font-size: 12px; font-weight: 600;
  white-space: nowrap; print-color-adjust: exact; }
.topology b.limit { color: ${WARNING}; }
.topology b.full { border-color: ${WARNING}; background: ${WARNING}; color: ${PAPER}; }
.topology b.failed { border-color: ${DANGER}; background: ${DANGER}; color: ${PAPER}; }
.topology .enlarge { display: none; margin: 0; }
@media screen {
  @container (max-width: 660px) {
    .topology .enlarge { display: block; }
    .topology:has(.enlarge[open]) svg.network-picture { min-width: calc(var(--width) * 1px); }
  }
}
`;
