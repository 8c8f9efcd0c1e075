import { isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";
import { didYouMean, UsageError } from "@nvmeof/wire";

/** The address from which an interface reaches `peer`. A peer that is a name is taken to have IPv4. */
export function addressOn(name: string, peer: string): string {
  const interfaces = networkInterfaces();
  if (!Object.hasOwn(interfaces, name)) {
    const advice = didYouMean(name, Object.keys(interfaces));
    throw new UsageError(
      `\`hostIface\`: no interface "${name}" is up and has an address; ${advice}`,
    );
  }
  const family = isIPv6(peer) ? "IPv6" : "IPv4";
  // Only a link-local address has a scope, and only such an address can reach another.
  const isLinkLocal = /^fe80:/i.test(peer);
  const found = interfaces[name]!.find(
    (each) => each.family === family && Boolean(each.scopeid) === isLinkLocal,
  );
  if (!found)
    throw new UsageError(`\`hostIface\`: ${name} has no ${family} address that can reach ${peer}`);
  return isLinkLocal ? `${found.address}%${name}` : found.address;
}
