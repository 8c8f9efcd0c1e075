import { idCtrl, idNs, listNs, nsDescs } from "@nvmeof/host-runtime/inspection";
import {
  formatIdCtrl,
  formatIdNs,
  formatListNs,
  formatNsDescs,
  type IdentifyStyle,
} from "@nvmeof/report/nvme";
import {
  type Given,
  HUMAN_READABLE,
  NAMESPACE,
  optional,
  RAW_BINARY,
  toggle,
  whole,
} from "./flags.js";
import { nsidOf, type VerbContext, shownPage, verb } from "./verb.js";

const STYLE_FLAGS = {
  vendorSpecific: toggle("V", "also show the vendor's bytes"),
  rawBinary: RAW_BINARY,
  humanReadable: HUMAN_READABLE,
};

const styleOf = (flags: Given<typeof STYLE_FLAGS>, { isVerbose }: VerbContext): IdentifyStyle => ({
  isHuman: flags.humanReadable || isVerbose,
  withVendorBytes: flags.vendorSpecific,
});

export const IDENTIFY_VERBS = {
  "id-ctrl": verb({
    summary: "identify the controller",
    flags: STYLE_FLAGS,
    *run(flags, context) {
      const page = yield* idCtrl(context.inspector);
      return shownPage(page, () => formatIdCtrl(page, styleOf(flags, context)));
    },
  }),
  "id-ns": verb({
    summary: "identify a namespace",
    flags: {
      namespaceId: NAMESPACE,
      force: toggle("", "describe it even if it is not attached"),
      ...STYLE_FLAGS,
    },
    *run(flags, context) {
      const nsid = yield* nsidOf(flags, context);
      const page = yield* idNs(context.inspector, nsid, { force: flags.force });
      return shownPage(page, () => formatIdNs(page, nsid, styleOf(flags, context)));
    },
  }),
  "list-ns": verb({
    summary: "list the namespaces",
    flags: {
      namespaceId: whole("n", 32, "the first NSID to list (default: 1)", 1),
      csi: optional("y", 8, "list only those of this I/O command set"),
      all: toggle("a", "also list those that are not attached"),
    },
    *run({ namespaceId: nsid, csi, all }, { inspector, isVerbose }) {
      const page = yield* listNs(inspector, { nsid, csi, all });
      return shownPage(page, () => formatListNs(page.data, isVerbose));
    },
  }),
  "ns-descs": verb({
    summary: "list a namespace's identifiers",
    flags: { namespaceId: NAMESPACE, rawBinary: RAW_BINARY },
    *run(flags, context) {
      const nsid = yield* nsidOf(flags, context);
      const page = yield* nsDescs(context.inspector, nsid);
      return shownPage(page, () => formatNsDescs(page.data, nsid, context.isVerbose));
    },
  }),
};
