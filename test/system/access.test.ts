import { join } from "node:path";
import { discover } from "nvmeof";
import { describe, expect, it, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { CONTROLLER_SECRET, HOST_SECRET, TLS_KEY } from "../fixtures/secrets.js";
import { fileOf, nvmeof, scratchFolder } from "../support/command-line.js";
import { NQN } from "../support/lab.js";

const [ALICE, BOB, OTHER] = ["alice", "bob", "other"].map((name) => `nqn.2026-12.example:${name}`);
const ANY_PORT = "tcp://127.0.0.1:0";
const SECRET = { dhchapSecret: HOST_SECRET };
const PATIENCE = { timeout: 20_000 };

const serve = (options) => startTarget({ nqn: NQN, ...options });
const open = (url, hostnqn, options) =>
  connect(`${url}/${NQN}`, { hostnqn, nrIoQueues: 1, ctrlLossTmo: 0, ...options });
/** "in", or the code of the refusal. */
const attempt = (...args) =>
  open(...args).then(
    () => "in",
    (error) => error.code,
  );

describe("with a secret and no allow-list, a subsystem", () => {
  const hosts = [{ nqn: ALICE, ...SECRET }];

  it("admits only the hosts that have one, and is hidden from the rest", async () => {
    const { url } = await serve({ hosts });
    const outcomes = [
      await attempt(url, ALICE, SECRET),
      await attempt(url, ALICE),
      await attempt(url, BOB),
      await attempt(url, BOB, SECRET),
    ];
    expect(outcomes).toEqual(["in", "authentication-failed", "host-refused", "host-refused"]);
    expect((await discover(url, { hostnqn: BOB })).records).toMatchObject([
      { subtype: "current discovery subsystem" },
    ]);
  });

  it("is closed as well if it is added later, or if the secret is", async () => {
    const target = await serve({ nqn: OTHER });
    await target.addSubsystem(NQN);
    const stranger = await open(target.url, BOB);
    await target.allowHost({ nqn: ALICE, subsystem: OTHER, ...SECRET });
    await vi.waitFor(() => expect(stranger.paths[0].state).toBe("failed"), PATIENCE);
    await target.removeSubsystem(NQN);
    await target.addSubsystem(NQN);
    expect(await attempt(target.url, BOB)).toBe("host-refused");
  });

  it('is opened by "*", though not to one who borrows a name', async () => {
    const { url } = await serve({ hosts, allowedHosts: ["*"] });
    expect([await attempt(url, BOB), await attempt(url, ALICE)]).toEqual([
      "in",
      "authentication-failed",
    ]);
  });
});

it.each([
  [{ nqn: ALICE.replace("alice", "Alice"), ...SECRET }, /does not protect the allowed host/],
  [{ nqn: `${ALICE}e`, ...SECRET }, /protects nothing/],
  [{ nqn: ALICE, dhchapHash: "sha512" }, /protects nothing without a dhchapSecret/],
  [{ nqn: ALICE, dhchapCtrlSecret: HOST_SECRET }, /dhchapSecret/],
  [{ nqn: ALICE }, /has no secret/],
])("a secret that protects nothing stops the target: %j", async (host, reason) => {
  const config = fileOf({ listen: [ANY_PORT], allowedHosts: [ALICE], hosts: [host] });
  expect(await nvmeof("target", config)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(reason),
  });
});

describe("ctl host", () => {
  async function controlled(options) {
    const control = join(scratchFolder(), "control");
    const target = await startTarget({ control, ...options });
    return { target, ctl: (...words) => nvmeof("ctl", "--control", control, "--json", ...words) };
  }

  it("allow changes only what it names, and forget takes the secrets away", async () => {
    const mutual = { ...SECRET, dhchapCtrlSecret: CONTROLLER_SECRET };
    const { target, ctl } = await controlled({
      subsystems: [NQN, OTHER].map((nqn) => ({ nqn, allowedHosts: nqn === NQN ? [ALICE] : [] })),
      hosts: [{ nqn: ALICE, ...mutual }],
    });
    const outcomes = async () => [
      await attempt(target.url, ALICE),
      await attempt(target.url, ALICE, mutual),
    ];
    for (const more of [`dhchap-hash=sha512,subsystem=${NQN}`, `subsystem=${OTHER}`]) {
      expect((await ctl("host", "allow", `${ALICE},${more}`)).status).toBe(0);
      expect(await outcomes()).toEqual(["authentication-failed", "in"]);
    }
    expect((await ctl("host", "forget", ALICE)).status).toBe(0);
    expect(await outcomes()).toEqual(["in", "authentication-failed"]);
    const again = await ctl("host", "forget", ALICE);
    expect([again.status, JSON.parse(again.stdout).error.code]).toEqual([2, "not-found"]);
  });

  it("allow refuses another spelling of a host that has a secret", async () => {
    const { ctl } = await controlled({ hosts: [{ nqn: ALICE, ...SECRET }] });
    expect((await ctl("host", "allow", ALICE.toUpperCase())).stdout).toMatch(/does not protect/);
  });

  it.each([`dhchapSecret=${HOST_SECRET}`, "dhchap_secret=env:KEY", HOST_SECRET, "file:host.key"])(
    "allow takes no mistyped secret for part of an NQN: %#",
    async (slip) => {
      const { ctl } = await controlled();
      const { status, stdout, stderr } = await ctl("host", "allow", ALICE, slip);
      expect([status, (stdout + stderr).includes(HOST_SECRET)]).toEqual([2, false]);
    },
  );

  it("allow shuts out no host that a secret lets in, and a new secret changes no list", async () => {
    const hosts = [ALICE, BOB].map((nqn) => ({ nqn, ...SECRET }));
    const [implied, opened] = [await serve({ hosts }), await serve({ hosts, allowedHosts: ["*"] })];
    expect((await implied.allowHost(OTHER)).allowedHosts).toEqual([ALICE, BOB, OTHER]);
    expect((await opened.allowHost({ nqn: ALICE, dhchapHash: "sha512" })).allowedHosts).toBe(null);
  });

  it("deny refuses another spelling of an allowed host", async () => {
    const target = await serve({ allowedHosts: [ALICE] });
    await expect(target.denyHost(ALICE.toUpperCase())).rejects.toMatchObject({ code: "not-found" });
  });

  it("forget lets no stranger in, even with the last secret", async () => {
    const target = await serve({ hosts: [{ nqn: ALICE, ...SECRET }] });
    await target.forgetHost(ALICE);
    expect([await attempt(target.url, ALICE), await attempt(target.url, BOB)]).toEqual([
      "in",
      "host-refused",
    ]);
  });

  it("forget ends a controller that came in by the TLS key", async () => {
    const key = { tlsKey: TLS_KEY };
    const listen = [{ url: ANY_PORT, tls: true }];
    const target = await serve({ listen, hosts: [{ nqn: ALICE, ...key }], allowedHosts: [ALICE] });
    await open(target.url, ALICE, key);
    await target.forgetHost(ALICE);
    expect((await target.status()).subsystems[0].controllers).toEqual([]);
  });

  it("allow ends the controllers of those whom its new list leaves out", async () => {
    const target = await serve();
    const hosts = [await open(target.url, ALICE), await open(target.url, BOB)];
    await target.allowHost(ALICE);
    const states = () => hosts.map(({ paths }) => paths[0].state);
    await vi.waitFor(() => expect(states()).toEqual(["live", "failed"]), PATIENCE);
  });

  it("allow stops the I/O of one who is connected under a name that gets a secret", async () => {
    const target = await serve();
    const [disk] = (await open(target.url, ALICE)).namespaces;
    await target.allowHost({ nqn: ALICE, ...SECRET });
    await expect(disk.read(0, 1)).rejects.toThrow();
    expect((await target.status()).subsystems[0].counters.readCommands).toBe(0);
  });
});

it("a host with a TLS key must use it, but where TLS is optional", async () => {
  const plain = ["tcp", "iwarp", "roce", "ib", "fc"].map((scheme) => `${scheme}://127.0.0.1:0`);
  const { urls } = await serve({
    listen: [{ url: ANY_PORT, tls: "optional" }, ...plain],
    hosts: [{ nqn: ALICE, tlsKey: TLS_KEY }],
  });
  const outcomes = await Promise.all(urls.map((url) => attempt(url, ALICE)));
  expect(outcomes).toEqual(["in", ...plain.map(() => "host-refused")]);
  expect(await attempt(urls[0], ALICE, { tlsKey: TLS_KEY })).toBe("in");
});

describe("--listen", () => {
  const spdkFile = (...calls) => {
    const config = calls.map(([method, params]) => ({ method, params: { nqn: NQN, ...params } }));
    return fileOf({ subsystems: [{ subsystem: "nvmf", config }] });
  };
  const listen_address = { trtype: "TCP", adrfam: "IPv4", traddr: "127.0.0.1", trsvcid: "0" };

  it("lifts no subsystem's confinement to its listeners", async () => {
    const config = fileOf({
      listen: ["front", "back"].map((name) => ({ url: ANY_PORT, name })),
      subsystems: [{ nqn: NQN, listeners: ["back"] }, { nqn: OTHER }],
    });
    expect(await nvmeof("target", config, `--listen=${ANY_PORT}`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/only on back, which the new listeners leave out/),
    });
    const { urls } = await startTarget({ config, listen: [ANY_PORT, `${ANY_PORT},name=back`] });
    expect(await Promise.all(urls.map((url) => attempt(url, BOB)))).toEqual([
      "no-such-subsystem",
      "in",
    ]);
  });

  it.each([
    [[], ANY_PORT],
    [[], `${ANY_PORT},tls=optional`],
    [[ANY_PORT], "tcp://0.0.0.0:0"],
  ])("takes no TLS away: beside %j, as %s", async (plain, listen) => {
    const hosts = [{ nqn: ALICE, tlsKey: TLS_KEY }];
    const config = fileOf({ listen: [{ url: ANY_PORT, tls: true }, ...plain], hosts });
    await expect(startTarget({ config, listen: [listen] })).rejects.toThrow(/protects .* with TLS/);
  });

  it("does not put a file beyond loopback without the keys that it needs", async () => {
    const config = spdkFile(
      ["nvmf_create_subsystem", {}],
      ["nvmf_subsystem_add_listener", { listen_address, secure_channel: true }],
      ["nvmf_subsystem_add_host", { host: ALICE, psk: "/keys/alice" }],
    );
    expect(await nvmeof("target", config, "--listen=tcp://0.0.0.0:0")).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/can run only on loopback/),
    });
    const target = await startTarget({ config });
    await expect(target.addListener("tcp://0.0.0.0:0")).rejects.toThrow(/only on loopback/);

    const { file } = await target.save(fileOf(""));
    await target.close();
    const moved = startTarget({ config: file, listen: ["tcp://0.0.0.0:0"] });
    await expect(moved).rejects.toThrow(/loopbackOnly.*only on loopback/);
    const again = await startTarget({ config: file, listen: undefined });
    await expect(again.addListener("tcp://0.0.0.0:0")).rejects.toThrow(/only on loopback/);
  });

  it.each([
    ["nvmf_subsystem_add_host", { host: ALICE }, /twice/],
    ["nvmf_subsystem_add_host", { host: "*" }, /no host's NQN/],
    ["nvmf_subsystem_remove_host", { host: ALICE.toUpperCase() }, /no nvmf_subsystem_add_host/],
    ["nvmf_subsystem_add_listener", { listen_address, sock_impl: "ssl" }, /only on loopback/],
  ])("refuses an SPDK file that would lose a guard by %s %j", async (method, params, reason) => {
    const config = spdkFile(
      ["nvmf_create_subsystem", {}],
      ["nvmf_subsystem_add_host", { host: ALICE }],
      [method, params],
    );
    await expect(startTarget({ config, bindAddresses: true })).rejects.toThrow(reason);
  });

  it("follows an SPDK file's later calls, which set keys and remove hosts", async () => {
    const config = spdkFile(
      ["keyring_file_add_key", { name: "key", path: fileOf(HOST_SECRET, "alice.key") }],
      ["nvmf_create_subsystem", {}],
      ["nvmf_subsystem_add_listener", { listen_address }],
      ["nvmf_subsystem_add_host", { host: ALICE }],
      ["nvmf_subsystem_add_host", { host: BOB }],
      ["nvmf_subsystem_set_keys", { host: ALICE, dhchap_key: "key" }],
      ["nvmf_subsystem_remove_host", { host: BOB }],
    );
    const { url } = await startTarget({ config, openDevices: true });
    const outcomes = [
      await attempt(url, ALICE, SECRET),
      await attempt(url, ALICE),
      await attempt(url, BOB),
    ];
    expect(outcomes).toEqual(["in", "authentication-failed", "host-refused"]);
  });
});

it("a secret on no list, beside an allowed host that has none, draws a warning", async () => {
  const warn = vi.fn();
  await startTarget({
    subsystems: [{ nqn: NQN, allowedHosts: [ALICE] }, { nqn: OTHER }],
    hosts: [{ nqn: `${ALICE}e`, ...SECRET }],
    log: { debug() {}, info() {}, warn },
  });
  expect(warn.mock.calls).toEqual([[{}, expect.stringMatching(/alice gets in with no secret/)]]);
});

describe("a listener beyond loopback", () => {
  async function warningsOf(options, change) {
    const warnings = [];
    const log = { debug() {}, info() {}, warn: (_, message) => warnings.push(message) };
    // With no namespace, there is nothing for another machine to reach.
    const target = await serve({ namespaces: [], log, ...options });
    await change?.(target);
    return warnings;
  }
  const listen = ["tcp://0.0.0.0:0"];
  const WARNED = [expect.stringMatching(/0\.0\.0\.0:\d+ is unprotected beyond loopback/)];

  it("draws a warning whenever it comes to admit anyone", async () => {
    expect(await warningsOf({ listen })).toEqual(WARNED);
    expect(await warningsOf({}, (target) => target.addListener(listen[0]))).toEqual(WARNED);
    const opening = (target) => target.allowHost("*");
    expect(await warningsOf({ listen, allowedHosts: [] }, opening)).toEqual(WARNED);
  });

  it("draws none with an allow-list or a secret", async () => {
    expect(await warningsOf({ listen, allowedHosts: [ALICE] })).toEqual([]);
    expect(await warningsOf({ listen, hosts: [{ nqn: ALICE, ...SECRET }] })).toEqual([]);
  });
});
