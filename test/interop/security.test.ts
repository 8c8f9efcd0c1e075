import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { keyOf, secretOf, TLS_KEY, WRONG_SECRET, WRONG_TLS_KEY } from "../fixtures/secrets.js";
import { GUEST_ADDRESS, LinuxPeer, OUR_ADDRESS } from "./support/linux-peer.js";

const NQN = "nqn.2026-12.local.nvmeof:secure";

/** Between them, every hash, group, transform and length of key. The last is the quickest. */
const HOSTS = (
  [
    ["sha512", "ffdhe8192", 3, 64],
    ["sha256", "ffdhe6144", 2, 48],
    ["sha384", "ffdhe4096", 1, 32],
    ["sha512", "ffdhe3072", 0, 32],
    ["sha256", "ffdhe2048", 0, 64],
    ["sha384", "null", 2, 48],
  ] as const
).map(([dhchapHash, dhchapGroup, transform, length]) => ({
  nqn: `${NQN}-${dhchapGroup}`,
  dhchapHash,
  dhchapGroup,
  dhchapSecret: secretOf("DHHC-1", transform, keyOf(1, length)),
  dhchapCtrlSecret: secretOf("DHHC-1", transform, keyOf(2, length)),
}));
const HOST_ARGS = HOSTS.map((host) => Object.values(host).join());

describe("Linux as the host", () => {
  const linux = new LinuxPeer();

  beforeAll(() => {
    const config = join(linux.folder, "target.json");
    const tlsHosts = [0, 1, 2].map((n) => ({ nqn: `${NQN}-tls${n}` }));
    const options = {
      listen: [
        `tcp://${OUR_ADDRESS.ipv4}:4420`,
        { url: `tcp://${OUR_ADDRESS.ipv4}:4421`, tls: true },
      ],
      // Open to all, so that discovery shows it to a host that gives no name.
      subsystems: [{ nqn: NQN, namespaces: [{ size: "16m" }], allowedHosts: ["*"] }],
      hosts: [
        ...HOSTS,
        ...[...tlsHosts, { ...HOSTS.at(-1), nqn: `${NQN}-both` }].map((host) => ({
          ...host,
          tlsKey: TLS_KEY,
        })),
      ],
    };
    writeFileSync(config, JSON.stringify(options));
    linux.run({
      guest: ["secure-host.sh", NQN, TLS_KEY, WRONG_TLS_KEY, WRONG_SECRET, ...HOST_ARGS],
      server: ["target", config],
      clients: {},
    });
  });
  afterAll(() => linux.remove());

  test.each(HOSTS)("authenticates both ways with $dhchapHash and $dhchapGroup", (host) => {
    const output = linux.output(host.dhchapGroup);
    expect(output).toContain(`hash hmac(${host.dhchapHash}) dhgroup ${host.dhchapGroup}`);
    expect(output).toContain("controller authenticated");
  });

  test("authenticates one way", () => {
    expect(linux.output("one-way")).toContain("qid 0: authenticated");
    expect(linux.output("one-way")).not.toContain("controller authenticated");
  });

  test("authenticates again while it is connected", () => {
    expect(linux.output("again")).toMatch(/re-authenticating[^]*controller authenticated/);
    expect(linux.output("again")).not.toContain("failed");
  });

  test.each(["tls0", "tls1", "tls-and-dhchap"])("moves data over %s", (name) => {
    expect(linux.output(name)).toContain("new ctrl");
  });

  test("learns from discovery which listener needs TLS", () => {
    expect(linux.json("discover").records).toMatchObject([
      { trsvcid: "4420", sectype: "none", treq: expect.stringMatching(/^not specified/) },
      { trsvcid: "4421", sectype: "tls13", treq: expect.stringMatching(/^required/) },
      { subtype: "current discovery subsystem" },
    ]);
  });

  test.each([
    ["wrong-secret", "authentication failed", "has the wrong secret"],
    ["wrong-controller-secret", "controller authentication failed", "did not accept"],
    ["no-secret", "no key", "host disconnected"],
    ["wrong-key", "TLS handshake complete, error", "refused a TLS handshake"],
    ["no-tls", "is not allowed", "did not use TLS"],
    ["plain-listener", "is not allowed", "has a TLS key, and this listener has no TLS"],
  ])("does not connect with %s", (name, kernelSays, weSay) => {
    const { status, output } = linux.step(name);
    expect(status).not.toBe(0);
    expect(output).toContain(kernelSays);
    expect(output).not.toContain("new ctrl");
    expect(linux.step("server").stderr).toContain(weSay);
  });
});

describe("Linux as the target", () => {
  const linux = new LinuxPeer();
  const at = (port: number) => `--target=tcp://${GUEST_ADDRESS.ipv4}:${port}`;
  const job = ["run", "--json", "--allow-writes", "--rw=randwrite", "--verify=crc32c"].concat([
    "--iodepth=8",
    "--bsrange=4k-128k",
    "--size=1m",
  ]);
  const flagsOf = (host: (typeof HOSTS)[number]) => [
    `--hostnqn=${host.nqn}`,
    `--dhchap-secret=${host.dhchapSecret}`,
    `--dhchap-ctrl-secret=${host.dhchapCtrlSecret}`,
  ];
  const tls = (version: number, key = TLS_KEY) => [
    `--hostnqn=${NQN}-tls${version}`,
    `--tls-key=${key}`,
  ];
  const quick = flagsOf(HOSTS.at(-1)!);

  beforeAll(() =>
    linux.run({
      guest: ["secure-target.sh", NQN, TLS_KEY, ...HOST_ARGS],
      clients: {
        ...Object.fromEntries(
          HOSTS.map((host) => [host.dhchapGroup, [...job, at(4420), ...flagsOf(host)]]),
        ),
        "one-way": [...job, at(4420), ...quick.slice(0, 2)],
        "two-paths": [...job, at(4423), at(4420), ...quick],
        tls0: [...job, at(4421), ...tls(0)],
        tls1: [...job, at(4422), ...tls(1)],
        "wrong-secret": [...job, at(4420), quick[0]!, `--dhchap-secret=${WRONG_SECRET}`],
        "wrong-controller-secret": [...job, at(4420), ...quick.slice(0, 2)].concat(
          `--dhchap-ctrl-secret=${WRONG_SECRET}`,
        ),
        "wrong-key": [...job, at(4421), ...tls(1, WRONG_TLS_KEY)],
        check: [
          "check",
          `tcp://${GUEST_ADDRESS.ipv4}:4422/${NQN}`,
          ...tls(1),
          "--json",
          "--allow-writes",
          "--only=tls",
        ],
      },
    }),
  );
  afterAll(() => linux.remove());

  test.each([...HOSTS.map((host) => host.dhchapGroup), "one-way", "two-paths", "tls0", "tls1"])(
    "a verified job passes with %s",
    (name) => {
      const [{ error, read, write }] = linux.json(name).jobs;
      expect([error, read.io_bytes]).toEqual([0, write.io_bytes]);
      expect(write.io_bytes).toBeGreaterThan(2 ** 19);
    },
  );

  test("check finds that Linux keeps the rules of TLS", () => {
    expect(linux.json("check").checks).toMatchObject([{ result: "pass" }, { result: "pass" }]);
  });

  test.each([
    ["wrong-secret", "authentication-failed", "check --dhchap-secret"],
    ["wrong-controller-secret", "authentication-failed", "check --dhchap-ctrl-secret"],
    ["wrong-key", "tls-failed", "--tls-key"],
  ])("our host does not connect with %s", (name, code, advice) => {
    const { status, output } = linux.step(name);
    expect([status, JSON.parse(output).error]).toEqual([
      1,
      { code, message: expect.stringContaining(advice) },
    ]);
  });
});
