/** Hands the server the files that are dropped anywhere on the page. */

import { address, go } from "./address.js";

export async function handOver(files: readonly File[]): Promise<void> {
  let next = address();
  for (const file of files) {
    next.set("name", file.name);
    try {
      const response = await fetch(`file?${next}`, { method: "POST", body: file });
      if (!response.ok) throw new Error(await response.text());
      next = new URLSearchParams(await response.text());
    } catch (error) {
      const message = `${file.name} was not taken: ${(error as Error).message}`;
      document.getElementById("mistake-files")!.textContent = message;
      return;
    }
  }
  if (files.length > 0) go(next);
}

const markPage = (isOver: boolean): void => void document.body.classList.toggle("dropping", isOver);

addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  markPage(true);
});
addEventListener("dragleave", () => markPage(false));
addEventListener("drop", (event) => {
  markPage(false);
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  void handOver([...event.dataTransfer.files]);
});
