import {
  Fabric,
  FcipLink,
  localNames,
  type LoginTerms,
  MAX_PAYLOAD_BYTES,
  switchInFrontOf,
} from "@nvmeof/fibre-channel";
import type { FabricsPort, PortDescription } from "@nvmeof/nvme";
import {
  type ByteStream,
  type Capture,
  type Clock,
  crc32c,
  every,
  formatAddress,
  type Log,
  NS_PER_S,
  type SocketAddress,
} from "@nvmeof/wire";
import type { TargetLogin } from "./target-login.js";
import { FcTargetPort } from "./target-port.js";

/** A link that has no association by then, or no longer has one, is dropped. */
const IDLE_NS = 30 * NS_PER_S;

/** A login must name some credit, though FCIP has no R_RDY to count it with. */
export function fcipTerms(serial: number): LoginTerms {
  return { ...localNames(serial), credits: 1, maxPayloadBytes: MAX_PAYLOAD_BYTES };
}

export interface FcipSettings {
  readonly clock: Clock;
  readonly log: Log;
  readonly capture?: Capture;
}

/**
 * Makes a listener on `bound` a port of the target. Returns what serves each of its streams. Each
 * host finds a fabric of its own there, with only the target on it, so hosts cannot meet.
 */
export function serveFcip(
  bound: SocketAddress,
  { clock, log, capture }: FcipSettings,
  addPort: (description: PortDescription) => FabricsPort,
): (stream: ByteStream, onAdmitted?: () => void) => void {
  // The port keeps its names from one start to the next.
  const terms = fcipTerms(crc32c(Buffer.from(bound.host)) * 0x10000 + bound.port);
  const target = new FcTargetPort({ clock, log, terms }, addPort);
  const fabricSettings = { clock, terms: fcipTerms(0), sharesZone: () => true };

  return (stream, onAdmitted) => {
    const peer = formatAddress(stream.remote);
    const link = new FcipLink(stream, "server", capture);
    let login: TargetLogin | undefined;
    const idleCheck = every(clock, IDLE_NS, () => {
      if (login?.hasAssociations) return;
      idleCheck.cancel();
      link.close();
      port.end("it was idle");
    });
    const port = target.attach(
      switchInFrontOf(new Fabric(fabricSettings), link),
      (reason, isViolation) => {
        idleCheck.cancel();
        if (isViolation) log.warn({ peer }, `ended a connection because ${reason}`);
      },
      (latest) => {
        login = latest;
        login.onAdmitted = onAdmitted;
      },
    );
  };
}
