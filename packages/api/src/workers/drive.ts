import { DEFAULT_LIMITS, NvmeTarget } from "@nvmeof/controller";
import { deviceEndOf, serveThread, type SharedBus, wallClock } from "@nvmeof/live";
import { PcieDevice } from "@nvmeof/transport-pcie";
import type { Log } from "@nvmeof/wire";
import type { NamespaceSpec } from "../target/namespace-spec.js";
import { Storage } from "../target/storage.js";
import { VERSION } from "../version.js";

const DRIVE_NQN = "nqn.2026-12.local.nvmeof:pcie";

export interface DriveSettings {
  readonly namespaces: NamespaceSpec[];
  readonly buses: SharedBus[];
  readonly poll: boolean;
}

export interface DriveThread {
  powerOn(): void;
}

serveThread(({ namespaces, buses, poll }: DriveSettings, log: Log): DriveThread => ({
  powerOn() {
    const settings = { clock: wallClock, log, limits: DEFAULT_LIMITS, firmwareRevision: VERSION };
    const target = new NvmeTarget(settings);
    const subsystem = target.addSubsystem(DRIVE_NQN);
    const storage = new Storage(log);
    for (const spec of namespaces) subsystem.addNamespace(storage.create(spec));
    for (const bus of buses) {
      new PcieDevice(deviceEndOf(bus, poll), wallClock, (rings) =>
        target.addMemoryController(subsystem, rings),
      ).start();
    }
  },
}));
