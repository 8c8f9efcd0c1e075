export const PAGE_STYLE = `
:root { color-scheme: light; --ink: #1b2430; --soft: #566170; --line: #dde2e8; --wash: #f5f7f9; }
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 1040px; padding: 32px clamp(14px, 4vw, 40px) 56px; background: #fff;
  color: var(--ink); font: 15px/1.55 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0 0 6px; font-size: clamp(22px, 5vw, 29px); line-height: 1.2; }
h2 { margin: 40px 0 14px; padding-bottom: 6px; border-bottom: 2px solid var(--ink); font-size: 19px; break-after: avoid; }
h3, figcaption { margin: 24px 0 6px; font-size: 15px; font-weight: 600; break-after: avoid; }
p { margin: 0 0 10px; }
header p, .note { color: var(--soft); }
.note { margin: 4px 0; font-size: 13px; }
.verdict { margin: 0 0 14px; }
.verdict h3 { margin: 0; }
.verdict ul { margin: 2px 0; padding-left: 20px; }
.caveats { margin: 16px 0; padding: 10px 14px; border-left: 4px solid #e69f00; background: #fdf7ea; font-size: 14px; }
.caveats p:last-child { margin: 0; }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 340px), 1fr)); gap: 26px 44px; }
figure { margin: 0; max-width: 520px; break-inside: avoid; }
figcaption { margin: 0 0 2px; }
figure > svg { display: block; width: 100%; overflow: visible; fill: var(--soft); font-size: 12.5px; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; margin: 0 0 6px; padding: 0; list-style: none; font-size: 13px; }
.legend svg { width: 14px; height: 14px; margin-right: 3px; vertical-align: -2px; }
.scrolls { margin-bottom: 10px; overflow-x: auto; }
table {  border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 7px; text-align: right; vertical-align: top; white-space: nowrap; overflow-wrap: normal; }
th { background: var(--wash); color: var(--soft); font-weight: 600; }
.text { text-align: left; }
.long { min-width: 260px; white-space: normal; overflow-wrap: anywhere; }
tbody { border-bottom: 1px solid var(--line); }
pre { margin: 0 0 14px; padding: 12px 14px; background: var(--wash); font-size: 13px; white-space: pre-wrap; }
pre span { display: inline-block; }
dl { display: grid; grid-template-columns: auto 1fr; gap: 4px 16px; margin: 0; font-size: 13px; }
dt { font-weight: 600; white-space: nowrap; }
dd { margin: 0; color: var(--soft); }
@media (max-width: 480px) { figure > svg { font-size: 14px; } }
@media print {
  body { padding: 0; font-size: 12px; }
  table { font-size: 9px; }
  th, td { padding: 2px 4px; }
  .charts { grid-template-columns: 1fr 1fr; }
}
`;
