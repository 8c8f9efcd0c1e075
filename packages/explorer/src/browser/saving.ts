/** Lets each chart be saved as SVG. */

function save(figure: HTMLElement): void {
  const source = new XMLSerializer().serializeToString(figure.querySelector("svg")!);
  const href = URL.createObjectURL(new Blob([source], { type: "image/svg+xml" }));
  const download = `${figure.dataset.name ?? "chart"}.svg`;
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href));
}

export function addSaveButtons(part: ParentNode): void {
  for (const figure of part.querySelectorAll<HTMLElement>("figure.chart")) {
    const ariaLabel = `Save ${figure.dataset.name ?? "the chart"} as SVG`;
    const properties = { type: "button", className: "save", textContent: "Save as SVG", ariaLabel };
    figure.append(Object.assign(document.createElement("button"), properties));
  }
}

addEventListener("click", ({ target }) => {
  const figure = (target as Element).closest(".save")?.closest("figure");
  if (figure) save(figure);
});
