import { hostProfileOf, parseEndpoint } from "@nvmeof/config";
import { runTask } from "@nvmeof/wire";
import { expect, it } from "vitest";
import { NQN, SECOND } from "../../../test/support/lab.js";
import { VirtualSite } from "../../../test/support/virtual-site.js";
import { discoverAll } from "../src/index.js";

const URL = "tcp://127.0.0.1:4420";
const REFERRAL = "tcp://127.0.0.1:9";

function watching(options = {}) {
  const site = new VirtualSite();
  const { ask } = site.start({ listen: [URL], nqn: NQN });
  const dial = ({ endpoint, onReached }) => {
    onReached?.(endpoint);
    return site.tcpTransport();
  };
  const platform = { clock: site.clock, log: site.log, dial };
  const profile = hostProfileOf({ hostid: "00000000-0000-4000-8000-000000000001", ...options }, {});
  const seen = { changes: [], outcome: undefined };
  const stopper = new AbortController();
  const ports = (records) => records.map(({ trsvcid }) => trsvcid);
  const onChange = ({ added, removed }) => seen.changes.push([ports(added), ports(removed)]);
  const task = discoverAll(platform, parseEndpoint(URL), profile, {
    onChange,
    signal: stopper.signal,
  });
  runTask(task, (outcome) => (seen.outcome = outcome));
  site.settle();
  site.clock.advance(SECOND);
  return { site, ask, seen, stopper };
}

it("hears of each change at once, however long it has been idle, and ends with the last log", () => {
  const { site, ask, seen, stopper } = watching();
  for (const verb of ["addReferral", "removeReferral", "addReferral"]) {
    site.clock.advance(100 * SECOND);
    ask(verb, REFERRAL);
    site.settle();
  }
  expect(seen.changes).toEqual([
    [["4420", "4420"], []],
    [["9"], []],
    [[], ["9"]],
    [["9"], []],
  ]);
  stopper.abort();
  site.settle();
  expect(seen.outcome.value.records).toHaveLength(3);
  expect(site.warnings).toEqual([]);
});

it("reports what changed while the connection was lost", () => {
  const { site, ask, seen } = watching();
  site.network.isSilent = true;
  site.clock.advance(30 * SECOND);
  ask("addReferral", REFERRAL);
  site.network.isSilent = false;
  site.clock.advance(30 * SECOND);
  expect(seen.changes.slice(1)).toEqual([[["9"], []]]);
  expect(site.warnings).toContain("reconnected to tcp://lab");
});

it("gives up when the loss timeout is over, and can be stopped before", () => {
  const [patient, stopped] = [watching({ ctrlLossTmo: 60 }), watching({ ctrlLossTmo: 60 })];
  for (const { site, seen } of [patient, stopped]) {
    site.network.isSilent = true;
    site.clock.advance(50 * SECOND);
    expect(seen.outcome).toBeUndefined();
  }
  stopped.stopper.abort();
  stopped.site.settle();
  expect(stopped.seen.outcome.value.records).toHaveLength(2);
  patient.site.clock.advance(50 * SECOND);
  expect(patient.seen.outcome.error.code).toBe("controller-lost");
});
