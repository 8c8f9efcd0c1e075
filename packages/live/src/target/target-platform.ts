import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { DEFAULT_BLOCK_BYTES, DEFAULT_PORT, type TargetSpec } from "@nvmeof/config";
import { Capacity, PagePool } from "@nvmeof/controller";
import { type StoreProvider, type TargetPlatform, volatileStores } from "@nvmeof/target-runtime";
import type { CleanUp, Log } from "@nvmeof/wire";
import { CaptureFile, createCaptureFile } from "../capture-file.js";
import type { SocketTransport } from "../fabrics/fabric.js";
import { SOCKET_TRANSPORTS } from "../fabrics/index.js";
import { openImage } from "../image/image.js";
import { usableMemoryBytes } from "../machine.js";
import { allocateHugePages, discardPages } from "../memory-advice.js";
import { startTrimmingMemory } from "../memory-trimming.js";
import { awaited } from "../promises.js";
import { PunctualClock } from "../punctual-clock.js";
import { nodeCryptography } from "../security/cryptography.js";
import { readSecretText } from "../security/secret-text.js";
import { VERSION } from "../version.js";
import { wallClock } from "../wall-clock.js";

/** Waiting commands count as buffered bytes, and more of them would fill Node's heap. */
const LARGEST_DEFAULT_BUFFERED_BYTES = 8 * 1024 ** 3;

export interface PlatformSettings {
  readonly spec: TargetSpec;
  readonly log: Log;
  readonly pcap?: string;
  readonly poll?: boolean;
}

/** This thread as the home of one target. `cleanUp` closes what its listeners share. */
export function liveTargetPlatform(
  { spec, log, pcap, poll }: PlatformSettings,
  cleanUp: CleanUp,
): TargetPlatform {
  startTrimmingMemory();
  const { maxConnections, maxBufferedBytes = usualBufferedBytes() } = spec.limits;
  const { inCapsuleBytes, maxH2cDataBytes, headerDigest, dataDigest } = spec.limits;
  const capacity = new Capacity(wallClock, log, { maxConnections, maxBufferedBytes });
  const shared = new Map<SocketTransport, unknown>();
  const punctualClock = new PunctualClock();
  let capture: CaptureFile | undefined;
  cleanUp.add(() => capture?.close());
  const pool = poolOf(spec, log);
  // An emulated completion falls due at any moment, and a spin would make it late.
  const spinning = spec.emulation ? "none" : poll ? "all" : "deep";
  return {
    clock: wallClock,
    clockStartUs: performance.timeOrigin * 1000,
    punctualClock,
    inputNs: () => punctualClock.inputNs(),
    log,
    capacity,
    pool,
    firmwareRevision: VERSION,
    readSecret: readSecretText,
    cryptography: nodeCryptography,
    stores: { ...volatileStores(pool, randomUUID), file: imageStores(log) },

    *listen({ endpoint: { scheme, host, port = DEFAULT_PORT, udp }, addPort, tls }) {
      // Only now, or a second target on the same images would empty the first one's capture.
      if (pcap !== undefined && !capture) {
        createCaptureFile(pcap);
        capture = new CaptureFile(pcap, log);
      }
      const listener = yield* awaited(
        SOCKET_TRANSPORTS[scheme].listen({
          address: { host, port, udp },
          tlsKeyOf: tls?.keyOf,
          isTlsOptional: tls?.isOptional,
          ...{ inCapsuleBytes, maxH2cDataBytes, headerDigest, dataDigest },
          ...{ addPort, shared, capacity, spinning, capture, log },
        }),
      );
      return { endpoint: { scheme, ...listener.address }, close: () => awaited(listener.close()) };
    },
  };
}

function usualBufferedBytes(): number {
  return Math.min(Math.floor(usableMemoryBytes() / 4), LARGEST_DEFAULT_BUFFERED_BYTES);
}

function poolOf({ memoryCapBytes = usableMemoryBytes() / 2 }: TargetSpec, log: Log): PagePool {
  return new PagePool(memoryCapBytes, {
    onFull: () =>
      log.warn({ memoryCapBytes }, "the memory cap is reached: writes to new blocks fail"),
    allocateLarge: allocateHugePages,
    discard: discardPages,
  });
}

function imageStores(log: Log): StoreProvider {
  return function* ({ file, sizeBytes, blockBytes: blockSize, uuid, readOnly }) {
    const request = { path: file!, sizeBytes, blockSize, uuid, readOnly };
    const image = yield* awaited(
      openImage({ ...request, defaultBlockSize: DEFAULT_BLOCK_BYTES }, log),
    );
    return {
      ...image,
      path: resolve(file!),
      blockBytes: image.blockSize,
      resize: (bytes) => awaited(image.resize(bytes)),
      close: () => awaited(image.close()),
    };
  };
}
