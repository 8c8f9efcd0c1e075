import { availableParallelism } from "node:os";
import { silentLog } from "@nvmeof/wire";
import { checkKeys } from "../checks.js";
import { CleanUp } from "../clean-up.js";
import { formatEndpoint, LOCAL_DRIVE, soleUrl } from "../endpoint.js";
import { type ControllerData, controllerDataOf } from "./identify-json.js";
import { locate } from "./locate.js";
import { type Namespace, namespaceOf } from "./namespace.js";
import { createSession, promised } from "./open-session.js";
import { HOST_OPTION_NAMES, type HostOptions } from "./options.js";
import { type RawCommand, type RawResult, sendRaw } from "./raw-command.js";

const DEFAULT_QUEUE_ENTRIES = 128;
/** One thread drives all the queues, so more would add only sockets. */
const MAX_DEFAULT_QUEUES = 4;

export interface ConnectOptions extends HostOptions {
  /** Lets data be changed on a target that is not this emulator. */
  readonly allowWrites?: boolean;
}

export interface Path {
  readonly url: string;
  readonly state: "connecting" | "live" | "reconnecting" | "failed" | "closed";
}

/** A failed command rejects with an error that has `status` and `statusName`. */
export interface Connection {
  readonly controller: ControllerData;
  /** As they were when it connected. */
  readonly namespaces: readonly Namespace[];
  readonly paths: readonly Path[];
  admin(command: RawCommand): Promise<RawResult>;
  io(command: RawCommand): Promise<RawResult>;
  /** Fails what is still outstanding, and shuts the controller down. */
  close(): Promise<void>;
}

/** Brings a controller up, with its I/O queues. */
export async function connect(
  urls: string | readonly string[],
  options: ConnectOptions = {},
): Promise<Connection> {
  checkKeys("option", options, [...HOST_OPTION_NAMES, "allowWrites"]);
  const cleanUp = new CleanUp();
  try {
    const [link] = await locate(
      soleUrl(urls),
      options,
      { associations: 1, namespaces: () => [{}] },
      cleanUp,
    );
    const { profile, place } = link!;
    const session = createSession(link!, options.log ?? silentLog, cleanUp);
    const queues = profile.nrIoQueues ?? Math.min(availableParallelism(), MAX_DEFAULT_QUEUES);
    const entries = profile.queueSize ?? DEFAULT_QUEUE_ENTRIES;
    await promised(session.identify());
    await promised(session.openIoQueues(queues, (granted) => Array<number>(granted).fill(entries)));

    let lastQid = 0;
    const nextQid = (): number => (lastQid = (lastQid % session.ioQueueCount) + 1);
    const mayWrite = options.allowWrites === true || session.isEmulator;
    const url = "endpoint" in place ? formatEndpoint(place.endpoint) : LOCAL_DRIVE;
    return {
      controller: controllerDataOf(session.controller),
      namespaces: session.namespaces.map((info) =>
        namespaceOf(info, { session, mayWrite, nextQid }),
      ),
      get paths() {
        return [{ url, state: session.state }];
      },
      admin: (command) => sendRaw(session, 0, command, mayWrite),
      io: (command) => sendRaw(session, nextQid(), command, mayWrite),
      close: () => cleanUp.run(),
    };
  } catch (error) {
    return cleanUp.after(error);
  }
}
