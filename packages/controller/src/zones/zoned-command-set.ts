import {
  CommandSet,
  IdentifyZonedController,
  IdentifyZonedNamespace,
  NO_ZONE_LIMIT,
  READS_ACROSS_ZONES,
  ZONE_COMMANDS,
} from "@nvmeof/nvme";
import { defineCommandSet, type IoCommandSet } from "../commands/command-set.js";
import { NVM_COMMAND_SET } from "../commands/nvm-command-set.js";
import { ALL_LBA_FORMATS } from "../formats.js";
import type { ServedNamespace } from "../namespace.js";
import { zoneAppend } from "./zone-append.js";
import { zoneManagementReceive, zoneManagementSend } from "./zone-management.js";
import { CREATED_ZONING } from "./zoning.js";

const OWN = defineCommandSet(
  {
    csi: CommandSet.zoned,
    // An append may be as long as any other transfer.
    identifyController: () => IdentifyZonedController.encode({ zasl: 0 }),
    identifyNamespace,
    identifyCapabilities: () =>
      identifyNamespace({ zoning: CREATED_ZONING, lbaFormats: ALL_LBA_FORMATS }),
  },
  ZONE_COMMANDS,
  {
    zoneManagementSend: { execute: zoneManagementSend },
    zoneManagementReceive: { execute: zoneManagementReceive },
    zoneAppend: { execute: zoneAppend },
  },
);

/** A zoned namespace takes all the commands of a plain disk, under `write-rule.ts`, and three more. */
export const ZONED_COMMAND_SET: IoCommandSet = {
  ...OWN,
  commands: OWN.commands.map((own, opcode) => own ?? NVM_COMMAND_SET.commands[opcode]),
};

function identifyNamespace({
  zoning,
  lbaFormats,
}: Pick<ServedNamespace, "zoning" | "lbaFormats">): Uint8Array {
  const { zoneBytes, maxOpen, maxActive } = zoning!;
  return IdentifyZonedNamespace.encode({
    ozcs: READS_ACROSS_ZONES,
    mar: maxActive === undefined ? NO_ZONE_LIMIT : maxActive - 1,
    mor: maxOpen === undefined ? NO_ZONE_LIMIT : maxOpen - 1,
    lbafe: lbaFormats.map(({ blockBytes }) => ({ zsze: BigInt(zoneBytes / blockBytes) })),
  });
}
