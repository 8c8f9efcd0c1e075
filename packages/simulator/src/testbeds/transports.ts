import type { TransportName } from "@nvmeof/config";
import type { MediumName } from "../topology/parts.js";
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

/** The kind of link that each runs on, if it has any. */
export const MEDIUM_OF: Readonly<Record<TransportName, MediumName | undefined>> = {
  ...{ roce: "ethernet", "roce-v1": "ethernet", iwarp: "ethernet", tcp: "ethernet" },
  ...{ fcoe: "ethernet", ib: "infiniband", fc: "fc", pcie: undefined, scsi: undefined },
};
