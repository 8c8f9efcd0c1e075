import { formatEndpoint, hostProfileOf, parseEndpoint } from "@nvmeof/config";
import { describe, expect, it } from "vitest";
import { HOST_SECRET, TLS_KEY } from "../../../test/fixtures/secrets.js";
import { HOST_NQN, NQN, SECOND } from "../../../test/support/lab.js";
import { VirtualNetwork } from "../../../test/support/virtual-network.js";
import { VirtualSite } from "../../../test/support/virtual-site.js";
import { discoverAll, findPaths } from "../src/index.js";

const HOSTID = "00000000-0000-4000-8000-000000000001";
/** These addresses exist only in virtual time. */
const at = (number) => `tcp://192.0.2.${number}:4420`;

/** `services` gives each one's referrals, by number or as text, and the NQNs of its subsystems. */
function siteOf(services) {
  const site = new VirtualSite();
  // It leads to the lab's own target, whose log no option has checked.
  const bareNetwork = site.network;
  for (const [number, { to = [], has = [] }] of Object.entries(services)) {
    const referrals = to.map((each) => (typeof each === "number" ? at(each) : each));
    site.start({ listen: [at(number)], subsystems: has.map((nqn) => ({ nqn })), referrals });
  }
  const nowhere = Object.assign(new VirtualNetwork(site.clock), { isRefusing: true });
  const [dialled, notes] = [[], []];
  const platform = {
    ...{ clock: site.clock, log: site.log, cryptography: {} },
    dial({ endpoint, profile, onReached }) {
      const name = formatEndpoint(endpoint);
      dialled.push(profile.tlsKey ? `${name} with TLS` : name);
      onReached({ host: endpoint.host.replace("here.test", "127.0.0.1"), port: endpoint.port });
      return site.tcpTransport({ name, dial: (site.networks.get(name) ?? nowhere).dial });
    },
  };
  const profileOf = (options) =>
    hostProfileOf({ hostnqn: HOST_NQN, hostid: HOSTID, ...options }, { readSecret: (_, s) => s });
  const first = parseEndpoint(at(1));
  return {
    ...{ site, bareNetwork, dialled, notes },
    find(options) {
      const task = findPaths(platform, [first], profileOf(options), (note) => notes.push(note));
      return formatEndpoint(site.run(task)[0]);
    },
    discover: (options) => site.run(discoverAll(platform, first, profileOf(options))),
  };
}

/** Service 1 refers to 2, and so on. The last has the subsystem. */
const chainOf = (length) =>
  Object.fromEntries(
    Array.from({ length }, (_, i) => [i + 1, i + 1 < length ? { to: [i + 2] } : { has: [NQN] }]),
  );

describe("a host that looks for a subsystem", () => {
  it("follows no referral where it is offered one", () => {
    const { find, dialled } = siteOf({ 1: { has: [NQN], to: [2] }, 2: { has: ["nqn.b"] } });
    expect(find()).toBe(`${at(1)}/${NQN}`);
    expect(dialled).toEqual([at(1)]);
  });

  it("goes eight referrals deep, and no deeper", () => {
    const { find, notes } = siteOf(chainOf(9));
    expect(find()).toBe(`${at(9)}/${NQN}`);
    expect(notes).toEqual([`discovery at ${at(1)} refers to ${at(9)}/${NQN}`]);
    const far = siteOf(chainOf(10));
    expect(far.find).toThrow(/192.0.2.10:4420 is not followed, since it is more than 8 referrals/);
    expect(far.dialled).toHaveLength(9);
  });

  it("asks each service of a ring once", () => {
    const { find, dialled } = siteOf({ 1: { to: [1, 2, 3] }, 2: { to: [3, 1] }, 3: { to: [2] } });
    expect(find).toThrow(expect.objectContaining({ code: "no-such-subsystem" }));
    expect(dialled).toEqual([1, 2, 3].map(at));
  });

  it("follows 64 in all, and says that there were more", () => {
    const to = Array.from({ length: 200 }, (_, i) => i + 2);
    const { discover, dialled } = siteOf({ 1: { to } });
    const { referrals } = discover({ followReferrals: true });
    expect([dialled.length, referrals.length]).toEqual([65, 65]);
    expect(referrals.at(-1).error.message).toMatch(/follows at most 64/);
  });

  it("gets past services that refuse it or are silent, and waits for those together", () => {
    const services = { 1: { to: [2, 3, 4, 5] }, 3: {}, 4: {}, 5: { has: [NQN] } };
    const { site, find, notes } = siteOf(services);
    for (const number of [3, 4]) site.networks.get(at(number)).isSilent = true;
    expect(find()).toBe(`${at(5)}/${NQN}`);
    expect(Math.round(site.clock.nowNs() / SECOND)).toBe(10);
    expect(notes.filter((note) => /referral to .* failed/.test(note))).toHaveLength(3);
  });

  it("takes one subsystem that two services offer, and has the user choose between two", () => {
    const both = (nqn) => siteOf({ 1: { to: [2, 3] }, 2: { has: [NQN] }, 3: { has: [nqn] } });
    expect(both(NQN).find()).toBe(`${at(2)}/${NQN}`);
    expect(both("nqn.b").find).toThrow(`pick one of ${at(2)}/${NQN}, ${at(3)}/nqn.b`);
  });

  it.each([
    [at(2), { dhchapSecret: HOST_SECRET }, /secrets would go there/],
    [at(2), { tlsKey: TLS_KEY }, /secrets would go there/],
    [at(2), { followReferrals: false }, /is off/],
    [at(2), { allowWrites: true }, /off, as it is by default with `allowWrites`/],
    [`${at(2)},tls`, {}, /it requires TLS/],
    ["roce://192.0.2.2", { followReferrals: true }, /no address on tcp:/],
    ["tcp://127.0.0.1", { followReferrals: true }, /loopback/],
  ])("sends nothing to %s with %j", (referral, options, reason) => {
    const { find, dialled } = siteOf({ 1: { to: [referral] }, 2: { has: [NQN] } });
    expect(() => find(options)).toThrow(reason);
    expect(dialled).toEqual([at(1)]);
  });

  it("takes nothing from a name that turns out to be its own loopback address", () => {
    const { site, find } = siteOf({ 1: { to: ["tcp://here.test"] }, 2: { has: [NQN] } });
    site.networks.set("tcp://here.test:4420", site.networks.get(at(2)));
    expect(find).toThrow(/here.test:4420 is not followed, since another machine's loopback/);
  });

  it("takes its key along when told to, and then never goes without TLS", () => {
    const { find, dialled } = siteOf({ 1: { to: [2, 3] }, 3: { has: [NQN] } });
    expect(find({ tlsKey: TLS_KEY, followReferrals: true })).toBe(`${at(3)}/${NQN}`);
    expect(dialled).toEqual([at(1), `${at(2)} with TLS`, `${at(3)} with TLS`]);
  });
});

it("takes nothing from a log but an address that can be dialled", () => {
  const { site, bareNetwork, find, dialled, notes } = siteOf({ 2: { has: [NQN] } });
  const sound = { trtype: 3, adrfam: 1, traddr: "192.0.2.2", trsvcid: "4420" };
  const odd = [
    { traddr: "" },
    { traddr: "a b/c\nnote: forged" },
    { trsvcid: "" },
    { trsvcid: "65536" },
    { trtype: 9 },
  ];
  site.target.removeSubsystem(site.subsystem);
  site.target.directory.setReferrals([...odd.map((each) => ({ ...sound, ...each })), sound]);
  site.networks.set(at(1), bareNetwork);
  expect(find()).toBe(`${at(2)}/${NQN}`);
  expect(dialled).toEqual([1, 2].map(at));
  expect(notes.join()).not.toContain("\n");
});

it("discover reads one log, or when told to, all that it leads to", () => {
  const { discover, dialled } = siteOf({ 1: { has: [NQN], to: [2, 3] }, 3: { has: ["nqn.b"] } });
  const first = discover();
  expect([Object.keys(first), dialled]).toEqual([["genctr", "records"], [at(1)]]);
  expect(discover({ followReferrals: true })).toMatchObject({
    ...first,
    referrals: [
      { url: at(2), error: { code: "unreachable" } },
      { url: at(3), records: [{ subnqn: "nqn.b" }, { subtype: "current discovery subsystem" }] },
    ],
  });
});
