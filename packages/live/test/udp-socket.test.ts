import { createSocket } from "node:dgram";
import { once } from "node:events";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { UdpSocket } from "../src/datagram/udp-socket.js";
import { bindUdp } from "../src/datagram/udp.js";

const LENGTHS = [100, 100, 60, 60, 200, ...Array(16).fill(4128), ...Array(65).fill(20)];
const TRAINS = [260, 60, 200, 15 * 4128, 4128 + 20, 64 * 20];
const DATAGRAMS = LENGTHS.map((length, index) => Buffer.alloc(length, index));

async function open({ host = "127.0.0.1", isStandard = false, change = (bound) => bound } = {}) {
  const bound = change(await bindUdp({ host, port: 0 }, isStandard));
  const socket = new UdpSocket(bound, false);
  const [reads, failures] = [[], []];
  const keep = (bytes) => reads.push(Buffer.from(bytes));
  socket.start({ onDatagram: keep, onTrain: keep, onSendFailure: (cause) => failures.push(cause) });
  onTestFinished(() => new Promise((closed) => socket.close(closed)));
  return { socket, bound, reads, failures };
}

function send({ socket }, to) {
  for (const datagram of DATAGRAMS) socket.reserve(datagram.length, to).set(datagram);
  socket.flush();
}

/** The length of each read in which the datagrams arrive. */
async function carry(sender, receiver) {
  send(sender, { host: "127.0.0.1", port: receiver.socket.address.port });
  const all = Buffer.concat(DATAGRAMS);
  await vi.waitUntil(() => Buffer.concat(receiver.reads).equals(all), {
    timeout: 20_000,
    interval: 5,
  });
  return receiver.reads.map(({ length }) => length);
}

const withoutDescriptor = { change: (bound) => ({ ...bound, descriptor: undefined }) };

it("sends each datagram by itself without the C library", async () => {
  expect(await carry(await open(withoutDescriptor), await open())).toEqual(LENGTHS);
});

it("drops what comes while too much waits for room in the kernel", async () => {
  const [sender, receiver] = [await open(), await open()];
  const queued = vi.spyOn(sender.bound.socket, "getSendQueueCount").mockReturnValue(4096);
  send(sender, receiver.socket.address);
  queued.mockReturnValue(1);
  expect(await carry(sender, receiver)).toEqual(LENGTHS);
});

describe.runIf(process.platform === "linux")("with the C library", () => {
  it("sends and reads a run of one size as a train", async () => {
    expect(await carry(await open(), await open())).toEqual(TRAINS);
  });

  it("reaches a socket that reads no trains with the datagrams as they were", async () => {
    expect(await carry(await open(), await open(withoutDescriptor))).toEqual(LENGTHS);
  });

  it("sends the datagrams of a train that the kernel refuses one by one", async () => {
    const sender = await open();
    vi.spyOn(sender.bound.descriptor, "send").mockReturnValue(false);
    expect(await carry(sender, await open())).toEqual(LENGTHS);
    expect(sender.failures).toEqual([]);
  });

  it("has no trains where another stack may be", async () => {
    const sender = await open({ host: "0.0.0.0", isStandard: true });
    // Both ways out are stopped, so that nothing leaves for this address.
    vi.spyOn(sender.bound.socket, "send").mockReturnValue();
    const sendto = vi.spyOn(sender.bound.descriptor, "send").mockReturnValue(true);
    send(sender, { host: "192.0.2.1", port: 4791 });
    expect(sendto.mock.calls.map(([bytes]) => bytes.length)).toEqual(LENGTHS);
    expect(sender.socket.readsTrains).toBe(false);
  });

  it("lets no other socket share its port", async () => {
    const { socket } = await open();
    const other = createSocket({ type: "udp4", reuseAddr: true });
    onTestFinished(() => void other.close());
    const bound = once(other.bind(socket.address.port, "127.0.0.1"), "listening");
    await expect(bound).rejects.toMatchObject({ code: "EADDRINUSE" });
  });
});
