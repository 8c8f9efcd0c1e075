/// <reference lib="esnext.disposable" preserve="true" />

import {
  checkKeys,
  HOST_OPTION_NAMES,
  type HostOptions,
  hostSecretsOf,
  type SecretOptions,
} from "@nvmeof/config";
import type {
  ConnectedNamespace,
  ControllerData,
  Path,
  RawCommand,
  RawIoOptions,
  RawResult,
} from "@nvmeof/host-runtime";
import { connectLive, promised, readSecretText, wallClock } from "@nvmeof/live";
import { CleanUp } from "@nvmeof/wire";
import { type Namespace, namespaceOf } from "./namespace.js";
import { type Pages, pagesOf } from "./pages.js";

export interface ConnectOptions extends HostOptions {
  /** Lets data be changed on a target that is not this emulator. */
  readonly allowWrites?: boolean;
}

/** A failed command rejects with an error that has `status` and `statusName`. */
export interface Connection extends Pages, AsyncDisposable {
  /** The first path's, as it was when it connected. */
  readonly controller: ControllerData;
  /** As the target last reported them, in the order of their NSIDs. */
  readonly namespaces: readonly Namespace[];
  readonly paths: readonly Path[];
  /** How many I/O queues the controller granted. */
  readonly ioQueues: number;
  /** Sent on the first path that is live. */
  admin(command: RawCommand): Promise<RawResult>;
  /** Sent on the best path to its namespace. */
  io(command: RawCommand, options?: RawIoOptions): Promise<RawResult>;
  /** Two I/O commands that run as one: a Compare, and then a Write. It rejects with the one at fault. */
  fused(
    first: RawCommand,
    second: RawCommand,
    options?: RawIoOptions,
  ): Promise<[RawResult, RawResult]>;
  /** Authenticates every queue again, with secrets that replace those it connected with. */
  reauthenticate(secrets: Omit<SecretOptions, "tlsKey">): Promise<void>;
  /** Fails what is still outstanding, and shuts the controllers down. So does `await using`. */
  close(): Promise<void>;
}

/** Brings a controller up, with its I/O queues, at each URL. They must be paths to one subsystem. */
export async function connect(
  urls: string | readonly string[],
  options: ConnectOptions = {},
): Promise<Connection> {
  checkKeys("option", options, [...HOST_OPTION_NAMES, "allowWrites"]);
  const cleanUp = new CleanUp(wallClock);
  const host = await promised(connectLive(urls, options, options.allowWrites === true, cleanUp));
  const namespaces = new WeakMap<ConnectedNamespace, Namespace>();
  const close = (): Promise<void> => promised(cleanUp.run());
  return {
    ...pagesOf(host),
    controller: host.controller,
    ioQueues: host.ioQueues,
    get namespaces() {
      return host.namespaces.map((each) => {
        if (!namespaces.has(each)) namespaces.set(each, namespaceOf(each));
        return namespaces.get(each)!;
      });
    },
    get paths() {
      return host.paths;
    },
    admin: (command) => promised(host.admin(command)),
    io: (command, options) => promised(host.io(command, options)),
    fused: (first, second, options) => promised(host.fused(first, second, options)),
    async reauthenticate(secrets) {
      checkKeys("secret", secrets, ["dhchapSecret", "dhchapCtrlSecret"]);
      await promised(host.reauthenticate(hostSecretsOf(secrets, readSecretText)));
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
