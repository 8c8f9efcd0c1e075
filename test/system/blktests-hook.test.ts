import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect as connectSocket, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { connect, startTarget } from "nvmeof";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../support/command-line.js";
import { CONTROLLER_SECRET, HOST_SECRET } from "../fixtures/secrets.js";

const HOOK = fileURLToPath(new URL("../../examples/blktests/hook", import.meta.url));

const hookWith =
  (env) =>
  async (...args) => {
    const options = { env: { PATH: process.env.PATH, ...env } };
    return (await promisify(execFile)(HOOK, args, options)).stdout.trim();
  };

async function relayedTarget() {
  const control = join(scratchFolder(), "control");
  const target = await startTarget({ listen: ["tcp://127.0.0.1:0"], control });
  const relay = createServer((client) =>
    pipeline(client, connectSocket(control), client, () => {}),
  );
  await once(relay.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    relay.close();
    await target.close();
  });
  // The hook listens on the port after the one in the URL, so that port must be free.
  const { url } = await target.addListener("tcp://127.0.0.1:0");
  await target.removeListener(url);
  const NVMEOF_URL = url.replace(/\d+$/, (port) => String(Number(port) - 1));
  const NVMEOF_CONTROL = `127.0.0.1:${relay.address().port}`;
  return {
    target,
    url,
    hook: hookWith({ NVMEOF_URL, NVMEOF_CONTROL, NVME_IMG_SIZE: "8m" }),
  };
}

test("the hook makes a subsystem for one host, and leaves nothing behind", async () => {
  const { target, url, hook } = await relayedTarget();
  const before = target.subsystems;
  const [nqn, hostnqn, uuid] = await Promise.all(
    ["subsysnqn", "hostnqn", "subsys-uuid"].map((key) => hook("config", `--show-${key}`)),
  );
  const [dhchapSecret, dhchapCtrlSecret] = [HOST_SECRET, CONTROLLER_SECRET];
  const setup = ["setup", "--subsysnqn", nqn, "--subsys-uuid", uuid, "--hostnqn", hostnqn];
  // The second follows a test that was interrupted.
  await hook(...setup);
  await hook(...setup, "--hostkey", dhchapSecret, "--ctrkey", dhchapCtrlSecret);

  expect((await target.status()).subsystems.at(-1)).toMatchObject({
    nqn,
    allowedHosts: [hostnqn],
    namespaces: [{ uuid, sizeBytes: 8 * 2 ** 20 }],
  });
  const endpoint = `${url}/${nqn}`;
  await expect(connect(endpoint, { hostnqn })).rejects.toThrow(/authenticat/i);
  await (await connect(endpoint, { hostnqn, dhchapSecret, dhchapCtrlSecret })).close();

  await hook("cleanup", "--subsysnqn", nqn);
  expect(target.subsystems).toEqual(before);
  expect(target.urls).not.toContain(url);
  expect((await target.status()).hosts).toEqual([]);
  await expect(hook("cleanup", "--subsysnqn", nqn)).rejects.toThrow("not-found");
});

test("the hook reads its address from the URL, and refuses what it does not know", async () => {
  const hook = hookWith({ NVMEOF_URL: "iwarp://[::1]:4421", NVMEOF_CONTROL: "unused" });
  const shown = ["trtype", "traddr", "trsvid"].map((key) => hook("config", `--show-${key}`));
  expect(await Promise.all(shown)).toEqual(["rdma", "::1", "4422"]);
  await expect(hook("setup", "--colour", "red")).rejects.toThrow("unknown argument: --colour");
  await expect(hookWith({ NVMEOF_URL: "fc://x", NVMEOF_CONTROL: "unused" })()).rejects.toThrow(
    "NVMEOF_URL must be",
  );
});
