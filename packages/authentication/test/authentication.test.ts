import { createHmac, hkdfSync } from "node:crypto";
import {
  authenticateAsHost,
  Authenticator,
  GROUPS,
  HASHES,
  parseDhchapSecret,
  parseTlsKey,
  preSharedKeysOf,
} from "@nvmeof/authentication";
import { NamespaceChannel, Session } from "@nvmeof/initiator";
import { nodeCryptography } from "@nvmeof/live";
import { finished } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { packed, splitPdus } from "../../../test/support/pdus.js";
import { adminQueue, DISCOVERY, RawQueue, read } from "../../../test/support/raw-host.js";
import { HOST_NQN, noise, NQN, Lab, SECOND } from "../../../test/support/lab.js";
import {
  CONTROLLER_SECRET,
  HOST_SECRET,
  keyOf,
  secretOf,
  WRONG_SECRET,
} from "../../../test/fixtures/secrets.js";

const AUTHENTICATION_REQUIRED = 0x191;

const dhchapOf = (host, controller, rest = {}) => ({
  cryptography: nodeCryptography,
  hostSecret: parseDhchapSecret("secret", host),
  controllerSecret: controller && parseDhchapSecret("secret", controller),
  hashes: HASHES,
  groups: ["null"],
  ...rest,
});

/** A lab whose target holds `lab.dhchap` for the usual host. */
function guardedLab(dhchap = dhchapOf(HOST_SECRET, CONTROLLER_SECRET)) {
  const lab = Object.assign(new Lab(), { dhchap });
  lab.target.settings.dhchapOf = (hostnqn) => (hostnqn === HOST_NQN ? lab.dhchap : undefined);
  return lab;
}

function connect(lab, dhchap) {
  const session = new Session(lab.tcpTransport(), { ...lab.hostSettings(), dhchap });
  lab.run(session.identify());
  lab.run(session.openIoQueues(1, () => [8]));
  return { session, disk: new NamespaceChannel(session, 1, session.namespaces[0]) };
}

/** The authentication messages that one end of a connection has sent, by their first two bytes. */
const kindsSentBy = ({ written }) =>
  splitPdus(Buffer.concat(written))
    .pdus.filter(({ type, bytes }) => type === 4 && bytes[8] === 0x7f && bytes[12] === 5)
    .map(({ data }) => data.toString("hex", 0, 2));

describe("secrets", () => {
  it("are read as nvme-cli writes them", () => {
    const text = "DHHC-1:00:AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh+KfiaR:";
    expect(parseDhchapSecret("s", text)).toEqual({ key: Uint8Array.from(keyOf(0)) });
  });

  it.each([
    [HOST_SECRET.replace("AAEC", "AAED"), /fails its own checksum/],
    [HOST_SECRET.slice(0, -9), /must look like DHHC-1:01:/],
    [HOST_SECRET.replace(":00:", ":04:"), /must look like/],
    [secretOf("DHHC-1", 0, keyOf(0, 16)), /must look like/],
    [secretOf("NVMeTLSkey-1", 1, keyOf(0)), /must look like/],
  ])("are refused, and not quoted, when damaged: %#", (text, complaint) => {
    expect(() => parseDhchapSecret("s", text)).toThrow(complaint);
    expect(() => parseDhchapSecret("s", text)).not.toThrow(text.slice(18, 26));
  });

  it("for TLS with SHA-384 are refused", () => {
    const text = secretOf("NVMeTLSkey-1", 2, keyOf(0, 48));
    expect(() => parseTlsKey("s", text)).toThrow("must be a SHA-256 key");
  });
});

describe("a TLS key", () => {
  const formsOf = (text, hostnqn, subnqn) =>
    preSharedKeysOf(nodeCryptography, parseTlsKey("k", text), { hostnqn, subnqn });

  it("gives the standard's identity, as in libnvme's test vector", () => {
    const text = "NVMeTLSkey-1:01:VRLbtnN9AQb2WXW3c9+wEf/DRLz0QuLdbYvEhwtdWwNf9LrZ:";
    expect(formsOf(text, "nqn.psk-test-host", "nqn.psk-test-subsys")[0].identity).toBe(
      "NVMe1R01 nqn.psk-test-host nqn.psk-test-subsys iSbjiStwJ/1TrTvDlt2fjFmzvsytOJelidNnA+X5lEU=",
    );
  });

  it("gives the standard's keys, by HKDF with labels that are written out by hand", () => {
    const derive = (key, info) => Buffer.from(hkdfSync("sha256", key, "", info, 32));
    const retained = derive(keyOf(0), "\x00\x20\x0dtls13 HostNQN\x01h");
    const [first, , zeroth] = formsOf(secretOf("NVMeTLSkey-1", 1, keyOf(0)), "h", "s");
    const [label, digest] = ["\x00\x20\x12tls13 nvme-tls-psk", first.identity.slice(-44)];
    expect(first.psk).toEqual(derive(retained, `${label}\x2f01 ${digest}`));
    expect(zeroth.psk).toEqual(derive(retained, `${label}\x0cNVMe0R01 h s`));
  });

  it("gives the identity and the key that nvme-cli 2.13 put in a kernel's keyring", () => {
    const names = [LINUX.hostnqn, LINUX.subnqn];
    const { identity, psk } = formsOf(secretOf("NVMeTLSkey-1", 1, keyOf(0)), ...names)[1];
    expect([identity, psk.toString("hex")]).toEqual([
      `NVMe1R01 ${names.join(" ")} r6I3qRyiXNF0fbSaHm9lPkzZGFqZPJlS/A+xH5tjy2E=`,
      "bbc8f6c71280ca5f62015063c2f0e1e987aa67d423061b58327a515a785e7b70",
    ]);
  });
});

const LINUX = {
  hostnqn: "nqn.2014-08.org.nvmexpress:uuid:00000000-0000-4000-8000-000000000002",
  subnqn: "nqn.2025-01.org.example:linux-peer",
};

/**
 * Captured between Linux 6.12's host and target: mutual, SHA-256, ffdhe2048. The responses rest on
 * private values that no capture holds, so test/interop checks those with a live kernel.
 */
describe("the messages of a transaction between two Linux kernels", () => {
  const [negotiate, challenge, reply, success1] = [
    "AAAAAAAAAAEBAAMGAQIDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAECAwQFAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA",
    "AQEAAAAAIAABAQABPVubrlBbNcaBunhNqxfM+Mg++H5z7A3wvj7VSC1W5BCMMlOjjH9z60PIFBkhASaLtgBAkog4yMVrISPTqW1IVM/EjJFXevtwHxFntNYal59+F6MZ8kNLMyIiZJ7mlC0QKFklbNRyIKZsfgZ5oqzUHw9M9MsjKa32UbAzZIEQO1K+4vEwTPkuqWT7hBk1HaUwBBiYqgfB4lFwY/2B/EMqmSlyc7QnmF5LXMgZ0s6IspfqjiglBtvUpOJmJ77URRfkmdaeDfEjB55tSg5NDH0sW3+jxKF++9yQ71ngZ58SIUsuLKAF7VsFYg1N4MDEid4OIUDGIkbz+fy94EOImiW92Nd6NiEf9yDKBvs6yaH6YoYiddSrJpdzRiQojQ+1eTUNh3r/YQ==",
    "AQIAAAAAIAABAAABXvQfzjBganwjTtuXCcZHa1hv1MHSC/je6VF2K1QRzxsgNiTMJQThMMlb0xWheQa+DQk+EFKPJi/tkeTEFEFk+yjdx9aDQUpIAXvHBX4d8ettlWaOw7CA+CfxNVEyoCdJGdUYIqgykLKo1a53PPtPG2LmvtPAjdbBF8S0YEoIOzwBq0i/1W6v7RTtRi400P2GdWjTTvltav+OKW1Tmb/MBSQx4cQ9Kx3EHgVlIm7BOmDSTalKEKlNWek568jwsakA7zt1K/4IkjqLg+LNRFEvm7jkz617gNHn4OWHUYS1CXH46sRsuNkOplFmvfWS4n5fbK7SlO6ojMOwF8yIJqr5LJa6zoeNXn2rijDvQRkS8UellbHfa05heXklASbjU4Q9Qsn0Efi/oCYCB6y3UEdMtId5ApnXz66YSkEAugeHeIcwm1Yf",
    "AQMAAAAAIAABAAAAAAAAAH4PBCSqZDSOlmNemsx2kVIjBwHcgSezpLgzvPWD200u",
  ].map((text) => Buffer.from(text, "base64"));
  const dhchap = dhchapOf(HOST_SECRET, CONTROLLER_SECRET, { groups: ["ffdhe2048"] });
  const shapeOf = (message) => [message.length, message.toString("hex", 0, 12)];

  it("are what our host sends, and a replay of the controller's does not deceive it", () => {
    const [sent, answers] = [[], [challenge, success1]];
    const channel = {
      peerName: "it",
      send: (message) => finished(sent.push(Buffer.from(message))),
      receive: () => finished(answers.shift()),
    };
    expect(() => new Lab().run(authenticateAsHost(channel, dhchap, LINUX, 0))).toThrow(
      "it did not prove that it holds the controller's secret",
    );
    expect([sent[0], shapeOf(sent[1])]).toEqual([negotiate, shapeOf(reply)]);
    expect(sent[2].toString("hex")).toBe("00f0000000000101");
  });

  it("are what our controller sends, and a replay of the host's does not deceive it", () => {
    const verdicts = [];
    const controller = new Authenticator(LINUX, () => dhchap, {
      onAuthenticated: () => verdicts.push("authenticated"),
      onFailed: (what) => verdicts.push(what),
    });
    controller.take(negotiate);
    expect(shapeOf(controller.answer)).toEqual(shapeOf(challenge));
    controller.answerWasFetched();
    controller.take(reply);
    expect(verdicts).toEqual(["has the wrong secret"]);
  });
});

describe("a controller, to a host built by hand,", () => {
  const fields = { opcode: 0x7f, cdw10: 0xe9010100 };
  const send = (queue, data) => queue.command({ ...fields, nsid: 5, cdw11: data.length, data });
  const receive = (queue, length = 4096) =>
    queue.command({ ...fields, nsid: 6, cdw11: length, length });
  const negotiate = (...changes) =>
    packed(72, [4, 2, 7], [7, 1, 1], [8, 1, 1], [10, 2, 0x0101], [12, 1, 1], ...changes);
  const proof = (key, challenge, seqnum, names) =>
    createHmac("sha256", key)
      .update(Buffer.concat([challenge, packed(7, [0, 4, seqnum], [4, 2, 7]), Buffer.from(names)]))
      .digest();

  /** Runs a transaction up to the controller's verdict. */
  function answer(queue, { key = keyOf(0), challenge, changes = [] } = {}) {
    send(queue, negotiate());
    const { data } = receive(queue);
    const asked = data.subarray(16, 48);
    const response = proof(key, asked, data.readUInt32LE(12), `HostHost${HOST_NQN}\0${NQN}`);
    const fixed = [
      [0, 2, 0x0201],
      [4, 2, 7],
      [6, 1, 32],
      [8, 1, challenge ? 1 : 0],
      [12, 4, 99],
    ];
    const own = challenge?.(asked) ?? Buffer.alloc(32);
    send(queue, Buffer.concat([packed(16, ...fixed, ...changes), response, own]));
    return receive(queue).data;
  }

  function connected(lab = guardedLab()) {
    const queue = new RawQueue(lab);
    queue.result = queue.connect().dw0;
    return queue;
  }

  it("serves nothing else on any queue until that queue has authenticated", () => {
    const admin = connected();
    expect(admin.result >>> 16).toBe(2);
    const refused = [admin.getProperty(0), admin.setProperty(0x14, 0x460001), admin.identify(1)];
    for (const each of refused) expect(each.status).toBe(AUTHENTICATION_REQUIRED);
    expect(answer(admin).toString("hex", 0, 16)).toBe("01030000070020000000000000000000");
    expect(admin.setProperty(0x14, 0x460001).status).toBe(0);

    const io = new RawQueue(admin.lab);
    expect(io.connect({ qid: 1, cntlid: admin.result & 0xffff }).dw0 >>> 16).toBe(2);
    expect(io.command(read(0)).status).toBe(AUTHENTICATION_REQUIRED);
    answer(io);
    expect(io.command(read(0)).status).toBe(0);
  });

  it("proves itself, and waits for the host to accept the proof", () => {
    const admin = connected();
    const verdict = answer(admin, { challenge: () => noise(32) });
    const expected = proof(keyOf(32), noise(32), 99, `Controller${NQN}\0${HOST_NQN}`);
    expect([verdict[8], verdict.subarray(16, 48)]).toEqual([1, expected]);
    expect(admin.getProperty(0x1c).status).toBe(AUTHENTICATION_REQUIRED);
    send(admin, packed(16, [0, 2, 0x0401], [4, 2, 7]));
    expect(admin.getProperty(0x1c).status).toBe(0);
  });

  it.each([
    ["a wrong secret", 1, (queue) => answer(queue, { key: keyOf(1) })],
    ["its own challenge sent back", 6, (queue) => answer(queue, { challenge: (own) => own })],
    ["another transaction's reply", 6, (queue) => answer(queue, { changes: [[4, 2, 8]] })],
    ["an empty response", 6, (queue) => answer(queue, { changes: [[6, 1, 0]] })],
    ["a DH value that is not there", 6, (queue) => answer(queue, { changes: [[10, 2, 256]] })],
    ["Success2 in place of a reply", 7, (queue) => answer(queue, { changes: [[1, 1, 4]] })],
    ["another protocol", 2, negotiate([8, 1, 9])],
    ["concatenation", 3, negotiate([6, 1, 1])],
    ["no known hash", 4, negotiate([12, 1, 9])],
    ["no acceptable group", 5, negotiate([42, 1, 1])],
    ["descriptors that are not there", 6, negotiate([7, 1, 2])],
  ])("fails %s with reason %i, gives no second try, and hangs up", (_, reason, offence) => {
    const admin = connected();
    if (offence instanceof Buffer) send(admin, offence);
    const verdict = offence instanceof Buffer ? receive(admin).data : offence(admin);
    expect(verdict.toString("hex", 0, 8)).toBe(`00f10000070001${"0" + reason}`);
    send(admin, negotiate());
    expect([receive(admin).status, admin.getProperty(0x1c).status]).toEqual([0xc, 0x191]);
    admin.lab.clock.advance(3 * SECOND);
    expect([admin.isClosed, admin.lab.subsystem.controllers.size]).toEqual([true, 0]);
  });

  it("lets no sequence of other messages open a queue", () => {
    const kinds = fc.constantFrom(0x0000, 0x0101, 0x0201, 0x0301, 0x0401, 0xf000, 0xf100);
    const message = fc
      .tuple(kinds, fc.uint8Array({ maxLength: 90 }))
      .map(([kind, rest]) => Buffer.concat([packed(7, [0, 2, kind], [4, 2, 7], [6, 1, 32]), rest]));
    const steps = fc.array(fc.oneof(message, fc.constant(negotiate()), fc.constant("receive")));
    const staysShut = fc.property(steps, (sequence) => {
      const admin = connected();
      for (const step of sequence) void (step === "receive" ? receive(admin) : send(admin, step));
      expect(admin.getProperty(0x1c).status).toBe(AUTHENTICATION_REQUIRED);
    });
    fc.assert(staysShut, { numRuns: 40 });
  });

  it("checks the commands that carry the messages", () => {
    const admin = connected();
    const otherProtocol = { ...fields, cdw10: 0xef010100, nsid: 5, cdw11: 72, data: negotiate() };
    expect([admin.command(otherProtocol).status, receive(admin).status]).toEqual([2, 0xc]);
    expect(send(admin, Buffer.alloc(4100)).status).toBe(2);
    send(admin, negotiate());
    expect([receive(admin, 44).status, receive(admin, 48).data.length]).toEqual([2, 48]);
  });

  it("drops a queue that never authenticates, or that owes it many messages", () => {
    const [idle, owing] = [connected(), connected()];
    idle.lab.clock.advance(31 * SECOND);
    owing.post(...Array(17).fill({ ...fields, nsid: 5, cdw11: 72, length: 72 }));
    expect([idle.isClosed, owing.isClosed]).toEqual([true, true]);
  });

  it("starts the keep-alive timer only once the host is able to keep it", () => {
    const admin = new RawQueue(guardedLab());
    admin.connect({ kato: 5000 });
    admin.lab.clock.advance(20 * SECOND);
    answer(admin);
    admin.lab.clock.advance(4 * SECOND);
    expect(admin.getProperty(0x1c).status).toBe(0);
    admin.lab.clock.advance(2 * SECOND);
    expect(admin.isClosed).toBe(true);
  });

  it("keeps a controller whose I/O queue someone else has failed to open", () => {
    const admin = connected();
    answer(admin);
    admin.setProperty(0x14, 0x460001);
    const stranger = new RawQueue(admin.lab);
    stranger.connect({ qid: 1, cntlid: admin.result & 0xffff });
    answer(stranger, { key: keyOf(1) });
    admin.lab.clock.advance(3 * SECOND);
    expect([stranger.isClosed, admin.identify(1).status]).toEqual([true, 0]);
  });

  it("asks nothing of other hosts, nor in discovery", () => {
    const lab = guardedLab();
    for (const who of [{ hostnqn: "nqn.other" }, { subnqn: DISCOVERY }]) {
      expect(adminQueue(lab, who).identify(1).status).toBe(0);
    }
  });
});

describe("our host", () => {
  it.each(GROUPS.map((group, i) => [group, HASHES[i % 3], i % 4]))(
    "authenticates both ways on each queue with %s, %s and transform %i",
    (group, hash, transform) => {
      const secrets = [0, 64].map((first) => secretOf("DHHC-1", transform, keyOf(first, 64)));
      const lab = guardedLab(dhchapOf(...secrets, { hashes: [hash], groups: [group] }));
      const { disk } = connect(lab, dhchapOf(...secrets));
      lab.wait((done) => disk.flush(done));
      const kinds = lab.network.connections.map(({ host }) => kindsSentBy(host));
      expect(kinds).toEqual(Array(2).fill(["0000", "0102", "0104"]));
    },
  );

  it.each([
    [undefined, /requires .* to authenticate; give its `dhchapSecret`/],
    [dhchapOf(WRONG_SECRET), /refused to authenticate this host: check `dhchapSecret`/],
    [dhchapOf(HOST_SECRET, WRONG_SECRET), /did not prove .* check `dhchapCtrlSecret`/],
  ])("says what is wrong with its secrets: %#", (dhchap, complaint) => {
    expect(() => connect(guardedLab(), dhchap)).toThrow(complaint);
  });

  it("that wants the controller's proof takes no controller that gives none", () => {
    const mutual = dhchapOf(HOST_SECRET, CONTROLLER_SECRET);
    expect(() => connect(new Lab(), mutual)).toThrow(/has not proved its own identity/);
    expect(() => connect(guardedLab(dhchapOf(HOST_SECRET)), mutual)).toThrow(/refused to auth/);
    expect(connect(new Lab(), dhchapOf(HOST_SECRET)).session.state).toBe("live");
  });

  it.each([0, 1])("takes no Diffie-Hellman value of %i", (value) => {
    const publicValue = Buffer.concat([Buffer.alloc(255), Buffer.of(value)]);
    const cryptography = { ...nodeCryptography, beginExchange: () => ({ publicValue }) };
    const lab = guardedLab(dhchapOf(HOST_SECRET, "", { cryptography, groups: ["ffdhe2048"] }));
    expect(() => connect(lab, dhchapOf(HOST_SECRET))).toThrow(/unusable Diffie-Hellman value/);
  });

  it("authenticates again with a new secret, while its I/O goes on", () => {
    const lab = guardedLab();
    const { session, disk } = connect(lab, dhchapOf(HOST_SECRET));
    const outcomes = [];
    const keepBusy = () => disk.flush((error) => outcomes.push(error) < 40 && keepBusy());
    keepBusy();
    lab.dhchap = dhchapOf(WRONG_SECRET);
    lab.run(session.authenticate(dhchapOf(WRONG_SECRET)));
    lab.clock.advance(60 * SECOND);
    expect([outcomes, lab.warnings]).toEqual([Array(40).fill(undefined), []]);
    expect(kindsSentBy(lab.network.connections[1].host)).toEqual(["0000", "0102", "0000", "0102"]);
    expect(() => lab.run(session.authenticate(dhchapOf(HOST_SECRET)))).toThrow(/refused/);
  });

  it("authenticates again when a command is turned back for want of it", () => {
    const lab = guardedLab();
    const { disk } = connect(lab, dhchapOf(HOST_SECRET));
    const { host, target } = lab.network.connections[1];
    target.tamper = (bytes) => {
      bytes.set(packed(2, [0, 2, AUTHENTICATION_REQUIRED << 1]), 22);
      target.tamper = () => {};
    };
    lab.wait((done) => disk.flush(done));
    expect(kindsSentBy(host)).toHaveLength(4);
  });

  it("authenticates after a reconnect, and gives up once its secret is no good", () => {
    const lab = guardedLab();
    const { session } = connect(lab, dhchapOf(HOST_SECRET));
    const stateAfterCut = () => {
      lab.network.cut();
      lab.clock.advance(11 * SECOND);
      return session.state;
    };
    expect(stateAfterCut()).toBe("live");
    lab.dhchap = dhchapOf(WRONG_SECRET);
    expect(stateAfterCut()).toBe("failed");
  });
});
