import type { HostOptions } from "@nvmeof/config";
import { Inspector, type InspectorSettings } from "@nvmeof/host-runtime/inspection";
import { type CleanUp, silentLog, type Task } from "@nvmeof/wire";
import { liveHostPlatform } from "./host-platform.js";
import { locate } from "./locate.js";

/** Brings up the one controller at a URL. Running `cleanUp` disconnects, even after a failure. */
export function* inspectLive(
  url: string,
  options: HostOptions & InspectorSettings,
  cleanUp: CleanUp,
): Task<Inspector> {
  const { link, buses } = yield* locate(
    url,
    options,
    { hosts: 1, namespaces: () => [{}] },
    cleanUp,
  );
  const platform = liveHostPlatform(options.log ?? silentLog, buses[0]);
  const inspector = new Inspector(platform, link, options, cleanUp);
  yield* inspector.connect();
  return inspector;
}
