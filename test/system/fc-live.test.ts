import { once } from "node:events";
import { connect as dial, createServer } from "node:net";
import { discover } from "nvmeof";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { noise } from "../support/lab.js";

const start = (...schemes) =>
  startTarget({ listen: schemes.map((each) => `${each}://127.0.0.1:0`) });

describe("fc://", () => {
  it("is discovered by World Wide Names, which differ for each listener", async () => {
    const { records } = await discover((await start("fc", "fc")).url);
    const traddr = expect.stringMatching(/^nn-0x3[0-9a-f]{15}:pn-0x3[0-9a-f]{15}$/);
    const record = { trtype: "fc", adrfam: "fibre-channel", trsvcid: "none", traddr };
    expect(records).toMatchObject([record, record, record]);
    expect(records[0].traddr).not.toBe(records[1].traddr);
  });

  it("recovers from a frame with a bad CRC, without waiting to reconnect", async () => {
    const target = await start("fc");
    const warnings = [];
    const log = { debug() {}, info() {}, warn: (_, message) => warnings.push(message) };
    const [namespace] = (await connect(target.url, { log, reconnectDelay: 500 })).namespaces;
    await namespace.write(0, noise(8192));
    await target.addFault("kind=bad-digest,opcode=read,count=1");
    expect(await namespace.read(0, 16)).toEqual(noise(8192));
    expect(warnings).toEqual([
      expect.stringMatching(/a frame was lost/),
      expect.stringMatching(/^reconnected/),
    ]);
  });

  it("tells a host that a fault refuses", async () => {
    const target = await start("fc");
    await target.addFault("kind=refusal");
    await expect(connect(target.url)).rejects.toThrow(/it ended the association/);
  });

  it("rejects a Create Association that is refused while the target is silent", async () => {
    const target = await start("fc");
    for (const kind of ["silence", "refusal"]) await target.addFault({ kind });
    await expect(connect(target.url)).rejects.toMatchObject({ code: "rejected" });
  });

  it("says so if the peer speaks something else", async () => {
    const { url } = await start("tcp");
    await expect(discover(url.replace("tcp", "fc"))).rejects.toMatchObject({
      code: "protocol",
      message: expect.stringMatching(/does not speak FCIP/),
    });
  });

  // A host that took it for one would retry its writes while the target might still have them.
  it("does not take broken framing for the target's end of the association", async () => {
    const target = await start("fc");
    let breakFraming;
    const relay = createServer((host) => {
      const far = dial(Number(new URL(target.url).port), "127.0.0.1");
      host.on("error", () => {}).on("close", () => far.destroy());
      host.pipe(far.on("error", () => {})).pipe(host);
      breakFraming = () => host.write(Buffer.alloc(64, 7));
    });
    await once(relay.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void relay.close());
    const url = `fc://127.0.0.1:${relay.address().port}/${target.subsystems[0]}`;
    const { namespaces } = await connect(url, { ctrlLossTmo: 0 });
    breakFraming();
    await expect(namespaces[0].read(0, 1)).rejects.toMatchObject({ code: "protocol" });
  });
});
