import type { TargetOptions } from "../target/options.js";

export interface StartOptions extends TargetOptions {
  /** A YAML or JSON file: ours, nvmetcli's or SPDK's. An option given beside it wins. */
  readonly config?: string;
  /** Opens the devices, files and keys that an nvmetcli or SPDK file names, in place of memory. */
  readonly openDevices?: boolean;
  /** Listens at the addresses in an nvmetcli or SPDK file, in place of loopback. */
  readonly bindAddresses?: boolean;
  /** A Unix socket to make for `nvmeof ctl`. */
  readonly control?: string;
  /** Told where the target differs from what its file says. */
  readonly onNote?: (note: string) => void;
}

/** What a file can say. */
export type FileOptions = TargetOptions & Pick<StartOptions, "control">;
