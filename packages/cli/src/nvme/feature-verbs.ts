import {
  featureDataBytes,
  type FeatureOptions,
  type FeaturePage,
  featureTitle,
  getFeature,
  type Inspector,
  statusTitle,
  TIMESTAMP_FEATURE,
} from "@nvmeof/host-runtime/inspection";
import { CommandError } from "@nvmeof/initiator";
import {
  AdminOpcode,
  ALL_NAMESPACES,
  FeatureId,
  FeatureSelect,
  SAVE_FEATURE,
  Status,
} from "@nvmeof/nvme";
import { featureJson, formatFeature, hex, hexDump } from "@nvmeof/report/nvme";
import { type Task, UsageError, viewOf } from "@nvmeof/wire";
import { bufferOf, checkFileHasLength, fillFrom, readInput } from "./command-data.js";
import { file, HUMAN_READABLE, optional, RAW_BINARY, toggle, UUID_INDEX, whole } from "./flags.js";
import { type VerbContext, verb } from "./verb.js";

/** These are a namespace's, so they outlast the controller that set them. */
const LASTING: readonly number[] = [FeatureId.reservationPersistence, FeatureId.writeProtection];

const SHARED_FLAGS = {
  namespaceId: whole("n", 32, "the namespace (default: all)", ALL_NAMESPACES),
  dataLen: whole("l", 32, "the bytes of its data, if it is not one of the standard's"),
  uuidIndex: UUID_INDEX,
};

/** The feature, or the status with which the controller refuses it. */
function* tryFeature(
  inspector: Inspector,
  id: number,
  options: FeatureOptions,
): Task<FeaturePage | number> {
  try {
    return yield* getFeature(inspector, id, options);
  } catch (error) {
    if (error instanceof CommandError) return error.status;
    throw error;
  }
}

/** A controller says Invalid Field of a feature that it does not have. */
function* allFeatures(
  { inspector, note }: VerbContext,
  options: FeatureOptions,
): Task<FeaturePage[]> {
  const pages: FeaturePage[] = [];
  for (let id = 1; id <= 0xff; id++) {
    const page = yield* tryFeature(inspector, id, options);
    if (typeof page !== "number") pages.push(page);
    else if (page !== Status.invalidField) {
      const advice = page === Status.invalidNamespace ? "; give -n" : "";
      note(`feature ${hex(id, 2)} (${featureTitle(id)}): ${statusTitle(page)}${advice}`);
    }
  }
  return pages;
}

function* isChanged(
  inspector: Inspector,
  page: FeaturePage,
  options: FeatureOptions,
): Task<boolean> {
  const usual = yield* tryFeature(inspector, page.featureId, {
    ...options,
    sel: FeatureSelect.default,
  });
  return (
    typeof usual === "number" ||
    usual.value !== page.value ||
    Buffer.compare(usual.data, page.data) !== 0
  );
}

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
    *run(flags, context) {
      const { inspector, isVerbose } = context;
      const { featureId, namespaceId: nsid, cdw11, dataLen, uuidIndex, changed } = flags;
      const options = {
        nsid,
        cdw11,
        dataLen,
        uuidIndex,
        sel: changed ? FeatureSelect.current : flags.sel,
      };
      const found = featureId
        ? [yield* getFeature(inspector, featureId, options)]
        : yield* allFeatures(context, options);
      const pages: FeaturePage[] = [];
      for (const page of found) {
        if (!changed || (yield* isChanged(inspector, page, options))) pages.push(page);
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
      checkFileHasLength(flags.data, data.length);
      const send = yield* inspector.prepare(true, {
        ...{ opcode: AdminOpcode.setFeatures, nsid, cdw12, cdw14: flags.uuidIndex },
        cdw10: featureId + (save ? SAVE_FEATURE : 0),
        cdw11: isTimestamp ? 0 : value,
        data: data.length > 0 ? data : undefined,
      });
      if (isTimestamp) viewOf(data).setBigUint64(0, BigInt(value), true);
      else if (data.length > 0) fillFrom(yield* readInput(flags.data, data.length), data, note);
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
