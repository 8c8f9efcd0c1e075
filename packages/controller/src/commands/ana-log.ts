import { encodeAnaLog } from "@nvmeof/nvme";
import type { Controller } from "../controller.js";

/** Lists the groups that have a namespace, as the standard says. */
export function encodeAnaLogOf(controller: Controller, groupsOnly: boolean): Uint8Array {
  const { subsystem, anaChanges } = controller;
  const namespaces = [...subsystem.namespaces.values()].sort((a, b) => a.nsid - b.nsid);
  const grpids = [...subsystem.anaGroups.keys()].sort((a, b) => a - b);
  const byGroup = new Map(grpids.map((grpid): [number, typeof namespaces] => [grpid, []]));
  for (const namespace of namespaces) byGroup.get(namespace.anaGroup)!.push(namespace);
  const groups = [...byGroup].map(([grpid, members]) => {
    return {
      grpid,
      // A group's count starts at 1, because 0 says that it is not kept.
      chgcnt: BigInt(1 + (anaChanges.get(grpid) ?? 0)),
      state: controller.anaStateOf(members[0]!),
      nsids: groupsOnly ? [] : members.map(({ nsid }) => nsid),
    };
  });
  const changes = [...anaChanges.values()].reduce((sum, count) => sum + count, 0);
  return encodeAnaLog({ chgcnt: BigInt(changes), groups });
}
