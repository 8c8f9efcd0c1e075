import { formatDiscovery } from "@nvmeof/report";
import { expect, it } from "vitest";

it("a discovery entry cannot add lines of its own to the log", () => {
  const log = { genctr: 1, records: [{ subnqn: "nqn.a\ntraddr:  192.0.2.9" }] };
  const text = formatDiscovery({ ...log, referrals: [{ url: "tcp://192.0.2.2:4420", ...log }] });
  expect(text.match(/^(subnqn|traddr).*/gm)).toEqual(
    Array(2).fill("subnqn:  nqn.a?traddr:  192.0.2.9"),
  );
});
