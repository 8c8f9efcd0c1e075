import { decodeWhole, RejectReason } from "./link-services.js";
import {
  CtHeader,
  encodeCt,
  FEATURES,
  LAST_ENTRY,
  NAME_SERVICE,
  NameCode,
  NameExplanation,
  PortEntry,
  RegisterFeatures,
  RegisterTypes,
  TypeQuery,
  TYPES,
} from "./name-service.js";

/** What the name server knows of one port. */
export class NameEntry {
  readonly portId: number;
  readonly types = new Uint8Array(TYPES.bytes);
  readonly features = new Uint8Array(FEATURES.bytes);

  constructor(portId: number) {
    this.portId = portId;
  }
}

export function rejectName(
  reason: keyof typeof RejectReason,
  explanation: keyof typeof NameExplanation = "none",
): Uint8Array {
  return CtHeader.encode({
    ...NAME_SERVICE,
    code: NameCode.reject,
    reason: RejectReason[reason],
    explanation: NameExplanation[explanation],
  });
}

const acceptName = (body: Uint8Array = new Uint8Array()): Uint8Array =>
  encodeCt(NameCode.accept, body);

/** The entries that one port may learn of, its own among them. */
export interface VisibleEntries {
  all(): readonly NameEntry[];
  /** This does not search, because one RSCN may make a port ask after thousands of others. */
  of(portId: number): NameEntry | undefined;
}

/** Answers the port whose entry is `own`. It learns only of those that are `visible` to it. */
export function answerNameRequest(
  request: Uint8Array,
  own: NameEntry,
  visible: VisibleEntries,
): Uint8Array {
  const header = decodeWhole(CtHeader, request);
  const isOurs =
    header?.gsType === NAME_SERVICE.gsType && header.gsSubtype === NAME_SERVICE.gsSubtype;
  const body = request.subarray(CtHeader.size);
  switch (isOurs ? header.code : undefined) {
    case NameCode.rftId:
      return change(own, decodeWhole(RegisterTypes, body), ({ types }) => own.types.set(types));
    case NameCode.rffId:
      return change(own, decodeWhole(RegisterFeatures, body), ({ type, features }) =>
        FEATURES.set(own.features, type, features),
      );
    case NameCode.gidFt: {
      const query = decodeWhole(TypeQuery, body);
      if (!query) return rejectName("logicalError");
      return listOf(visible.all().filter(({ types }) => TYPES.get(types, query.type)));
    }
    case NameCode.gffId: {
      const wanted = decodeWhole(PortEntry, body)?.portId;
      const entry = wanted === undefined ? undefined : visible.of(wanted);
      return entry ? acceptName(entry.features) : rejectName("unable", "unknownPort");
    }
    default:
      return rejectName("unsupported");
  }
}

/** A port may change no entry but its own. */
function change<T extends { portId: number }>(
  own: NameEntry,
  request: T | undefined,
  apply: (request: T) => void,
): Uint8Array {
  if (!request) return rejectName("logicalError");
  if (request.portId !== own.portId) return rejectName("unable", "accessDenied");
  apply(request);
  return acceptName();
}

function listOf(entries: readonly NameEntry[]): Uint8Array {
  if (entries.length === 0) return rejectName("unable", "noSuchType");
  const items = entries.map(({ portId }, index) =>
    PortEntry.encode({ control: index === entries.length - 1 ? LAST_ENTRY : 0, portId }),
  );
  return acceptName(Buffer.concat(items));
}
