import { type SocketAddress, UsageError } from "@nvmeof/wire";
import { checkWhole } from "../checks.js";
import { hostAndPortIn } from "../endpoint.js";
import { type Kind, text } from "../schema/kinds.js";
import { checking } from "../schema/mistake.js";

/** The host may not be left out, so that nobody serves every network by accident. */
export const metricsAddress: Kind<SocketAddress, string> = text.transform(
  checking((given) => {
    const { host, port } = hostAndPortIn(given.trim());
    if (host === undefined || port === undefined) {
      const form = "HOST:PORT, such as 127.0.0.1:9420 or [::1]:0";
      throw new UsageError(`\`metrics\` must be ${form}, not "${given}"`);
    }
    return { host, port: checkWhole("a port", port, 0, 65_535) };
  }),
);
