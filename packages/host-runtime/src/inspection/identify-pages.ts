import { checkKeys, checkWhole } from "@nvmeof/config";
import { listNamespaces } from "@nvmeof/initiator";
import {
  AdminOpcode,
  Cns,
  decodeNamespaceDescriptors,
  decodeNamespaceList,
  DescriptorType,
  IDENTIFY_BYTES,
  IdentifyController,
  IdentifyNamespace,
} from "@nvmeof/nvme";
import { bytesToUuid, type Task, toHex } from "@nvmeof/wire";
import {
  type ControllerPage,
  controllerPageOf,
  type NamespacePage,
  namespacePageOf,
} from "../identify-json.js";
import type { RawSender } from "../raw-command.js";
import type { Page } from "./page.js";

function* identify(sender: RawSender, cns: number, nsid = 0, csi = 0): Task<Uint8Array> {
  const data = new Uint8Array(IDENTIFY_BYTES);
  const cdw11 = checkWhole("csi", csi, 0, 0xff) * 2 ** 24;
  yield* sender.admin({ opcode: AdminOpcode.identify, nsid, cdw10: cns, cdw11, data });
  return data;
}

export function* idCtrl(sender: RawSender): Task<Page<ControllerPage>> {
  const bytes = yield* identify(sender, Cns.controller);
  return { bytes, data: controllerPageOf(IdentifyController.decode(bytes)) };
}

export interface IdNsOptions {
  /** Describes it even if it is not attached to this controller. */
  readonly force?: boolean;
}

export function* idNs(
  sender: RawSender,
  nsid: number,
  options: IdNsOptions = {},
): Task<Page<NamespacePage>> {
  checkKeys("option", options, ["force"]);
  const cns = options.force ? Cns.allocatedNamespace : Cns.namespace;
  const bytes = yield* identify(sender, cns, nsid);
  return { bytes, data: namespacePageOf(IdentifyNamespace.decode(bytes)) };
}

export interface ListNsOptions {
  /** The lowest NSID to list. One list holds 1,024. */
  readonly nsid?: number;
  /** Lists only the namespaces of this I/O command set. */
  readonly csi?: number;
  /** Also lists those that are not attached to this controller. */
  readonly all?: boolean;
}

export interface NamespaceListPage {
  readonly nsid_list: readonly { readonly nsid: number }[];
}

export function* listNs(
  sender: RawSender,
  options: ListNsOptions = {},
): Task<Page<NamespaceListPage>> {
  checkKeys("option", options, ["nsid", "csi", "all"]);
  const { nsid = 1, csi, all } = options;
  const [active, allocated] =
    csi === undefined
      ? [Cns.activeNamespaces, Cns.allocatedNamespaces]
      : [Cns.commandSetActiveNamespaces, Cns.commandSetAllocatedNamespaces];
  // The command names the NSID after which the list starts.
  const after = checkWhole("the first NSID", nsid, 1, 0xffffffff) - 1;
  const bytes = yield* identify(sender, all ? allocated : active, after, csi);
  return { bytes, data: { nsid_list: decodeNamespaceList(bytes).map((nsid) => ({ nsid })) } };
}

export function activeNsids(sender: RawSender): Task<number[]> {
  return listNamespaces((after) => identify(sender, Cns.activeNamespaces, after));
}

type IdentifierName = "eui64" | "nguid" | "uuid" | "csi";

const IDENTIFIERS: Readonly<Record<number, [IdentifierName, (bytes: Uint8Array) => string]>> = {
  [DescriptorType.eui64]: ["eui64", toHex],
  [DescriptorType.nguid]: ["nguid", toHex],
  [DescriptorType.uuid]: ["uuid", bytesToUuid],
  [DescriptorType.commandSet]: ["csi", ([csi]) => (csi ? `0x${csi.toString(16)}` : "0")],
};

/** Its place in the list, its type's code and its length. `Type` names the key that has its value. */
export type DescriptorData = Readonly<Record<"loc" | "nidt" | "nidl", number>> & {
  readonly Type: IdentifierName;
} & Readonly<Partial<Record<IdentifierName, string>>>;

export interface DescriptorsPage {
  /** Absent if there is none. */
  readonly "ns-descs"?: readonly DescriptorData[];
}

export function* nsDescs(sender: RawSender, nsid: number): Task<Page<DescriptorsPage>> {
  const bytes = yield* identify(sender, Cns.namespaceDescriptors, nsid);
  const known = decodeNamespaceDescriptors(bytes).flatMap(({ offset, type, identifier }) => {
    if (!IDENTIFIERS[type]) return [];
    const [name, textOf] = IDENTIFIERS[type];
    const place = { loc: offset, nidt: type, nidl: identifier.length };
    return [{ ...place, Type: name, [name]: textOf(identifier) }];
  });
  return { bytes, data: known.length > 0 ? { "ns-descs": known } : {} };
}
