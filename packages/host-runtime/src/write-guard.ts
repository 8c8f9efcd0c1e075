import type { NamespaceInfo } from "@nvmeof/initiator";
import { AdminOpcode, IoOpcode } from "@nvmeof/nvme";
import { formatSize, UsageError } from "@nvmeof/wire";

/** The raw commands that are known to change nothing that lasts. */
export const HARMLESS_ADMIN_OPCODES: readonly number[] = [
  AdminOpcode.identify,
  AdminOpcode.getLogPage,
  AdminOpcode.getFeatures,
  AdminOpcode.asyncEventRequest,
  AdminOpcode.abort,
  AdminOpcode.keepAlive,
];
export const HARMLESS_IO_OPCODES: readonly number[] = [
  IoOpcode.read,
  IoOpcode.compare,
  IoOpcode.flush,
];

export function describeNamespace(subnqn: string, { nsid, sizeBytes }: NamespaceInfo): string {
  return `namespace ${nsid} (${formatSize(sizeBytes)}) of ${subnqn}`;
}

/** The refusal to change data that someone may miss. */
export function writeRefusal(what: string, remedy: string, isNot = "this emulator"): UsageError {
  const message = `${what}, which is not ${isNot}; if its data may be destroyed, ${remedy}`;
  return new UsageError(message, "writes-refused");
}

export function checkUsable(subnqn: string, namespace: NamespaceInfo): void {
  if (namespace.flaw === undefined) return;
  throw new UsageError(
    `this host cannot use ${describeNamespace(subnqn, namespace)}: it has ${namespace.flaw}`,
  );
}
