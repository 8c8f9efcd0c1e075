import { SecurityType } from "@nvmeof/nvme";
import { DEFAULT_TCP_TARGET, serveTcp, tcpHostTransport } from "@nvmeof/transport-tcp";
import { wallClock } from "../wall-clock.js";
import type { SocketTransport } from "./fabric.js";
import { dialStreams, listenForStreams } from "./ip.js";

export const tcp: SocketTransport = {
  dial(request) {
    const { name, hdrDigest: headerDigest, dataDigest } = request;
    const dial = dialStreams(request);
    const transport = tcpHostTransport({ name, dial, headerDigest, dataDigest, hpda: 0 });
    return { ...transport, provesPeer: request.tls !== undefined };
  },

  listen(request) {
    const settings = {
      ...DEFAULT_TCP_TARGET,
      inCapsuleBytes: request.inCapsuleBytes ?? DEFAULT_TCP_TARGET.inCapsuleBytes,
      maxH2cDataBytes: request.maxH2cDataBytes ?? DEFAULT_TCP_TARGET.maxH2cDataBytes,
      headerDigest: request.headerDigest,
      dataDigest: request.dataDigest,
      clock: wallClock,
      log: request.log,
    };
    const security = request.tlsKeyOf && {
      secureChannel: request.isTlsOptional ? ("optional" as const) : ("required" as const),
      tsas: Uint8Array.of(SecurityType.tls13),
    };
    return listenForStreams(request, (bound) => {
      const serve = serveTcp(bound, settings, (port) => request.addPort({ ...port, ...security }));
      return (stream, { proven, endHandshake }) => {
        // The stream is a queue at once, which the controller counts from here on.
        endHandshake();
        serve(stream, proven);
      };
    });
  },
};
