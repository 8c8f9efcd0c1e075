import { expect, it } from "vitest";
import { checkArgument, checkTarget, hostProfileOf } from "../src/index.js";

const SECRET = "DHHC-1:00:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAACtVQoZ:";
const UUID = "11111111-2222-4333-8444-555555555555";
const readSecret = (_, given) => given;
const target = (options) => checkTarget(options, readSecret);
const host = (options) => hostProfileOf(options, { readSecret, newUuid: () => UUID });

it("gives the same target for options and for their text, as plain data", () => {
  const spec = target({
    listen: [{ url: "tcp://127.0.0.1:0", name: "a", tls: true }],
    namespaces: [{ size: 8192, blockSize: "4k", nsid: 2, readOnly: true }, { null: true }],
    faults: [{ kind: "delay", duration: "5ms", listener: "a", count: 2 }],
  });
  expect(structuredClone(spec)).toEqual(
    target({
      listen: "tcp://127.0.0.1:0,name=a,tls",
      namespaces: ["size=8k,block-size=4096,nsid=2,read-only", "null"],
      faults: "kind=delay,duration=5ms,listener=a,count=2",
    }),
  );
});

it("takes what a script leaves undefined or null as not given", () => {
  const blank = { nqn: undefined, allowedHosts: null, faults: null, limits: null };
  expect(target({ ...blank, namespaces: { nsid: null, readOnly: null } })).toEqual(target({}));
  expect(host({ hostnqn: null, queueSize: undefined, poll: null })).toEqual(host({}));
});

it("reads a host's times and flags from the text of environment variables", () => {
  expect(host({ ctrlLossTmo: "-1", ioTimeout: "0.5", hdrDigest: "1" })).toMatchObject({
    timers: { controllerLossNs: Infinity, ioTimeoutNs: 5e8 },
    hdrDigest: true,
  });
});

it("gives a host the I/O policy that it names, or else round-robin", () => {
  expect([host({ iopolicy: "numa" }).iopolicy, host({}).iopolicy]).toEqual(["numa", "round-robin"]);
});

it.each([
  [target, { seed: "1" }, '`seed` must be a whole number, not "1"'],
  [target, { namespaces: [{ blockSize: 1024 }] }, "blockSize must be 512 or 4096, not 1024"],
  [target, { namespaces: ["block-size=1k"] }, "block-size must be 512 or 4096, not 1024"],
  [target, { namespaces: [{ readOnly: "no" }] }, 'readOnly must be true or false, not "no"'],
  [target, { hosts: [{ nqn: "a", tlsKey: 1234 }] }, "tlsKey must be text"],
  [target, { limits: { maxIoQueue: 1 } }, 'unknown limit "maxIoQueue"; did you mean maxIoQueues?'],
  [host, { nrIoQueues: 0 }, "`nrIoQueues` must be a whole number from 1 to 65535, not 0"],
  [host, { iopolicy: "queue-dept" }, 'unknown I/O policy "queue-dept"; did you mean queue-depth?'],
  [host, { ioTimeout: 0 }, "`ioTimeout` must be from 0.01 to 4000000 seconds, not 0"],
])("refuses a wrong value, and names it as it was written: %#", (check, options, message) => {
  expect(() => check(options)).toThrow(expect.objectContaining({ code: "usage", message }));
});

it.each([
  () => target({ memoryCap: SECRET }),
  () => target({ listen: SECRET }),
  () => target({ hosts: [{ nqn: "a", dhchapHash: SECRET }] }),
  () => host({ hostid: SECRET }),
  () => checkArgument("allowHost", `a,dhchap-group=${SECRET}`),
  () => checkArgument("addFault", SECRET),
])("quotes no secret that is in the wrong place: %#", (check) => {
  expect(check).toThrow(/^(?!.*AAAA).*DHHC-1:\.\.\./);
});
