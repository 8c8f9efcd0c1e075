import { readFileSync } from "node:fs";
import { join } from "node:path";
import { discover } from "nvmeof";
import { expect, it } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { scratchFolder } from "../support/command-line.js";

const IWARP = "iwarp://127.0.0.1:0";

it.each([
  [{}, {}, 0x10],
  [{ hdrDigest: true }, {}, 0x50],
  [{}, { dataDigest: "required" }, 0x50],
])("with a host's %j and a target's %j, the MPA flags are %i", async (host, limits, flags) => {
  const pcap = join(scratchFolder(), "iwarp.pcap");
  const { url } = await startTarget({ listen: [IWARP], limits });
  await discover(url, { ...host, pcap });
  const bytes = readFileSync(pcap);
  expect(bytes[bytes.indexOf("MPA ID Rep Frame") + 16]).toBe(flags);
});

it("a host that discovers keeps to its own provider", async () => {
  const { urls } = await startTarget({ listen: ["roce://127.0.0.1:0", "ib://127.0.0.1:0", IWARP] });
  const { records } = await discover(urls[2]);
  expect(records.map(({ rdma_prtype }) => rdma_prtype)).toEqual([
    "roce-v2",
    "infiniband",
    "iwarp",
    "iwarp",
  ]);
  expect((await connect(urls[2])).paths[0].url).toContain(urls[2]);
});

it("a port of the other kind is told apart, on both sides", async () => {
  const warnings = [];
  const log = { debug() {}, info() {}, warn: (_, message) => warnings.push(message) };
  const { urls } = await startTarget({ listen: ["tcp://127.0.0.1:0", IWARP], log });
  await expect(discover(urls[0].replace("tcp", "iwarp"))).rejects.toMatchObject({
    code: "protocol",
    message: expect.stringMatching(/does not speak iWARP/),
  });
  await expect(discover(urls[1].replace("iwarp", "tcp"))).rejects.toThrow(/the peer closed it/);
  expect(warnings.at(-1)).toBe("ended a connection: it does not speak iWARP");
});
