import type { NamespaceInfo } from "@nvmeof/initiator";
import { formatSize, UsageError } from "@nvmeof/wire";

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
