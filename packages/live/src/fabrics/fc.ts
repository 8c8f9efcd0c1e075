import { randomInt } from "node:crypto";
import { FcipLink, type LinkDial } from "@nvmeof/fibre-channel";
import { fcHostTransport, fcipTerms, serveFcip } from "@nvmeof/transport-fc";
import { type Task, untilCalled } from "@nvmeof/wire";
import { wallClock } from "../wall-clock.js";
import type { SocketTransport } from "./fabric.js";
import { dialStreams, listenForStreams } from "./ip.js";

/** Fibre Channel frames over TCP. The links capture for themselves, a frame to a segment. */
export const fc: SocketTransport = {
  dial(request) {
    const { name, capture } = request;
    const dialStream = dialStreams({ ...request, capture: undefined });
    const dial: LinkDial = (settle) =>
      dialStream((outcome) =>
        settle(
          "error" in outcome ? outcome : { value: new FcipLink(outcome.value, "client", capture) },
        ),
      );
    const terms = fcipTerms(randomInt(1, 2 ** 48));
    const transport = fcHostTransport({ name, clock: wallClock, dial, terms });
    request.cleanUp.add((): Task<void> => untilCalled((done) => transport.whenIdle(done)));
    return transport;
  },

  listen(request) {
    const { log, capture, addPort } = request;
    return listenForStreams({ ...request, capture: undefined }, (bound) => {
      const serve = serveFcip(bound, { clock: wallClock, log, capture }, addPort);
      return (stream, { endHandshake }) => serve(stream, endHandshake);
    });
  },
};
