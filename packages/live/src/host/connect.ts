import { availableParallelism } from "node:os";
import type { HostOptions } from "@nvmeof/config";
import {
  ConnectedHost,
  discoverAll,
  type DiscoveryResult,
  type DiscoverySettings,
} from "@nvmeof/host-runtime";
import { type CleanUp, silentLog, type Task } from "@nvmeof/wire";
import { liveHostPlatform, prepareHostFor } from "./host-platform.js";
import { locate } from "./locate.js";

/** One thread drives all the queues, so more would add only sockets. */
const MAX_USUAL_QUEUES = 4;

/** Connects this thread to a subsystem. Running `cleanUp` disconnects; a failure here runs it. */
export function* connectLive(
  urls: string | readonly string[],
  options: HostOptions,
  allowWrites: boolean,
  cleanUp: CleanUp,
): Task<ConnectedHost> {
  try {
    const wanted = { hosts: 1, namespaces: () => [{}] };
    const { link, buses } = yield* locate(urls, options, wanted, cleanUp);
    const platform = liveHostPlatform(options.log ?? silentLog, buses[0]);
    const host = new ConnectedHost(platform, link, allowWrites, cleanUp);
    yield* host.connect(Math.min(availableParallelism(), MAX_USUAL_QUEUES));
    return host;
  } catch (error) {
    return yield* cleanUp.after(error);
  }
}

export function* discoverLive(
  url: string,
  options: HostOptions & DiscoverySettings,
): Task<DiscoveryResult> {
  const { platform, endpoint, profile } = prepareHostFor(url, options);
  return yield* discoverAll(platform, endpoint, profile, options);
}
