import { readFileSync } from "node:fs";
import { format, resolveConfig } from "prettier";
import { expect, it } from "vitest";
import { z } from "zod";
import { secretsSchema } from "../src/secrets.js";
import { sharedSchema } from "../src/shared-options.js";
import { emulationSchema } from "../src/target/emulation-spec.js";
import { faultSchema } from "../src/target/fault-rule.js";
import { knownHostSchema } from "../src/target/known-host.js";
import { limitsSchema } from "../src/target/limits.js";
import { listenerSchema } from "../src/target/listener-spec.js";
import { namespaceHostsSchema } from "../src/target/namespace-hosts.js";
import { namespaceSchema } from "../src/target/namespace-spec.js";
import { fileSchema } from "../src/target/own-format.js";
import { referralSchema } from "../src/target/referral-spec.js";
import { subsystemSchema } from "../src/target/subsystem-spec.js";
import { targetSchema } from "../src/target/target-spec.js";
import { zoneSchema } from "../src/target/zone-spec.js";

/** Each schema of options, by the file that declares its keys. */
const SOURCES = {
  secrets: secretsSchema,
  "shared-options": sharedSchema,
  "target/emulation-spec": emulationSchema,
  "target/fault-rule": faultSchema,
  "target/known-host": knownHostSchema,
  "target/limits": limitsSchema,
  "target/listener-spec": listenerSchema,
  "target/namespace-hosts": namespaceHostsSchema,
  "target/namespace-spec": namespaceSchema,
  "target/own-format": fileSchema,
  "target/referral-spec": referralSchema,
  "target/subsystem-spec": subsystemSchema,
  "target/target-spec": targetSchema,
  "target/zone-spec": zoneSchema,
};
const COMMENT_AND_KEY = /^ {2}\/\*\*((?:(?!\*\/)[^])*)\*\/\n {2}([\w$]+): /gm;

/** An option is described once, in the comment that editors show to the library's users. */
function jsonSchema() {
  const metadata = z.registry().add(fileSchema, {
    title: "An nvmeof target",
    description: "Each path is relative to this file.",
  });
  for (const [file, { shape }] of Object.entries(SOURCES)) {
    const source = readFileSync(new URL(`../src/${file}.ts`, import.meta.url), "utf8");
    for (const [, comment, key] of source.matchAll(COMMENT_AND_KEY)) {
      const description = comment.replace(/\n *\*?/g, "").trim();
      if (key in shape) metadata.add(shape[key], { description });
    }
  }
  return z.toJSONSchema(fileSchema, { target: "draft-7", io: "input", metadata });
}

it("has the JSON Schema that the manual ships; vitest -u writes it again", async () => {
  const filepath = new URL("../../../docs/target.schema.json", import.meta.url).pathname;
  const options = { ...(await resolveConfig(filepath)), filepath };
  await expect(await format(JSON.stringify(jsonSchema()), options)).toMatchFileSnapshot(filepath);
});

it("describes every key", () => {
  const undescribed = (node) => [
    ...Object.keys(node.properties ?? {}).filter((key) => !node.properties[key].description),
    ...Object.values(node).flatMap((inner) => (inner instanceof Object ? undescribed(inner) : [])),
  ];
  expect(undescribed(jsonSchema())).toEqual([]);
});
