import type { Target } from "@nvmeof/api";
import { formatEndpoint, parseEndpoint } from "@nvmeof/api/internal";

const LOOPBACK_FOR: Readonly<Record<string, string>> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

/** What a new target says: where it is, and commands that can be pasted. */
export function formatTarget({ url, urls, subsystems }: Target): string {
  const bound = parseEndpoint(url);
  const endpoint = { ...bound, host: LOOPBACK_FOR[bound.host] ?? bound.host };
  const { scheme, host, port = 0 } = endpoint;
  // A shell takes brackets for a pattern.
  const quoted = formatEndpoint(endpoint).replace(/.*\[.*/, "'$&'");
  return [
    `Serving ${subsystems.join(", ")} on ${urls.join(", ")}`,
    "",
    "Connect with:",
    `  nvmeof connect ${quoted}`,
    `  nvmeof run --target ${quoted} --rw=randread --iodepth=32 --runtime=5 --time_based`,
    `  sudo nvme connect -t ${scheme} -a ${host} -s ${port} -n ${subsystems[0] ?? "NQN"}`,
    "",
    "Ctrl-C stops it.",
    "",
  ].join("\n");
}
