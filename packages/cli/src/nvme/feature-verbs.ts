import {
  featureDataBytes,
  type FeatureOptions,
  type FeaturePage,
  featureTitle,
  getFeature,
  type Inspector,
  TIMESTAMP_FEATURE,
} from "@nvmeof/host-runtime/inspection";
import { CommandError } from "@nvmeof/initiator";
import { AdminOpcode, ALL_NAMESPACES, FeatureId, FeatureSelect } from "@nvmeof/nvme";
import { featureJson, formatFeature, hex, hexDump } from "@nvmeof/report/nvme";
import { type Task, UsageError, viewOf } from "@nvmeof/wire";
import { bufferOf, readInput } from "./command-data.js";
import { file, HUMAN_READABLE, optional, RAW_BINARY, toggle, UUID_INDEX, whole } from "./flags.js";
import { verb } from "./verb.js";

const SAVE = 2 ** 31;
/** These are a namespace's, so they outlast the controller that set them. */
const LASTING: readonly number[] = [FeatureId.reservationPersistence, FeatureId.writeProtection];

const SHARED_FLAGS = {
  namespaceId: whole("n", 32, "the namespace (default: all)", ALL_NAMESPACES),
  dataLen: whole("l", 32, "the bytes of its data, if it is not one of the standard's"),
  uuidIndex: UUID_INDEX,
};

/** Undefined where the controller refuses. */
function* tryFeature(
  inspector: Inspector,
  id: number,
  options: FeatureOptions,
): Task<FeaturePage | undefined> {
  try {
    return yield* getFeature(inspector, id, options);
  } catch (error) {
    if (error instanceof CommandError) return undefined;
    throw error;
  }
}

const isSame = (a: FeaturePage, b: FeaturePage | undefined): boolean =>
  a.value === b?.value && Buffer.compare(a.data, b.data) === 0;

export const FEATURE_VERBS = {
  "get-feature": verb({
    summary: "read a feature, or all of them",
    flags: {
      featureId: whole("f", 8, "the feature (default: all that the controller has)"),
      sel: whole(
        "s",
        2,
        "0 for the current value, 1 the default, 2 the saved one, 3 the capabilities",
      ),
      cdw11: whole("c", 32, "dword 11 of the command"),
      ...SHARED_FLAGS,
      rawBinary: RAW_BINARY,
      humanReadable: HUMAN_READABLE,
      changed: toggle("C", "show only what differs from its default"),
    },
    *run(flags, { inspector, isVerbose }) {
      const { featureId, namespaceId: nsid, cdw11, dataLen, uuidIndex, changed } = flags;
      const options = {
        nsid,
        cdw11,
        dataLen,
        uuidIndex,
        sel: changed ? FeatureSelect.current : flags.sel,
      };
      const pages: FeaturePage[] = [];
      for (let id = featureId || 1; id <= (featureId || 0xff); id++) {
        const page = yield* (featureId ? getFeature : tryFeature)(inspector, id, options);
        const usual =
          page && changed
            ? yield* tryFeature(inspector, id, { ...options, sel: FeatureSelect.default })
            : undefined;
        if (page && !isSame(page, usual)) pages.push(page);
      }
      const bytes = Buffer.concat(pages.map(({ data }) => data));
      return {
        bytes: bytes.length > 0 ? bytes : undefined,
        json: Object.assign({}, ...pages.map(featureJson)) as object,
        text: () =>
          pages.map((page) => formatFeature(page, flags.humanReadable || isVerbose)).join(""),
      };
    },
  }),
  "set-feature": verb({
    summary: "set a feature",
    flags: {
      featureId: whole("f", 8, "the feature"),
      value: optional("V", 48, "its value, which is dword 11; or the timestamp"),
      cdw12: whole("c", 32, "dword 12 of the command"),
      ...SHARED_FLAGS,
      data: file("d", "the file that has its data (default: stdin)"),
      save: toggle("s", "have the controller save it"),
    },
    *run(flags, { inspector, note }) {
      const { featureId, namespaceId: nsid, value = 0, cdw12, save } = flags;
      if (!featureId) throw new UsageError("give --feature-id, such as -f 6");
      const isTimestamp = featureId === TIMESTAMP_FEATURE && flags.value !== undefined;
      const data = bufferOf(isTimestamp ? 8 : flags.dataLen || featureDataBytes(featureId, value));
      const send = yield* inspector.prepare(true, {
        ...{ opcode: AdminOpcode.setFeatures, nsid, cdw12, cdw14: flags.uuidIndex },
        cdw10: featureId + (save ? SAVE : 0),
        cdw11: isTimestamp ? 0 : value,
        data: data.length > 0 ? data : undefined,
      });
      if (isTimestamp) viewOf(data).setBigUint64(0, BigInt(value), true);
      else if (data.length > 0) data.set(yield* readInput(flags.data, data.length));
      const { dw0 } = yield* send();
      if (!save && !LASTING.includes(featureId)) {
        note(
          "a feature that belongs to the controller ends with it, when this command disconnects",
        );
      }
      const result = `set-feature:${hex(featureId, 2)} (${featureTitle(featureId)}), value:${hex(value, 8)}, cdw12:${hex(cdw12, 8)}, save:${hex(Number(save))}`;
      return {
        json: { result, dw0 },
        text: () => `${result}\n${data.length > 0 ? hexDump(data) : ""}`,
      };
    },
  }),
};
