const stringify = (value: unknown, indent: string): string =>
  JSON.stringify(value, null, 2).replaceAll("\n", `\n${indent}`);

/** An object as indented JSON, in parts: 65,535 jobs would not fit in one string. */
export function* jsonParts(object: object): Generator<string> {
  let before = "{";
  for (const [key, value] of Object.entries(object) as [string, unknown][]) {
    if (value === undefined) continue;
    yield `${before}\n  ${JSON.stringify(key)}: `;
    before = ",";
    if (!Array.isArray(value) || value.length === 0) {
      yield stringify(value, "  ");
      continue;
    }
    for (const [index, item] of value.entries()) {
      yield `${index === 0 ? "[" : ","}\n    ${stringify(item, "    ")}`;
    }
    yield "\n  ]";
  }
  yield before === "{" ? "{}\n" : "\n}\n";
}
