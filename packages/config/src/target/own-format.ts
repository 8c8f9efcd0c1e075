import { didYouMean } from "@nvmeof/wire";
import type { z } from "zod";
import { isKeyed, isList, type Located, refusal } from "../document.js";
import { FORMAT_VERSION, targetSchema } from "./schema.js";
import type { KeyPath, TargetFile } from "./target-file.js";

type Issue = z.core.$ZodIssue;

export function readOwnFormat(root: Located): TargetFile {
  const version = find(root, ["version"]);
  if (Number(version.found?.value) > FORMAT_VERSION) {
    throw refusal(version.origin, "this version is for a newer nvmeof; upgrade to read it");
  }
  const parsed = targetSchema.safeParse(plainOf(root));
  if (!parsed.success) throw refusalOf(plainest(parsed.error.issues), root);
  const options = parsed.data;
  delete options.version;
  delete options.$schema;
  return { options, isImported: false, notes: [], originOf: (keys) => find(root, keys).origin };
}

function plainOf({ value }: Located): unknown {
  if (isList(value)) return value.map(plainOf);
  if (!isKeyed(value)) return value;
  return Object.fromEntries([...value].map(([key, entry]) => [key, plainOf(entry)]));
}

/** Where the keys lead. If they lead nowhere, the origin is that of the last that was there. */
function find(from: Located, [key, ...rest]: KeyPath): { found?: Located; origin: string } {
  const { value, origin } = from;
  if (key === undefined) return { found: from, origin };
  let next: Located | undefined;
  if (typeof key === "number") next = isList(value) ? value[key] : from;
  else if (isKeyed(value)) next = value.get(String(key));
  return next ? find(next, rest) : { origin };
}

/** A mistyped key explains a missing one. Of a union, the form that was meant explains most. */
function plainest(issues: readonly Issue[]): Issue {
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? issues[0]!;
  if (issue.code !== "invalid_union") return issue;
  const [meant, ...others] = issue.errors.filter(
    ([first]) => first!.code !== "invalid_type" || first.path.length > 0,
  );
  if (!meant || others.length > 0) return issue;
  const inner = plainest(meant);
  return { ...inner, path: [...issue.path, ...inner.path] };
}

function refusalOf(issue: Issue, root: Located): Error {
  if (issue.code === "unrecognized_keys") {
    const key = issue.keys[0]!;
    const { origin } = find(root, [...issue.path, key]);
    return refusal(origin, `unknown key "${key}"; ${didYouMean(key, issue.message.split(" "))}`);
  }
  const { found, origin } = find(root, issue.path);
  const key = issue.path.findLast((each) => typeof each === "string");
  const isItem = typeof issue.path.at(-1) === "number";
  const name = key === undefined ? "the file" : isItem ? `each of ${key}` : key;
  if (!found) return refusal(origin, `${name} is missing`);
  if (found.value === null) return refusal(origin, `${name} needs a value`);
  if (issue.code === "invalid_key") return refusal(origin, `"${name}" must be a number`);
  if (typeof found.value !== "string") return refusal(origin, `${name} ${issue.message}`);
  if (issue.code === "invalid_value" && issue.values.length > 1) {
    const problem = `${name} cannot be "${found.value}"`;
    return refusal(origin, `${problem}; ${didYouMean(found.value, issue.values.map(String))}`);
  }
  const quoted = key === undefined || found.value === "" ? "" : `, not "${found.value}"`;
  return refusal(origin, `${name} ${issue.message}${quoted}`);
}
