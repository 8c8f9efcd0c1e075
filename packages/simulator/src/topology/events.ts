/** What fails and comes back during a run. */

import { NS_PER_S } from "@nvmeof/wire";
import type { Scenario } from "../scenario.js";
import { isPort, type LinkPart, type Part, ScenarioMistake, type Topology } from "./parts.js";
import { partsNamed } from "./topology.js";

export interface PlannedEvent {
  /** Its key in the scenario, such as `events.2`. */
  readonly key: string;
  /** Such as `fail fabric-b`. */
  readonly text: string;
  readonly isFailure: boolean;
  /** From the start of the jobs. Without it, the event waits until the run has settled. */
  readonly atNs: number | undefined;
  /** All the parts that are out of order once it has happened. */
  readonly failed: ReadonlySet<Part>;
}

export const FAILABLE = "fabric, switch, link, port or controller";

export function failablePartsOf({ switches, links, targets, mirror }: Topology): Part[] {
  const controllers = targets.flatMap((target) => target.controllers);
  return [...switches, ...links, ...controllers, ...(mirror ? [mirror] : [])];
}

export function eventsOf({ events = [] }: Scenario, topology: Topology): PlannedEvent[] {
  const parts = failablePartsOf(topology);
  let failed = new Set<Part>();
  let latestAt = 0;
  return events.flatMap(({ fail, restore, at }, index) => {
    if ((fail ?? restore ?? at) === undefined) return [];
    const key = `events.${index + 1}`;
    const name = fail ?? restore;
    if (name === undefined || (fail !== undefined && restore !== undefined)) {
      throw new ScenarioMistake(`event ${index + 1} needs either "fail" or "restore"`, key);
    }
    const isFailure = fail !== undefined;
    const verb = isFailure ? "fail" : "restore";
    const named = partsNamed(name, parts, FAILABLE, `${key}.${verb}`);
    if (named.every((part) => failed.has(part) === isFailure)) {
      const state = isFailure ? "has failed already" : "has not failed";
      throw new ScenarioMistake(`event ${index + 1} would ${verb} ${name}, which ${state}`, key);
    }
    if (at !== undefined && at < latestAt) {
      const problem = `event ${index + 1} is at ${at} s, before an earlier one at ${latestAt} s`;
      throw new ScenarioMistake(`${problem}; list the events in their order`, `${key}.at`);
    }
    latestAt = at ?? latestAt;
    failed = new Set(failed);
    for (const part of named) failed[isFailure ? "add" : "delete"](part);
    const atNs = at === undefined ? undefined : at * NS_PER_S;
    return { key, text: `${verb} ${name}`, isFailure, atNs, failed };
  });
}

/** A link is down if it has failed itself, or if the switch or the controller at either end has. */
export function isDown(link: LinkPart, failed: ReadonlySet<object>): boolean {
  return failed.has(link) || link.ends.some((end) => failed.has(isPort(end) ? end.machine : end));
}
