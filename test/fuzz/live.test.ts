// What only the live world has: sockets, TLS, datagrams and the control socket. A throw in a
// socket's callback fails the run as an unhandled error.

import { once } from "node:events";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { connect as dialTls } from "node:tls";
import { parseTlsKey, preSharedKeysOf } from "@nvmeof/authentication";
import { callControl, nodeCryptography } from "@nvmeof/live";
import { envelopeFor, ICRC_BYTES } from "@nvmeof/rdma";
import { NvmeofError, Random, silentLog } from "@nvmeof/wire";
import { describe, expect, it, vi } from "vitest";
import * as library from "nvmeof";
import { TLS_KEY } from "../fixtures/secrets.js";
import { scratchFolder } from "../support/command-line.js";
import { sealed } from "../support/datagrams.js";
import { icReq } from "../support/pdus.js";
import { HOST_NQN, noise, NQN } from "../support/lab.js";
import { damagedRequest } from "./support/control-requests.js";
import { mutate, pick } from "./support/mutator.js";
import {
  listenOnLoopback,
  LOOPBACK,
  portOf,
  recordDatagrams,
  recordStream,
  udpSocket,
} from "./support/recordings.js";
import { expectOutcomes, outcomeOf, repeating, seeds } from "./support/seeds.js";
import { connect, startTarget } from "../support/closing.js";

const INTERNAL_ERROR = -32603;
const BYSTANDER_LBA = 2 ** 20;
const closing = (socket) =>
  new Promise((resolve) => socket.on("error", () => {}).on("close", resolve));

/** A target that captures, and a bystander on it. `check` fails if either has come to harm. */
async function serve(way, outcomes) {
  const tls = way === "TLS";
  const target = await startTarget({
    listen: [{ url: `${tls ? "tcp" : way}://${LOOPBACK}:0`, tls }],
    nqn: NQN,
    hosts: tls ? [{ nqn: HOST_NQN, tlsKey: TLS_KEY }] : [],
    pcap: join(scratchFolder(), "fuzz.pcap"),
    log: { ...silentLog, warn: (_, message) => outcomes.add(outcomeOf(message)) },
  });
  const host = { hostnqn: HOST_NQN, keepAliveTmo: 0, ...(tls && { tlsKey: TLS_KEY }) };
  const bystander = await connect(target.url, { ...host, nrIoQueues: 1, ctrlLossTmo: 0 });
  const [disk] = bystander.namespaces;
  const data = noise(512);
  await disk.write(BYSTANDER_LBA, data);
  const check = async () => expect(await disk.read(BYSTANDER_LBA, 1)).toEqual(data);
  return { target, host, check };
}

/** `prepare(outcomes)` resolves to what runs one case from its random source. */
function fuzz(name, fewestOutcomes, prepare) {
  describe(name, () => {
    it("survives damage on real sockets", { timeout: 0 }, async () => {
      const outcomes = new Set();
      const run = await prepare(outcomes);
      for (const seed of seeds()) {
        await run(new Random(seed)).catch((cause) => {
          throw new Error(`${cause.message}\nto repeat it: ${repeating(name, seed)}`, { cause });
        });
      }
      expectOutcomes(name, outcomes, fewestOutcomes);
    });
  });
}

/** The early messages are the likelier victims, as they are what the live world parses itself. */
function damaged(messages, random) {
  const victim = random.below(pick(random, [1, 2, messages.length]));
  return messages.flatMap((bytes, index) =>
    index === victim ? mutate(bytes, random, messages).messages : [bytes],
  );
}

async function play(socket, messages, random) {
  socket.setNoDelay(true).resume();
  for (const bytes of messages) {
    const cut = random.below(pick(random, [8, bytes.length + 1]));
    for (const part of [bytes.subarray(0, cut), bytes.subarray(cut)]) {
      socket.write(part);
      await setImmediate();
    }
  }
  socket.end();
}

for (const way of ["tcp", "TLS", "iwarp", "fc"]) {
  fuzz(`a live ${way} target`, 2, async (outcomes) => {
    const { target, host, check } = await serve(way, outcomes);
    const sent = await recordStream(target.url, host);
    const controllers = async () => (await target.status()).subsystems[0].controllers;
    return async (random) => {
      const socket = dial(portOf(target.url), LOOPBACK);
      await Promise.all([closing(socket), play(socket, damaged(sent.host, random), random)]);
      await check();
      const patience = { timeout: 50_000, interval: 1 };
      await vi.waitFor(async () => expect(await controllers()).toHaveLength(1), patience);
    };
  });

  fuzz(`a live ${way} host`, 2, async (outcomes) => {
    const { target, host } = await serve(way, new Set());
    const sent = await recordStream(target.url, host);
    let random;
    const port = await listenOnLoopback((socket) =>
      socket.once("data", () => play(socket, damaged(sent.target, random), random)),
    );
    const url = `${new URL(target.url).protocol}//${LOOPBACK}:${port}/${NQN}`;
    return async (source) => {
      random = source;
      const error = await library.connect(url, host).catch((error) => error);
      expect(error).toBeInstanceOf(NvmeofError);
      outcomes.add(outcomeOf(error.message));
    };
  });
}

fuzz("a TLS identity", 2, async (outcomes) => {
  const { target, check } = await serve("TLS", new Set());
  const parties = { hostnqn: HOST_NQN, subnqn: NQN };
  const forms = preSharedKeysOf(nodeCryptography, parseTlsKey("key", TLS_KEY), parties);
  const identities = forms.map(({ identity }) => Buffer.from(identity));
  return async (random) => {
    const { identity: sound, psk } = pick(random, forms);
    const [bytes = ""] = mutate(sound, random, identities).messages;
    // All that OpenSSL would send of it.
    const identity = bytes.toString("latin1").split("\0")[0].slice(0, 127) || "x";
    const options = { host: LOOPBACK, port: portOf(target.url), minVersion: "TLSv1.3", ca: [] };
    const socket = dialTls({
      ...options,
      ciphers: "TLS_AES_128_GCM_SHA256",
      pskCallback: () => ({ identity, psk }),
      checkServerIdentity: () => undefined,
    });
    socket.write(icReq());
    const isAnswered = await Promise.race([
      once(socket, "data").then(
        () => true,
        () => false,
      ),
      closing(socket).then(() => false),
    ]);
    socket.destroy();
    expect(isAnswered, identity).toBe(identity === sound);
    outcomes.add(isAnswered);
    await check();
  };
});

for (const [way, framing] of [
  ["roce", "roce-v2"],
  ["ib", "infiniband"],
]) {
  fuzz(`a live ${way} target`, 2, async (outcomes) => {
    const { target, host, check } = await serve(way, outcomes);
    const port = portOf(target.url);
    const recorded = await recordDatagrams((await serve("roce", new Set())).target.url, host);
    const packets = recorded.map((datagram) => datagram.subarray(0, -ICRC_BYTES));
    const socket = await udpSocket();
    const envelope = envelopeFor(
      framing,
      { host: LOOPBACK, port: socket.address().port },
      { host: LOOPBACK, port },
    );
    const seal = (bytes) => sealed(envelope, bytes);
    socket.on("message", () => outcomes.add("an answer"));
    return async (random) => {
      const datagrams = [
        ...damaged(packets, random).map(seal),
        ...packets.flatMap((packet) => mutate(seal(packet), random, recorded).messages.slice(0, 2)),
      ];
      for (const datagram of datagrams) socket.send(datagram, port, LOOPBACK);
      await check();
    };
  });
}

fuzz("the control socket", 8, async (outcomes) => {
  const control = join(scratchFolder(), "ctl.sock");
  return async (random) => {
    const listen = [{ url: `tcp://${LOOPBACK}:0`, name: "a" }];
    const target = await library.startTarget({ listen, nqn: NQN, control });
    try {
      const lines = Array.from({ length: 16 }, () => damagedRequest(random));
      const socket = dial(control).end(Buffer.concat(lines));
      for (const line of (await text(socket)).split("\n").filter(Boolean)) {
        for (const { error } of [JSON.parse(line)].flat()) {
          expect(error?.code, `${line} to one of\n${lines.join("")}`).not.toBe(INTERNAL_ERROR);
          if (error) outcomes.add(outcomeOf(error.message.replace(/".*"/, "")));
        }
      }
      await callControl({ path: control, method: "status", timeoutMs: 0 });
      await target.clearFaults();
      // No request has left what discovery cannot tell.
      if (target.url) await library.discover(target.url);
    } finally {
      await target.close();
    }
  };
});
