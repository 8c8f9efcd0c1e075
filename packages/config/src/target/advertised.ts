/** The address that discovery gives for a listener, where hosts reach it at another than its own. */

import { isIPv6 } from "node:net";
import { formatAddress, UsageError } from "@nvmeof/wire";
import { checkWhole } from "../checks.js";
import { type Endpoint, hostAndPortIn, isBadIpv4, isWildcard } from "../endpoint.js";
import { DEFAULT_PORT, TRANSPORTS } from "../transports.js";

/** What it leaves out is the listener's own. */
export interface Advertised {
  readonly host: string | undefined;
  readonly port: number | undefined;
}

export function advertisedOf(given: string | number, endpoint: Endpoint): Advertised {
  const { scheme, port: ownPort = DEFAULT_PORT } = endpoint;
  if (scheme === "fc") {
    throw new UsageError(
      "fc:// has no address to advertise: discovery gives World Wide Names, and a host stays on the link by which it came",
    );
  }
  const advertised = parse(String(given).trim());
  const isPortInPackets = TRANSPORTS[scheme].driver === "rdma" && scheme !== "iwarp";
  if (isPortInPackets && (advertised.port ?? ownPort) !== ownPort) {
    throw new UsageError(
      `${scheme}:// can advertise only another host, since its port travels inside its packets, where no proxy changes it`,
    );
  }
  return advertised;
}

function parse(text: string): Advertised {
  const written = /^\d+$/.test(text) ? `:${text}` : isIPv6(text) ? `[${text}]` : text;
  const { host, port } = hostAndPortIn(written);
  if ((host ?? port) === undefined || isBadIpv4(host ?? "")) {
    throw new UsageError(
      `advertise takes HOST:PORT, HOST or PORT, such as 192.0.2.7:4420 or [2001:db8::7]:4420, not "${text}"`,
    );
  }
  if (isWildcard(host ?? "")) {
    throw new UsageError(
      `no host can connect to ${host!}; advertise an address that hosts can reach`,
    );
  }
  return {
    host,
    port: port === undefined ? undefined : checkWhole("an advertised port", port, 1, 65_535),
  };
}

/** As text that `advertise` takes. */
export function formatAdvertised({ host, port }: Advertised): string {
  if (port === undefined) return host!;
  return formatAddress({ host: host ?? "", port });
}
