import { discover } from "@nvmeof/initiator";
import { blockCommand } from "@nvmeof/nvme";
import { Random } from "@nvmeof/wire";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  icResp,
  packed,
  pdu,
  response,
  splitPdus,
  terminationOf,
  transfer,
} from "../../../test/support/pdus.js";
import { RawPeer } from "../../../test/support/raw-host.js";
import { noise, Lab } from "../../../test/support/lab.js";

const LAST = 4;
const SUCCESS = 8;

/** Our host's I/O queue, facing a target that is driven by hand. */
function facingScript(greeting = icResp(), tcp = {}) {
  const lab = new Lab();
  let target;
  lab.network.accept = (stream) => (target = new RawPeer(lab, stream));
  const seen = { completions: [], failure: undefined };
  const queue = lab.tcpTransport(tcp).openQueue(
    { qid: 1, entries: 8, inCapsuleBytes: 0 },
    {
      onOpen() {},
      onCompletion: (completion) => seen.completions.push(completion),
      onFailure: (error) => (seen.failure = error),
    },
  );
  lab.settle();
  target.exchange();
  const answer = target.exchange(greeting);
  const submit = (opcode, cid, data, slba = 0) => {
    queue.submit(Object.assign(blockCommand(opcode, 1, slba, data.length / 512), { cid }), data);
    return target.exchange();
  };
  return { target, seen, submit, answer };
}

const c2h = (cid, offset, data, flags = 0) =>
  pdu(7, transfer(cid, 0, offset, data.length), { data, flags });
const r2t = (cid, offset, length) => pdu(9, transfer(cid, 0x42, offset, length));

describe("our host", () => {
  it.each([
    ["a response", (data) => [c2h(1, 0, data, LAST), response(1)]],
    ["SUCCESS", (data) => [c2h(1, 0, data, LAST | SUCCESS)]],
    [
      "pieces",
      (data) => [c2h(1, 0, data.subarray(0, 512)), c2h(1, 512, data.subarray(512), LAST | SUCCESS)],
    ],
  ])("takes a read that ends with %s", (_, answer) => {
    const { target, seen, submit } = facingScript();
    const into = Buffer.alloc(2048);
    submit(0x02, 1, into);
    target.exchange(...answer(noise(2048)));
    expect(seen.completions).toMatchObject([{ cid: 1, status: 0 }]);
    expect(into).toEqual(noise(2048));
  });

  it("keeps to MAXH2CDATA: 128 KiB in 32 PDUs, the last one flagged", () => {
    const { target, submit } = facingScript(icResp({ maxh2cdata: 4096, cpda: 7 }));
    const data = noise(131_072);
    submit(0x01, 2, data);
    const pdus = target.exchange(r2t(2, 0, data.length));
    expect(pdus.map(({ flags }) => flags)).toEqual([...Array(31).fill(0), LAST]);
    expect(pdus.every(({ pdo, bytes }) => pdo === 32 && bytes.readUInt16LE(10) === 0x42)).toBe(
      true,
    );
    expect(Buffer.concat(pdus.map((each) => each.data)).equals(data)).toBe(true);
  });

  it("answers each of several R2Ts for one write", () => {
    const { target, submit } = facingScript();
    const data = noise(8192);
    submit(0x01, 2, data);
    const pdus = [...target.exchange(r2t(2, 0, 1024)), ...target.exchange(r2t(2, 1024, 7168))];
    expect(pdus.map(({ flags, data }) => [flags, data.length])).toEqual([
      [LAST, 1024],
      [LAST, 7168],
    ]);
  });

  it.each([
    ["data beyond the buffer", c2h(1, 0, noise(2048)), 4, 0],
    ["data with a gap before it", c2h(1, 512, noise(512)), 4, 0],
    ["data for no command", c2h(3, 0, noise(512)), 1, 8],
    ["data for a write", c2h(2, 0, noise(512)), 1, 8],
    ["SUCCESS on a short read", c2h(1, 0, noise(512), LAST | SUCCESS), 1, 1],
    ["success with no data", response(1), 2, 0],
    ["a response to no command", response(6), 1, 20],
    ["an R2T beyond the buffer", r2t(2, 0, 4096), 4, 0],
    ["an R2T for a read", r2t(1, 0, 512), 1, 8],
    ["a second ICResp", icResp(), 2, 0],
  ])("ends the connection on %s", (_, bytes, fes, fei) => {
    const { target, seen, submit } = facingScript();
    submit(0x02, 1, Buffer.alloc(1024));
    submit(0x01, 2, Buffer.alloc(1024));
    expect(target.exchange(bytes).map(terminationOf)).toEqual([{ type: 2, fes, fei }]);
    expect(seen).toMatchObject({ completions: [], failure: { code: "protocol" } });
  });

  it.each([
    [icResp({ maxh2cdata: 512 }), 12],
    [icResp({ digests: 1 }), 11],
    [icResp({ cpda: 32 }), 10],
  ])("refuses an unsound ICResp (%#)", (greeting, fei) => {
    expect(facingScript(greeting).answer.map(terminationOf)).toEqual([{ type: 2, fes: 1, fei }]);
  });

  it("does not go on without a digest that it was told to use", () => {
    expect(facingScript(icResp(), { dataDigest: true }).seen.failure.message).toMatch(
      /declines digests/,
    );
  });

  it("says why a target ended the connection", () => {
    const { target, seen } = facingScript();
    target.exchange(pdu(3, packed(16, [0, 2, 3], [2, 4, 9])));
    expect(seen.failure.message).toMatch(/header digest error \(FES 3, FEI 9\)/);
  });
});

describe("our host and our target", () => {
  it("move data intact, whatever the digests, alignments, limits and cuts of the stream", () => {
    const settings = fc.record({
      host: fc.record({ headerDigest: fc.boolean(), dataDigest: fc.boolean(), hpda: fc.nat(31) }),
      tcp: fc.record({
        cpda: fc.nat(31),
        inCapsuleBytes: fc.constantFrom(0, 4096, 16_384),
        maxH2cDataBytes: fc.constantFrom(4096, 5000, 131_072),
      }),
      longestCut: fc.constantFrom(9, 100, 5000, 100_000),
      lengths: fc.array(fc.integer({ min: 1, max: 48 }), { minLength: 1, maxLength: 4 }),
    });
    fc.assert(
      fc.property(settings, ({ host, tcp, longestCut, lengths }) => {
        const lab = new Lab({ tcp, limits: { maxTransferBytes: 16_384 } });
        const random = new Random(longestCut);
        lab.network.onConnection = (ends) => {
          ends.host.nextCut = ends.target.nextCut = () => 1 + random.below(longestCut);
        };
        expect(lab.run(discover(lab.tcpTransport(host), lab.hostSettings())).entries).toHaveLength(
          2,
        );
        const { disk } = lab.connect({ tcp: host });
        const written = lengths.map((blocks, i) => noise(blocks * 512, i));
        const errors = [];
        written.forEach((data, i) => disk.write(i * 32_768, data, (error) => errors.push(error)));
        lab.settle();
        expect(errors).toEqual(lengths.map(() => undefined));
        written.forEach((data, i) => {
          const back = Buffer.alloc(data.length);
          lab.wait((done) => disk.read(i * 32_768, back, done));
          expect(back.equals(data)).toBe(true);
        });
        expect(lab.warnings).toEqual([]);
      }),
      { numRuns: 50 },
    );
  });

  it.each(["host", "target"])(
    "retry a command whose data was damaged as the %s sent it",
    (side) => {
      const lab = new Lab();
      const { disk } = lab.connect({ tcp: { dataDigest: true } });
      const ends = lab.network.connections.at(-1);
      let damaged = 0;
      ends[side].tamper = (bytes) => bytes.length === 4096 && damaged++ === 0 && (bytes[9] ^= 1);
      const back = Buffer.alloc(4096);
      lab.wait((done) => disk.write(0, noise(4096), done));
      lab.wait((done) => disk.read(0, back, done));
      expect(back).toEqual(noise(4096));
      // Connect, the write, the read, and one of them again.
      expect(
        splitPdus(Buffer.concat(ends.host.written)).pdus.filter(({ type }) => type === 4),
      ).toHaveLength(4);
    },
  );
});
