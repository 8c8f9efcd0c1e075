import type { TransportName } from "@nvmeof/config";
import { fc, fcoe } from "./fc.js";
import { ib, roce, roceV1 } from "./infiniband.js";
import { iwarp } from "./iwarp.js";
import { pcie } from "./pcie.js";
import { scsi } from "./scsi.js";
import { tcp } from "./tcp.js";
import type { ModelledTransport } from "./testbed.js";

export const MODELLED_TRANSPORTS: Readonly<Record<TransportName, ModelledTransport>> = {
  ...{ pcie, roce, iwarp, ib, tcp, fc },
  ...{ "roce-v1": roceV1, fcoe, scsi },
};
