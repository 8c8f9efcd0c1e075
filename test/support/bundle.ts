// Node takes about a millisecond to load each of the command's several hundred modules, which is
// most of the time of a test that starts it. Tests that start it often use a bundle instead.

import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type Plugin } from "rolldown";

/** These look for files beside themselves, and so stay where they are. */
const UNBUNDLED = /^(@node-rs\/crc32|jsonc-parser|piscina)$/;
const THREAD_ENTRY = /new URL\("([^"]+\.c?js)", import\.meta\.url\)/g;

const inPlace: Plugin = {
  name: "in-place",
  resolveId: {
    filter: { id: UNBUNDLED },
    async handler(name, importer) {
      return { id: (await this.resolve(name, importer)).id, external: "absolute" };
    },
  },
  /** A module's threads start in the bundle, and its other files are found where they were. */
  transform: {
    filter: { code: "import.meta.url" },
    handler(code, path) {
      const bundled = (_, entry) => {
        const id = join(dirname(path), entry);
        const chunk = this.emitFile({ type: "chunk", id, preserveSignature: "strict" });
        return `new URL(import.meta.ROLLUP_FILE_URL_${chunk})`;
      };
      return code
        .replace(THREAD_ENTRY, bundled)
        .replaceAll("import.meta.url", JSON.stringify(pathToFileURL(path)));
    },
  },
};

/** Writes the program that starts at `input` into `folder`, and returns the file to run. */
export async function bundle(input: string, folder: string): Promise<string> {
  const { output } = await build({
    input: { program: input },
    platform: "node",
    plugins: [inPlace],
    output: { dir: folder, entryFileNames: "[name].mjs", chunkFileNames: "[name]-[hash].mjs" },
  });
  // A `require` of a name that is not written out would leave all that it loads outside the bundle.
  const isOurs = (id: string) => id.includes(join("packages", "wire"));
  if (!output.some((file) => file.type === "chunk" && file.moduleIds.some(isOurs)))
    throw new Error(`the bundle of ${input} does not hold our packages`);
  return join(folder, "program.mjs");
}
