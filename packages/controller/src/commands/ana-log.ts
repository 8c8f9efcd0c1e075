import { encodeAnaLog } from "@nvmeof/nvme";
import { groupedBy } from "@nvmeof/wire";
import type { Controller } from "../controller.js";

/** The Asymmetric Namespace Access log. The standard has it list only groups that have a namespace. */
export function encodeAnaLogOf(controller: Controller, groupsOnly: boolean): Uint8Array {
  const { anaChanges } = controller;
  const namespaces = controller.namespaces.all.sort((a, b) => a.anaGroup - b.anaGroup);
  const groups = groupedBy(namespaces, ({ anaGroup }) => anaGroup).map((members) => {
    const grpid = members[0].anaGroup;
    return {
      grpid,
      // A group's count starts at 1, because 0 says that it is not kept.
      chgcnt: BigInt(1 + (anaChanges.get(grpid) ?? 0)),
      state: controller.anaStateOf(members[0]),
      nsids: groupsOnly ? [] : members.map(({ nsid }) => nsid),
    };
  });
  const changes = [...anaChanges.values()].reduce((sum, count) => sum + count, 0);
  return encodeAnaLog({ chgcnt: BigInt(changes), groups });
}
