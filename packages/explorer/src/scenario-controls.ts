/** The controls of the network and the machines. Each sets keys of the scenario. */

import type { Settings } from "@nvmeof/experiment/comparer";
import { DRIVES, type Scenario } from "@nvmeof/simulator";
import { type Control, powersOfTwo, roundSteps, type Slider, type Values } from "./control.js";
import { NOTATIONS, type Notation } from "./notations.js";

const DISTANCES = [...roundSteps(1, 50_000), 80_000, ...roundSteps(100_000, 1e6)];
const ONE_OR_TWO = ["one", "two"];

function slider(
  names: Pick<Slider, "id" | "label" | "hint">,
  [key, start]: readonly [key: string, start: number],
  notation: Notation,
  steps: readonly number[],
): Slider {
  return { ...names, start, notation, steps, settings: (value) => ({ [key]: value }) };
}

/** With enough ports that each host reaches each controller through each fabric. */
function redundancyOf({ host, target }: Scenario, values: Values): Settings {
  const [fabrics, controllers] = [values.fabrics! + 1, values.controllers! + 1];
  const multiple = (ports: number, of: number): number => Math.ceil(ports / of) * of;
  return {
    "path.fabrics": fabrics,
    "target.controllers": controllers,
    "host.ports": multiple(host.ports, fabrics),
    "target.ports": multiple(target.ports, fabrics * controllers),
  };
}

export function networkControlsOf(scenario: Scenario): Control[] {
  const { path, mirror, ethernet, infiniband, fc } = scenario;
  const { metres, gbps, gfc, share } = NOTATIONS;
  const toMirror = { id: "mirror", label: "Distance to the mirror" };
  return [
    slider(
      { id: "distance", label: "Distance", hint: "From the hosts to the storage" },
      ["path.metres", path.metres],
      metres,
      DISTANCES,
    ),
    ...(mirror ? [slider(toMirror, ["mirror.metres", mirror.metres], metres, DISTANCES)] : []),
    slider(
      { id: "ethernet", label: "Ethernet" },
      ["ethernet.gbps", ethernet.gbps],
      gbps,
      [1, 10, 25, 40, 50, 100, 200, 400, 800],
    ),
    slider(
      { id: "infiniband", label: "InfiniBand" },
      ["infiniband.gbps", infiniband.gbps],
      gbps,
      [32, 54.55, 100, 200, 400],
    ),
    slider({ id: "fc", label: "Fibre Channel" }, ["fc.gfc", fc.gfc], gfc, [8, 16, 32, 64]),
    slider(
      { id: "loss", label: "Frames lost", hint: "At random, on every fabric alike" },
      ["path.loss", path.loss],
      share,
      [0, 1e-5, 1e-4, 1e-3, 1e-2],
    ),
    {
      ...{ id: "fabrics", label: "Fabrics", hint: "With two, either may fail" },
      ...{ options: ONE_OR_TWO, start: path.fabrics - 1 },
      settings: (_, values) => redundancyOf(scenario, values),
    },
  ];
}

export function machineControlsOf(scenario: Scenario, jobNames: readonly string[]): Control[] {
  const { host, groups = {}, target, ssd } = scenario;
  const { count } = NOTATIONS;
  const hosts = (id: string, label: string, key: string, start: number): Slider =>
    slider({ id, label }, [key, start], count, powersOfTwo(1, 128));
  const isTaken = (job: string): boolean =>
    Object.values(groups).some(({ jobs }) => !jobs || jobs.includes(job));
  const drives = [...Object.keys(DRIVES), "none"];
  return [
    // The hosts of no group are there only for a job that no group runs.
    ...(jobNames.every(isTaken) ? [] : [hosts("hosts", "Hosts", "host.count", host.count)]),
    ...Object.entries(groups).map(([name, group]) =>
      hosts(`hosts.${name}`, `Hosts in ${name}`, `groups.${name}.count`, group.count ?? 1),
    ),
    slider(
      { id: "drives", label: target.count > 1 ? "Drives in a target" : "Drives" },
      ["ssd.count", ssd.count],
      count,
      [1, 2, 4, 8, 12, 16, 24, 48],
    ),
    {
      ...{ id: "drive", label: "Kind of drive" },
      ...{ options: drives, start: drives.indexOf(ssd.profile) },
      settings: (place) => ({ "ssd.profile": drives[place]! }),
    },
    {
      ...{ id: "controllers", label: "Controllers", hint: "With two, either may fail" },
      ...{ options: ONE_OR_TWO, start: target.controllers - 1 },
      settings: (_, values) => redundancyOf(scenario, values),
    },
  ];
}
