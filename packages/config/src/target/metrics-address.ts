import { isIPv6 } from "node:net";
import { type SocketAddress, UsageError } from "@nvmeof/wire";
import { checkWhole } from "../checks.js";
import { type Kind, text } from "../schema/kinds.js";
import { checking } from "../schema/mistake.js";

/** The host may not be left out, so that nobody serves every network by accident. */
export const metricsAddress: Kind<SocketAddress, string> = text.transform(
  checking((given) => {
    const [, ipv6, name, port] = /^(?:\[(.+)\]|([\w.-]+)):(\d+)$/.exec(given.trim()) ?? [];
    if (port === undefined || (ipv6 !== undefined && !isIPv6(ipv6))) {
      const form = "HOST:PORT, such as 127.0.0.1:9420 or [::1]:0";
      throw new UsageError(`\`metrics\` must be ${form}, not "${given}"`);
    }
    return { host: ipv6 ?? name!, port: checkWhole("a port", Number(port), 0, 65_535) };
  }),
);
