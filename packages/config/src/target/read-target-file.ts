import { isKeyed, isList, type Located, readDocument, refusal } from "../document.js";
import { Field } from "./field.js";
import { translateNvmetcli } from "./nvmetcli.js";
import { readOwnFormat } from "./own-format.js";
import { translateSpdk } from "./spdk.js";
import type { Permissions, TargetFile } from "./target-file.js";
import { Translation } from "./translation.js";

/** SPDK saves about 900 bytes and 30 values for each namespace, and a gateway may have 4,096. */
export const MAX_TARGET_FILE_BYTES = 8 * 1024 * 1024;
const LIMITS = { maxBytes: MAX_TARGET_FILE_BYTES, maxValues: 262_144, maxDepth: 16 };

/** Reads a target's configuration: our own, nvmetcli's or SPDK's, told apart by their keys. */
export function readTargetFile(
  path: string,
  bytes: Uint8Array,
  permissions: Permissions,
): TargetFile {
  const document = readDocument(path, bytes, LIMITS);
  if (document.value === null) throw refusal(path, "it is empty");
  const translate = translatorOf(document);
  if (!translate) return readOwnFormat(document);
  const root = new Field("the file", document);
  const translation = new Translation(root, permissions);
  translate(root, translation);
  return translation.finish();
}

function translatorOf(root: Located): typeof translateSpdk | undefined {
  if (has(root, "version")) return undefined;
  const subsystems = itemsOf(root, "subsystems");
  if ([root, ...subsystems].some((each) => has(each, "subsystem") && has(each, "config"))) {
    return translateSpdk;
  }
  const isNvmetcli =
    (has(root, "ports") && has(root, "subsystems")) ||
    itemsOf(root, "ports").some((port) => has(port, "addr")) ||
    subsystems.some(
      (each) =>
        has(each, "attr") || itemsOf(each, "namespaces").some((inner) => has(inner, "device")),
    );
  return isNvmetcli ? translateNvmetcli : undefined;
}

function has({ value }: Located, key: string): boolean {
  return isKeyed(value) && value.has(key);
}

function itemsOf({ value }: Located, key: string): readonly Located[] {
  const list = (isKeyed(value) && value.get(key)?.value) || null;
  return isList(list) ? list : [];
}
