/**
 * Each file in `test/fixtures/transports` exports, by name, `transports`, `providers` of verbs, or both:
 *
 *     transports: { suffers, join(world) }                      returns a host's transport
 *     providers:  { suffers, provider, join(world, acceptor) }  returns a connector
 *
 * `suffers` lists the faults of `World.carry` that its link can have. Each `join` adds a host to
 * the same listener. What goes by other than `World.streamsTo`, or lies beneath a checksum, it
 * passes through `World.damage`, for the fuzzer.
 */

import { DEFAULT_RDMA_TARGET, rdmaHostTransport, serveRdma } from "@nvmeof/transport-rdma";

const files = Object.values(import.meta.glob("../fixtures/transports/*.ts", { eager: true }));
const exported = (kind) => files.flatMap((file) => Object.entries(file[kind] ?? {}));

export const PROVIDERS = exported("providers");

/** Puts the NVMe/RDMA target on a provider, and returns the connector that reaches it. */
export function serveOn({ provider, join }, world, settings = {}) {
  const { clock, log, address: bound } = world;
  const all = { ...DEFAULT_RDMA_TARGET, clock, log, ...settings };
  const listen = () => serveRdma({ provider, bound, settings: all }, world.addPort);
  return join(world, world.shared("listener", listen));
}

export const TRANSPORTS = [
  ...exported("transports"),
  ...PROVIDERS.map(([name, fixture]) => [
    name,
    {
      suffers: fixture.suffers,
      join: (world) => rdmaHostTransport({ name, connect: serveOn(fixture, world) }),
    },
  ]),
];

/** Each fault alone, and then all of them together. */
export function mixesOf(suffers = []) {
  return [...suffers.map((fault) => [fault]), ...(suffers.length > 1 ? [suffers] : [])].map(
    (faults) => [faults.join(" and "), faults],
  );
}
