import { check } from "nvmeof";
import { expect, it } from "vitest";
import { HOST_SECRET, TLS_KEY } from "../fixtures/secrets.js";
import { startTarget } from "../support/closing.js";

/** The checks that did not pass, each with its result. */
async function exceptions(url, only, options = {}) {
  const { checks } = await check(url, { only, allowWrites: true, ...options });
  const others = checks.filter(({ result }) => result !== "pass");
  return others.map(({ id, result, detail }) => `${id}: ${result === "skip" ? result : detail}`);
}

it.each([
  ["iwarp://127.0.0.1:0", "rdma", []],
  ["roce://127.0.0.1:0?udp=0", "rdma", ["rdma.no-private-data: skip"]],
  ["ib://127.0.0.1:0", "rdma", ["rdma.no-private-data: skip"]],
  ["fc://127.0.0.1:0", "fc", []],
])("our target at %s keeps its transport's rules", async (listen, family, skipped) => {
  const { url } = await startTarget({ listen: [listen] });
  expect(await exceptions(url, [family])).toEqual(skipped);
});

it("our target keeps TCP's rules inside TLS, for a host that authenticates", async () => {
  const hostnqn = "nqn.2026-12.com.example:alice";
  const secrets = { dhchapSecret: HOST_SECRET, tlsKey: TLS_KEY };
  const listen = [{ url: "tcp://127.0.0.1:0", tls: true }];
  const { url } = await startTarget({ listen, hosts: [{ nqn: hostnqn, ...secrets }] });
  const only = ["tls", "tcp.digests", "tcp.r2t", "tcp-errors.termination-request"];
  expect(await exceptions(url, only, { hostnqn, ...secrets })).toEqual([]);
});
