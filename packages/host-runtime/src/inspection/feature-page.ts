import { checkKeys, checkWhole } from "@nvmeof/config";
import { AdminOpcode, ALL_NAMESPACES, FeatureSelect } from "@nvmeof/nvme";
import type { Task } from "@nvmeof/wire";
import { MAX_DATA_BYTES, type RawSender } from "../raw-command.js";
import { featureDataBytes, featureFieldsOf, featureTitle } from "./feature-fields.js";

/** Named as the flags of `nvme get-feature` are. */
export interface FeatureOptions {
  /** All namespaces unless given. */
  readonly nsid?: number;
  /** 0 for the current value, 1 the default, 2 the saved one, and 3 the feature's capabilities. */
  readonly sel?: number;
  readonly cdw11?: number;
  readonly uuidIndex?: number;
  /** The bytes of data to expect. Those of the standard's features are known. */
  readonly dataLen?: number;
}

export interface FeaturePage {
  readonly featureId: number;
  readonly name: string;
  readonly sel: number;
  /** Dword 0 of the completion. */
  readonly value: number;
  /** Empty for a feature that has none. */
  readonly data: Uint8Array;
  /** What `value` and `data` mean, with the keys of nvme-cli's JSON. */
  readonly fields: Readonly<Record<string, number | bigint | string>>;
}

export function* getFeature(
  sender: RawSender,
  featureId: number,
  options: FeatureOptions = {},
): Task<FeaturePage> {
  checkKeys("option", options, ["nsid", "sel", "cdw11", "uuidIndex", "dataLen"]);
  const { nsid = ALL_NAMESPACES, sel = FeatureSelect.current, cdw11 = 0, uuidIndex = 0 } = options;
  const hasValue = checkWhole("sel", sel, 0, 3) !== FeatureSelect.capabilities;
  const dataLen = options.dataLen || featureDataBytes(featureId, cdw11);
  const data = new Uint8Array(hasValue ? checkWhole("dataLen", dataLen, 0, MAX_DATA_BYTES) : 0);
  const { dw0: value } = yield* sender.admin({
    ...{ opcode: AdminOpcode.getFeatures, nsid, cdw11 },
    cdw10: checkWhole("featureId", featureId, 0, 0xff) + sel * 0x100,
    cdw14: checkWhole("uuidIndex", uuidIndex, 0, 0x7f),
    data: data.length > 0 ? data : undefined,
  });
  const fields: Record<string, number | bigint | string> = {};
  for (const field of hasValue ? featureFieldsOf(featureId, value, data) : []) {
    if (field.only !== "text") fields[field.label] = field.value;
    if (field.remark) fields[field.remark.key] = field.remark.value;
  }
  return { featureId, name: featureTitle(featureId), sel, value, data, fields };
}
