import { bitsOf, featureFieldsOf, type FeaturePage } from "@nvmeof/host-runtime/inspection";
import { FeatureSelect } from "@nvmeof/nvme";
import { hex, hexDump, linesOf } from "./notation.js";

const SELECTIONS = ["Current", "Default", "Saved", "Supported capabilities"];
const CAPABILITIES = ["saveable", "per-namespace", "changeable"];

const capabilitiesIn = (value: number): string[] =>
  CAPABILITIES.filter((_, bit) => bitsOf(value, bit));

/** Each label is stretched so that the abbreviations, and the colons after them, line up. */
function fieldLines({ featureId, value, data }: FeaturePage): string[] {
  const fields = featureFieldsOf(featureId, value, data).filter(({ only }) => only !== "json");
  const width = Math.max(...fields.map(({ label }) => label.length));
  return fields.map(({ label, value, remark }) => {
    const gap = " ".repeat(width - label.length);
    return `\t${label.replace(/( \(\w+\))?$/, `${gap}$1`)}: ${remark?.text ?? value}`;
  });
}

export function formatFeature(page: FeaturePage, isHuman: boolean): string {
  const { featureId, name, sel, value, data } = page;
  const title = `get-feature:${hex(featureId, 2)} (${name}), ${SELECTIONS[sel]!} value:${hex(value, 8)}`;
  if (sel === FeatureSelect.capabilities) {
    return linesOf([title, ...capabilitiesIn(value).map((word) => `  Feature is ${word}`)]);
  }
  const fields = isHuman ? fieldLines(page) : [];
  return (
    linesOf([title, ...fields]) + (fields.length === 0 && data.length > 0 ? hexDump(data) : "")
  );
}

/** nvme-cli gives a feature two keys, which differ in their first letter. */
export function featureJson({ featureId, name, sel, value, fields }: FeaturePage): object {
  const id = hex(featureId, 2);
  return {
    [`feature: ${id}`]: [{ name, [SELECTIONS[sel]!]: hex(value, 8) }],
    ...(sel === FeatureSelect.capabilities
      ? { [`Feature: ${id}: select`]: capabilitiesIn(value) }
      : { [`Feature: ${id}`]: [fields] }),
  };
}
