/** What the server answers below `/TOKEN/`. */

import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createRequire } from "node:module";
import { buffer } from "node:stream/consumers";
import type { ModelledComparison } from "@nvmeof/experiment";
import { scenarioFileOf } from "@nvmeof/experiment/comparer";
import { jsonParts } from "@nvmeof/report";
import { formatComparisonHtml } from "@nvmeof/report/page";
import { UsageError } from "@nvmeof/wire";
import { type Address, adding, forOtherHardware, keeping, setting } from "./address.js";
import { type FileKind, MAX_FILE_BYTES } from "./dropped-files.js";
import type { Exploration } from "./exploration.js";
import { JOB_CONTROL_IDS } from "./job-controls.js";
import { showResults } from "./results.js";
import { UpdateStream } from "./update-stream.js";
import { stoppedMarkup } from "./view/status.js";

export interface Call {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** The query of every call is the page's address. */
  readonly address: Address;
  /** Aborts once the page has stopped listening. */
  readonly signal: AbortSignal;
}

type Route = (call: Call) => Promise<void> | void;

export function send(response: ServerResponse, type: string, body: string | Buffer): void {
  response.setHeader("Content-Type", `${type}; charset=utf-8`).end(body);
}

function scriptRoutes(): [string, Route][] {
  const folder = new URL("browser/", import.meta.url);
  const own = readdirSync(folder).filter((name) => name.endsWith(".js"));
  const morphing = createRequire(import.meta.url).resolve("idiomorph/dist/idiomorph.esm.js");
  const scripts = [
    ...own.map((name) => [name, new URL(name, folder)] as const),
    ["idiomorph.js", morphing] as const,
  ];
  return scripts.map(([name, file]) => [
    `GET browser/${name}`,
    ({ response }) => send(response, "text/javascript", readFileSync(file)),
  ]);
}

function withFile(address: Address, kind: FileKind, id: string): Address {
  if (kind === "baseline") return adding(address, kind, `pcie:${id}`);
  if (kind === "scenario") return setting(forOtherHardware(address), kind, id);
  const forOtherJobs = keeping(address, (key) => !JOB_CONTROL_IDS.includes(key));
  return setting(forOtherJobs, kind, id);
}

export function routesOf(exploration: Exploration): ReadonlyMap<string, Route> {
  const results: Route = async ({ response, address, signal }) => {
    response.setHeader("Content-Type", "application/x-ndjson; charset=utf-8");
    const stream = new UpdateStream(response);
    await showResults(exploration, address, stream, signal).catch((error: unknown) => {
      if (!signal.aborted) stream.abandon(stoppedMarkup((error as Error).message));
    });
  };

  /** Keeps a file, and answers with the address that uses it. */
  const file: Route = async ({ request, response, address }) => {
    if (!(Number(request.headers["content-length"]) <= MAX_FILE_BYTES))
      throw new UsageError(`a file may have up to ${MAX_FILE_BYTES / 2 ** 20} MiB`);
    const { id, kind } = exploration.files.add(address.get("name") ?? "", await buffer(request));
    const rest = keeping(address, (key) => key !== "name");
    send(response, "text/plain", withFile(rest, kind, id).toString());
  };

  const download =
    (type: string, format: (comparison: ModelledComparison) => string): Route =>
    async ({ response, address, signal }) => {
      const { comparison } = await exploration.answer(address, { signal });
      send(response.setHeader("Content-Disposition", "attachment"), type, format(comparison));
    };

  return new Map([
    ...scriptRoutes(),
    ["GET results", results],
    ["POST file", file],
    ["GET report.html", download("text/html", formatComparisonHtml)],
    ["GET scenario.yaml", download("application/yaml", ({ scenario }) => scenarioFileOf(scenario))],
    ["GET results.json", download("application/json", (each) => [...jsonParts(each)].join(""))],
  ]);
}
