/** What the explorer adds to the report's style, whose colours it uses. */
export const EXPLORER_STYLE = `
body.explorer { display: grid; grid-template: auto 1fr / 300px minmax(0, 1fr); max-width: none; min-height: 100vh; margin: 0; padding: 0; }
html { scroll-padding-top: 64px; }
.explorer > header { position: sticky; top: 0; z-index: 2; grid-column: 1 / -1; display: flex; align-items: center;
  justify-content: space-between; gap: 0 16px; height: 52px; margin: 0; padding: 0 16px; background: var(--card); border-bottom: 1px solid var(--line); }
.explorer h1 { margin: 0; font-size: 17px; white-space: nowrap; }
#skip:not(:focus) { position: absolute; top: -100px; }
#status { min-width: 0; color: var(--muted); font-size: 13px; line-height: 1.25; }
#status > div { display: flex; align-items: center; gap: 12px; }
#status .mistake { margin: 0; max-height: 2.5em; overflow: hidden; }
progress { flex: none; width: 120px; accent-color: var(--accent); }
#form { position: sticky; top: 52px; height: calc(100vh - 52px); padding: 4px 16px 24px; overflow-y: auto; scroll-padding-block: 32px;
  background: var(--card); border-right: 1px solid var(--line); font-size: 13.5px; }
.explorer > main { width: 100%; max-width: 1180px; margin: 0 auto; padding: 20px clamp(10px, 2.5vw, 36px) 56px; outline: none; }
.result { transition: opacity 0.15s 0.1s; }
.result.stale { opacity: 0.4; }
.explorer h2 { margin-top: 24px; }
.explorer .answer h2 { margin-top: 0; }

.explorer :is(button, .buttons a, select, input[type="text"]) { padding: 3px 8px; border: 1px solid var(--line); border-radius: 6px;
  background: var(--surface); color: var(--text); font: inherit; text-decoration: none; }
.explorer :is(button, .buttons a) { padding: 4px 12px; cursor: pointer; white-space: nowrap; }
.explorer :is(button, .buttons a):hover { border-color: var(--accent); }
.explorer :is(input, select, button, summary, a):focus-visible, .drop:focus-within { outline: 2px solid var(--accent); outline-offset: 1px; }
.explorer input { accent-color: var(--accent); }
.buttons { display: flex; flex-wrap: wrap; gap: 8px; margin: 10px 0; font-size: 13.5px; }

#form .panel { margin: 0; padding: 8px 0; border: 0; border-bottom: 1px solid var(--line); }
#form .panel > summary { padding: 0; color: var(--muted); font-size: 12px; font-weight: 600; letter-spacing: 0.05em; text-transform: uppercase; cursor: pointer; }
#form .panel + p { margin-top: 12px; }
.control { display: grid; grid-template-columns: minmax(0, 1fr) auto; align-items: center; gap: 0 8px; margin-top: 6px; }
.control input[type="text"] { width: 104px; text-align: right; }
.control select { min-width: 104px; }
.control input[type="range"] { grid-column: 1 / -1; width: 100%; height: 20px; margin: 0; cursor: pointer; }
.control input[aria-valuetext="mixed"] { opacity: 0.5; }
.control.changed label { color: var(--accent); font-weight: 600; }
.explorer .control [aria-invalid] { border-color: var(--danger); }
.mistake { grid-column: 1 / -1; margin: 4px 0; color: var(--danger); }
.mistake:empty { margin: 0; }
.hint { margin: 6px 0; color: var(--muted); font-size: 12.5px; line-height: 1.4; }
.boxes { margin-top: 4px; }
.boxes label { display: flex; align-items: center; gap: 6px; line-height: 1.4; cursor: pointer; }
.boxes input { flex: none; margin: 0; }
.boxes span { min-width: 48px; }
.boxes small { color: var(--muted); font-size: 12px; }
.drop { position: relative; display: block; margin-top: 8px; padding: 7px 10px; border: 1px dashed var(--muted); border-radius: 6px;
  color: var(--muted); font-size: 12.5px; line-height: 1.4; cursor: pointer; }
.drop input { position: absolute; inset: 0; width: 100%; opacity: 0; cursor: pointer; }
.drop:hover, .dropping .drop { border-color: var(--accent); color: var(--accent); }
.dropping::after { content: ""; position: fixed; inset: 0; z-index: 3; border: 3px dashed var(--accent); pointer-events: none; }
.chip { display: grid; grid-template-columns: minmax(0, 1fr) auto; align-items: center; gap: 4px; margin: 6px 0 0; padding: 3px 3px 3px 10px;
  border: 1px solid var(--line); border-radius: 6px; background: var(--surface); }
.explorer .chip button { padding: 0 8px; border-color: transparent; font-size: 16px; }
#notes details { margin: 0 0 10px; }
.pinned { margin-bottom: 14px; padding: 6px 14px; border: 1px dashed var(--muted); border-radius: 10px; font-size: 14px; }
.pinned > p { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; margin: 0; }
.pinned > p > span { flex: 1 1 260px; }
.pinned > details { margin: 0; }
.explorer figure.chart { position: relative; }
/* On the frame, where it covers none of the picture. */
.explorer figure button.save { position: absolute; top: -9px; right: 14px; padding: 0 7px; color: var(--muted); font-size: 11.5px; }
.explorer figure.topology { padding-top: 14px; }
#command { user-select: all; }

/* The picture stands beside the answer if it fits, so that the first charts stay in sight while a slider moves. */
@media screen and (min-width: 1100px) {
  .explorer > main { display: flex; flex-wrap: wrap; align-content: start; gap: 0 14px; }
  .result { flex: 1 0 100%; min-width: 0; }
  #answer { flex: 1 1 320px; }
  #network { flex: 8 1 0; min-width: min-content; }
  #answer, #network, :is(#answer, #network) > *, #network .network { display: grid; }
  #answer .answer { margin-bottom: 14px; padding: 14px 18px; font-size: 14.5px; }
  #answer .answer :is(dl, .caveats) { margin-top: 10px; font-size: 12.5px; }
  #answer .answer dl { gap: 4px 12px; padding-top: 10px; }
  #answer .lead { margin-bottom: 6px; font-size: 19px; }
  #network .enlarge { display: none; }
  #network h2 { position: absolute; top: -100px; }
  #network figure { min-width: min(var(--width) * 0.78px + 32px, 100vw - 400px, 1100px); margin-bottom: 14px; }
  #charts h2:first-child { margin-top: 4px; }
}
@media (max-width: 800px) {
  body.explorer { display: block; }
  .explorer h1 { font-size: 15px; white-space: normal; line-height: 1.15; }
  #form { position: static; height: auto; padding-bottom: 0; border-right: 0; }
  progress { width: 60px; }
}
@media print {
  body.explorer { display: block; }
  #form, #status, .buttons, .explorer .save { display: none; }
}
`;
