import { startExplorer } from "@nvmeof/explorer";
import { parseHTML } from "linkedom";
import { onTestFinished } from "vitest";

/** An explorer whose simulations are tiny, and a stand-in for its page. */
export async function exploring(settings = {}, input = {}, whenDone = onTestFinished) {
  const explorer = await startExplorer({ input, settings: { ios: 200, threads: 1, ...settings } });
  whenDone(() => explorer.close());
  const url = new URL(explorer.url);
  const base = new URL(`/${url.searchParams.get("token")}/`, url);
  const get = (name, address = "", init = {}) =>
    fetch(new URL(`${name}?${new URLSearchParams(address)}`, base), init);

  return {
    url,
    base,
    get,
    /** The page as it stands after the last update. */
    async page(address = "") {
      const lines = (await (await get("results", address)).text()).trim().split("\n");
      const updates = lines.map((line) => JSON.parse(line));
      const parts = Object.assign({}, ...updates.map(({ parts }) => parts));
      const { document } = parseHTML(`<body>${Object.values(parts).join("")}</body>`);
      const text = (selector) => document.querySelector(selector)?.textContent;
      return { document, text, parts, outcome: updates.at(-1).outcome };
    },
    figures: async (address) => (await get("results.json", address)).json(),
    /** Resolves to the address that uses the file. */
    async drop(name, body, address = "") {
      const query = [...new URLSearchParams(address), ["name", name]];
      return (await get("file", query, { method: "POST", body })).text();
    },
  };
}
