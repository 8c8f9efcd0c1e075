import { idNs, type Inspector } from "@nvmeof/host-runtime/inspection";
import { AdminOpcode, ALL_NAMESPACES, encodeFormatNvm, formatChoiceOf } from "@nvmeof/nvme";
import { hexDigits } from "@nvmeof/report/nvme";
import { type Task, UsageError } from "@nvmeof/wire";
import { NAMESPACE, optional, toggle, whole } from "./flags.js";
import { nsidOf, shownLine, verb } from "./verb.js";

/** Bits of Format NVM Attributes (FNA): a format, or an erase, of one namespace takes all of them. */
const Fna = { formatsAll: 1, erasesAll: 2 } as const;

/** The format with blocks of that size and no metadata, or else the one that is in use. */
function* formatIndexOf(
  inspector: Inspector,
  nsid: number,
  blockSize: number | undefined,
): Task<number> {
  if (nsid === ALL_NAMESPACES && blockSize === undefined) return 0;
  const { data } = yield* idNs(inspector, nsid);
  if (blockSize === undefined) return formatChoiceOf(data).index;
  const index = data.lbafs.findIndex(({ ds, ms }) => 2 ** ds === blockSize && ms === 0);
  if (index >= 0) return index;
  throw new UsageError(
    `no format has blocks of ${blockSize} bytes and no metadata; id-ns lists those there are`,
  );
}

export const FORMAT_VERB = verb({
  summary: "format a namespace, which destroys its data",
  timeout: 600,
  flags: {
    namespaceId: NAMESPACE,
    lbaf: optional("l", 6, "the LBA format (default: the one in use)"),
    blockSize: optional("b", 32, "choose the format by the bytes in its blocks"),
    ses: whole("s", 3, "0 for no secure erase, 1 to erase the data, 2 to erase its key"),
    pi: whole("i", 3, "the type of protection information, or 0 for none"),
    pil: whole("p", 1, "1 to put that first in the metadata"),
    ms: whole("m", 1, "1 to have metadata travel with the data, as a fabric needs"),
    reset: toggle("r", "ignored: the controller ends with this command"),
    force: toggle("", "ignored: there is no pause to skip, and it does not allow writes"),
  },
  *run(flags, context) {
    const { inspector } = context;
    const { lbaf, blockSize, ses, pi, pil, ms } = flags;
    if (lbaf !== undefined && blockSize !== undefined) {
      throw new UsageError("give --lbaf or --block-size, not both");
    }
    const nsid = yield* nsidOf(flags, context);
    const { fna, subnqn } = inspector.identity;
    if (nsid !== ALL_NAMESPACES && fna & (Fna.formatsAll | (ses ? Fna.erasesAll : 0))) {
      throw new UsageError(
        `${subnqn} would do this to all its namespaces; if you mean that, give -n 0xffffffff`,
      );
    }
    const cdw10 = encodeFormatNvm({
      index: lbaf ?? (yield* formatIndexOf(inspector, nsid, blockSize)),
      ...{ isExtended: ms === 1, protection: pi, isProtectionFirst: pil === 1, secureErase: ses },
    });
    yield* inspector.admin({ opcode: AdminOpcode.formatNvm, nsid, cdw10 });
    return shownLine(`Success formatting namespace:${hexDigits(nsid)}`);
  },
});
