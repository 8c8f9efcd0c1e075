import { randomBytes } from "node:crypto";
import { crc32 } from "@node-rs/crc32";
import type { HostOptions, TargetOptions } from "@nvmeof/api";

export const NQN = "nqn.2026-12.local.nvmeof:load";

/** A live way to a target. */
export interface Way {
  readonly name: string;
  readonly listener: { readonly url: string; readonly tls: boolean };
}

export const WAYS: readonly Way[] = ["tcp", "tls", "iwarp", "roce", "ib", "fc"].map((name) => ({
  name,
  listener: { url: `${name.replace("tls", "tcp")}://127.0.0.1:0`, tls: name === "tls" },
}));

export function newSecret(prefix: "DHHC-1" | "NVMeTLSkey-1"): string {
  const bytes = randomBytes(36);
  bytes.writeUInt32LE(crc32(bytes.subarray(0, 32)), 32);
  return `${prefix}:01:${bytes.toString("base64")}:`;
}

/** A host's name, with the key that its way needs. */
export function hostOn({ name, listener }: Way, index: number): HostOptions {
  const hostnqn = `${NQN}-${name}-${index}`;
  return listener.tls ? { hostnqn, tlsKey: newSecret("NVMeTLSkey-1") } : { hostnqn };
}

/** What a target must know of those hosts: the secrets of some, and that the others may come too. */
export function accessFor(
  hosts: readonly HostOptions[],
): Pick<TargetOptions, "hosts" | "allowedHosts"> {
  const keyholders = hosts.filter(({ tlsKey, dhchapSecret }) => tlsKey ?? dhchapSecret);
  return {
    allowedHosts: ["*"],
    hosts: keyholders.map(({ hostnqn, tlsKey, dhchapSecret }) => ({
      nqn: hostnqn!,
      tlsKey,
      ...(dhchapSecret && { dhchapSecret, dhchapGroup: "null" }),
    })),
  };
}

/** Spares a host the discovery. */
export function subsystemAt(url: string): string {
  return url.replace(/(?=\?|$)/, `/${NQN}`);
}
