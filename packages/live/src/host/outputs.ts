import { UsageError } from "@nvmeof/wire";
import { isSameFile } from "../output-guard.js";

/** Refuses a file of the work's, which `what` describes, that an output would be written over. */
export function checkApart(what: string, path: string, outputs: readonly string[] = []): void {
  const output = outputs.find((each) => isSameFile(each, path));
  if (output === undefined) return;
  throw new UsageError(`the output ${output} would replace ${what} ${path}; choose another name`);
}
