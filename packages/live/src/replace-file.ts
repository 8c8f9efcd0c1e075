import { open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";

export interface Draft {
  /** Where the text is written first. Nothing may be there. */
  readonly path: string;
  readonly mode?: number;
}

/** A crash leaves the old file or the new one, never a part of either. */
export async function replaceFile(path: string, text: string, draft: Draft): Promise<void> {
  const file = await open(draft.path, "wx", draft.mode);
  try {
    await file.writeFile(text);
    await file.sync();
    await file.close();
    await rename(draft.path, path);
  } catch (error) {
    await Promise.allSettled([file.close(), rm(draft.path)]);
    throw error;
  }
  // Windows cannot sync a directory.
  if (process.platform === "win32") return;
  const directory = await open(dirname(path), "r");
  await directory.sync().finally(() => directory.close());
}
