import { VirtualClock } from "@nvmeof/wire";
import { expect, it } from "vitest";
import { Senders } from "../src/datagram/senders.js";

it("forgets a sender that has gone quiet, unless its route is rewritten", () => {
  const clock = new VirtualClock();
  const senders = new Senders(clock);
  const names = ["quiet", "busy", "rewritten"];
  for (const name of names) senders.add(name, { inbound: { isRewritten: name === "rewritten" } });
  for (let newcomer = 0; newcomer < 3; newcomer++) {
    senders.get("busy");
    clock.advance(20e9);
    senders.add(String(newcomer), { inbound: {} });
  }
  expect(names.filter((name) => senders.get(name))).toEqual(["busy", "rewritten"]);
});
