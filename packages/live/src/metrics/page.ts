import { setImmediate as nextTurn } from "node:timers/promises";
import type { RunningTarget } from "@nvmeof/target-runtime";
import { type Metric, Registry } from "prom-client";
import { familiesOf, type Family } from "./families.js";

/** About a millisecond's work. A whole page at once could hold the hosts up for fifty. */
const SAMPLES_IN_A_TURN = 200;
const HELP_AND_TYPE = /^#.*\n#.*\n/;

/** The target's metrics at one moment, in Prometheus's text format. */
export async function pageOf(target: RunningTarget): Promise<Buffer> {
  const parts: Buffer[] = [];
  for (const { samples, ...family } of familiesOf(target.readings())) {
    for (let at = 0; at < samples.length; at += SAMPLES_IN_A_TURN) {
      await nextTurn();
      const text = await textOf({ ...family, samples: samples.slice(at, at + SAMPLES_IN_A_TURN) });
      parts.push(Buffer.from(at === 0 ? text : text.replace(HELP_AND_TYPE, "")));
    }
  }
  return Buffer.concat(parts);
}

/** The library's own histogram must see each command, so it is given a metric that is ready made. */
function textOf({ samples, ...family }: Family): Promise<string> {
  const values = samples.map(({ suffix = "", labels, le, value }) => ({
    metricName: family.name + suffix,
    labels: le === undefined ? labels : { ...labels, le },
    value,
  }));
  const registry = new Registry();
  const metric = { name: family.name, get: () => ({ ...family, values }) };
  registry.registerMetric(metric as unknown as Metric);
  return registry.metrics();
}
