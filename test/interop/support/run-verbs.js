// Runs `nvmeof` in FOLDER on each list of arguments in its ours.json, and prints what each did.
// usage: run-verbs.js FOLDER
import { readFileSync } from "node:fs";
import process from "node:process";
import { nvmeofHere } from "../../support/in-process.js";

process.chdir(process.argv[2]);
const results = [];
for (const args of JSON.parse(readFileSync("ours.json", "utf8"))) {
  results.push(await nvmeofHere(...args));
}
process.stdout.write(JSON.stringify(results));
