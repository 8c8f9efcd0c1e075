import { iwarpConnector, serveIwarp } from "@nvmeof/rdma";
import { rdmaHostTransport } from "@nvmeof/transport-rdma";
import { NS_PER_MS } from "@nvmeof/wire";
import { wallClock } from "../wall-clock.js";
import type { SocketTransport } from "./fabric.js";
import { dialStreams, listenForStreams } from "./ip.js";
import { rdmaAcceptor } from "./rdma.js";

/** Where TCP's segments are larger, as on loopback, this makes each FPDU one frame of a capture. */
const LIVE = { clock: wallClock, segmentBytes: 32_768 };
const NUDGES_NS = [100, 200, 400, 800, 1600, 3200].map((ms) => ms * NS_PER_MS);

export const iwarp: SocketTransport = {
  dial(request) {
    // One CRC covers both the header and the data.
    const crc = request.hdrDigest || request.dataDigest;
    const connect = iwarpConnector(dialStreams(request), { ...LIVE, crc, nudgesNs: NUDGES_NS });
    return rdmaHostTransport({ name: request.name, connect });
  },

  listen(request) {
    const crc = request.headerDigest === "required" || request.dataDigest === "required";
    const settings = { ...LIVE, crc, log: request.log };
    return listenForStreams(request, (bound) => {
      const acceptor = rdmaAcceptor("iwarp", bound, request);
      return (stream, { endHandshake }) =>
        serveIwarp(settings, (connectRequest) => {
          // The controller counts it from here on.
          endHandshake();
          acceptor(connectRequest);
        })(stream);
    });
  },
};
