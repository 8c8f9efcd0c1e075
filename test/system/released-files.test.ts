// Each folder of fixtures/released was written by the release at that commit, and is never changed.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { compare, runJobs } from "nvmeof";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, startTarget } from "../support/closing.js";
import { HOST_SECRET, TLS_KEY } from "../fixtures/secrets.js";
import { nvmeof, scratchFolder } from "../support/command-line.js";

const nqnOf = (name) => `nqn.2026-12.com.example:${name}`;

describe("of what 8edf394 wrote", () => {
  function copied() {
    const folder = scratchFolder();
    cpSync(new URL("../fixtures/released/8edf394", import.meta.url), folder, { recursive: true });
    const pathOf = (name) => join(folder, name);
    return { pathOf, jsonOf: (name) => JSON.parse(readFileSync(pathOf(name))) };
  }

  it("an image keeps its identity and its data", async () => {
    const { pathOf, jsonOf } = copied();
    const identity = jsonOf("stored.img.nvmeof.json");
    const target = await startTarget({ namespaces: [{ file: pathOf("stored.img") }] });
    expect((await target.status()).subsystems[0].namespaces).toMatchObject([
      { uuid: identity.uuid, blockSize: 4096, sizeBytes: 16_384 },
    ]);
    const { jobs } = await runJobs({ target: target.url, jobs: [{ verify: "crc32c" }] });
    expect(jobs).toMatchObject([{ error: 0, read: { io_bytes: 16_384 } }]);
    await target.close();
    expect(jsonOf("stored.img.nvmeof.json")).toEqual(identity);
  });

  it("a configuration serves all that it names", async () => {
    vi.stubEnv("HOST_SECRET", HOST_SECRET).stubEnv("TLS_KEY", TLS_KEY);
    onTestFinished(() => void vi.unstubAllEnvs());
    const config = copied().pathOf("target.yaml");
    const target = await startTarget({ config, listen: undefined });
    const [plain, secure] = target.urls;
    expect(await target.status()).toMatchObject({
      listeners: [{ name: "plain" }, { name: "secure", tls: true, ana: { 2: "non-optimized" } }],
      subsystems: [
        {
          serial: "RELEASED1",
          listeners: [plain],
          allowedHosts: [nqnOf("alice")],
          namespaces: [{ store: "file" }, { nsid: 7, blockSize: 4096, readOnly: true }],
        },
        {
          model: "Vault",
          listeners: [secure],
          namespaces: [{ store: "null", anaGroup: 2, sizeBytes: 2 ** 40 }],
        },
      ],
    });
    const alice = await connect(plain, { hostnqn: nqnOf("alice"), dhchapSecret: HOST_SECRET });
    expect(alice.controller.mdts).toBe(5);
    await expect(alice.namespaces[1].read(8, 1)).rejects.toMatchObject({ status: 0x281 });
    const bob = await connect(secure, { hostnqn: nqnOf("bob"), tlsKey: TLS_KEY });
    expect(bob.namespaces[0].paths[0].anaState).toBe("non-optimized");
  });

  it("a scenario sets what it did", async () => {
    const { pathOf, jsonOf } = copied();
    const options = { transports: ["pcie"], defaults: { rw: "randread" }, ios: 100 };
    const { scenario } = await compare({ scenario: pathOf("scenario.yaml"), ...options });
    expect(scenario).toMatchObject(jsonOf("comparison.json").scenario);
  });

  it.each([[["comparison.json"]], [["shard-2.json", "shard-1.json"]]])(
    "%j gives the whole comparison",
    async (names) => {
      const { pathOf, jsonOf } = copied();
      const merge = (...flags) => nvmeof("merge", ...names.map(pathOf), ...flags);
      expect(JSON.parse((await merge("--json")).stdout)).toEqual(jsonOf("comparison.json"));
      expect(await merge("--html", pathOf("page.html"))).toMatchObject({
        status: 0,
        stdout: expect.stringMatching(/pcie[^]*tcp/),
      });
    },
  );
});
