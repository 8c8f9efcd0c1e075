import { VirtualClock } from "@nvmeof/wire";
import { expect, it } from "vitest";
import { Senders } from "../src/datagram/senders.js";

it("forgets a sender that has gone quiet, unless its route is rewritten", () => {
  const clock = new VirtualClock();
  const senders = new Senders(clock);
  const names = ["quiet", "busy", "rewritten"];
  for (const name of names)
    senders.add({ host: name, port: 1 }, 2, { inbound: { isRewritten: name === "rewritten" } });
  for (let newcomer = 0; newcomer < 3; newcomer++) {
    senders.get({ host: "busy", port: 1 }, 2);
    clock.advance(20e9);
    senders.add({ host: "newcomer", port: newcomer }, 2, { inbound: {} });
  }
  expect(names.filter((name) => senders.get({ host: name, port: 1 }, 2))).toEqual([
    "busy",
    "rewritten",
  ]);
});
