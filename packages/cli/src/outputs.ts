import { checkApart } from "@nvmeof/live";

interface OutputPaths {
  readonly output?: string;
  readonly html?: string;
  readonly pcap?: string;
}

/** The files that the flags ask for. None is another of them, or one of `inputs`, by any path. */
export function outputsOf(
  { output, html, pcap }: OutputPaths,
  inputs: readonly string[],
): string[] {
  const outputs = [output, html, pcap].filter((path) => path !== undefined);
  outputs.forEach((path, index) => checkApart("the output", path, outputs.slice(index + 1)));
  for (const path of inputs) checkApart("the input", path, outputs);
  return outputs;
}
