/** Modelled hardware as the platform of the real target, and of each real host. */

import { DEFAULT_PORT, type SecretReader } from "@nvmeof/config";
import { PagePool } from "@nvmeof/controller";
import type { JobPlatform } from "@nvmeof/host-runtime";
import { type StoreProvider, type TargetPlatform, volatileStores } from "@nvmeof/target-runtime";
import { pcieHostTransport } from "@nvmeof/transport-pcie";
import { assert, finished, type Log, type Task, UsageError } from "@nvmeof/wire";
import type { LogSink } from "@nvmeof/workload";
import type { Machine } from "./hardware/cpu.js";
import type { Meter } from "./measure/meter.js";
import type { Testbed } from "./testbeds/testbed.js";
import { TimedStore } from "./testbeds/timed-store.js";
import { TimedDisk } from "./timed-disk.js";
import type { World } from "./world.js";

/** What the jobs of one simulation may write, if they verify. */
const MEMORY_CAP_BYTES = 4 * 2 ** 30;

/** What the platforms of one simulation share. */
export interface SharedModel {
  readonly world: World;
  readonly testbed: Testbed;
  readonly log: Log;
  readonly newUuid: () => string;
}

export const readNoSecret: SecretReader = (name) => {
  throw new UsageError(`the model has no authentication and no TLS, so leave out ${name}`);
};

/** `hostOf` says whose drives a subsystem's namespaces are on. */
export function modelledTargetPlatform(
  { world, testbed, log, newUuid }: SharedModel,
  hostOf: (subnqn: string) => number,
): TargetPlatform {
  const untimed = volatileStores(new PagePool(MEMORY_CAP_BYTES), newUuid);
  let opened = 0;
  const timed = (provider: StoreProvider): StoreProvider =>
    function* (spec, subnqn) {
      const open = yield* provider(spec, subnqn);
      const { timing } = testbed.hosts[hostOf(subnqn)]!;
      return { ...open, store: new TimedStore(open.store, opened++, timing) };
    };
  return {
    clock: world,
    log,
    firmwareRevision: "model",
    readSecret: readNoSecret,
    stores: { memory: timed(untimed.memory), null: timed(untimed.null) },
    listen({ endpoint, addPort }) {
      assert(testbed.crossing, "only a target on a fabric listens");
      const stop = testbed.crossing.listen(endpoint.port ?? DEFAULT_PORT, addPort);
      const close = (): Task<void> => {
        stop();
        return finished(undefined);
      };
      return finished({ endpoint, close });
    },
  };
}

export interface HostPlace {
  readonly index: number;
  readonly machine: Machine;
  /** Whether any job looks at its data. If none does, all clones can use the same buffers. */
  readonly keepsData: boolean;
  readonly maxQueueEntries: number;
  readonly logSink: LogSink | undefined;
  /** The meter that counts an I/O which ends now. */
  readonly meterOf: () => Meter;
}

export function modelledHostPlatform(
  { world, testbed, log }: SharedModel,
  { index, machine, keepsData, maxQueueEntries, logSink, meterOf }: HostPlace,
): JobPlatform {
  const { driver, maxIoQueues, bus } = testbed.hosts[index]!;
  const buffersBySize = new Map<number, Uint8Array>();
  return {
    ...{ clock: world, log, logSink, maxIoQueues, maxQueueEntries },
    dial: ({ endpoint }) => testbed.crossing!.dial(index, endpoint.port ?? DEFAULT_PORT),
    attachDrive: () => pcieHostTransport(bus!.host, world),
    wrapDisk(disk, { clone, place, maxTransferBytes }) {
      const allocate = (bytes: number): Uint8Array => {
        const buffer = buffersBySize.get(bytes) ?? disk.allocate(bytes);
        if (!keepsData) buffersBySize.set(bytes, buffer);
        return buffer;
      };
      const [core, group] = [machine.core(place), clone.entry.index];
      return new TimedDisk({ disk, maxTransferBytes, core, driver, meterOf, group, allocate });
    },
  };
}
