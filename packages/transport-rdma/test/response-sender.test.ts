import { payloadOf, VirtualClock } from "@nvmeof/wire";
import { expect, it } from "vitest";
import { ResponseSender } from "../src/response-sender.js";

/** What is posted for reads of these sizes in KiB, which end in one turn: "w0" is the first's Write. */
function postedFor(sizes, groupsResponses) {
  const clock = new VirtualClock();
  const posted = [];
  const postSend = ({ opcode, key, payload }) =>
    posted.push(opcode === "write" ? `w${key}` : `s${payload.chunks[0][12]}`);
  const sender = new ResponseSender({ postSend }, { clock, budgetBytes: 2 ** 24, groupsResponses });
  sizes.forEach((kib, cid) => {
    const data = new Uint8Array(kib * 1024);
    const command = { sglKey: cid, sglLength: data.length };
    sender.respond({ command, remoteAddress: 0n }, { cid }, kib ? payloadOf(data) : undefined);
  });
  clock.runUntil(() => false);
  return posted.join(" ");
}

it.each([
  [[4, 0, 4], false, "w0 s0 s1 w2 s2"],
  [[4, 0, 4], true, "w0 w2 s0 s1 s2"],
  [[64, 64, 128, 4], true, "w0 w1 s0 s1 w2 s2 w3 s3"],
])("answers reads of %j KiB, in groups or not (%s), as %s", (sizes, groupsResponses, expected) => {
  expect(postedFor(sizes, groupsResponses)).toBe(expected);
});
