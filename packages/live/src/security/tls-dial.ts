import { connect } from "node:net";
import { connect as connectTls } from "node:tls";
import type { PreSharedKey } from "@nvmeof/authentication";
import {
  type Dial,
  formatAddress,
  NvmeofError,
  type SocketAddress,
  UsageError,
} from "@nvmeof/wire";
import { SocketBuffers } from "../socket-buffers.js";
import { SocketStream } from "../socket-stream.js";
import { whenConnected } from "../tcp-dial.js";
import { NVME_TLS, tlsCause } from "./tls-options.js";

/** OpenSSL's limit. */
const MAX_IDENTITY_BYTES = 255;

/**
 * Node offers one key in a handshake, so each of `forms` is tried on a connection of its own,
 * starting with the one that worked last.
 */
export function tlsDial(
  peer: SocketAddress,
  localAddress: string | undefined,
  forms: readonly PreSharedKey[],
): Dial {
  const keys = forms.filter(({ identity }) => Buffer.byteLength(identity) <= MAX_IDENTITY_BYTES);
  if (keys.length === 0) {
    throw new UsageError("the host and subsystem NQNs are together too long for a TLS identity");
  }
  const buffers = new SocketBuffers();
  let likeliest = keys[0]!;

  return (settle) => {
    const untried = [...new Set([likeliest, ...keys])];
    let giveUp: () => void;
    const attempt = (key: PreSharedKey): void => {
      const wire = connect({ ...peer, localAddress, allowHalfOpen: true });
      let isOver = false;
      giveUp = () => {
        isOver = true;
        wire.destroy();
      };
      const onFailure = (error: Error): void => {
        if (isOver) return;
        giveUp();
        const next = untried.shift();
        if (next) attempt(next);
        else settle({ error: handshakeFailure(peer, error) });
      };
      whenConnected(wire, peer, localAddress, (error) => {
        if (error) {
          settle({ error });
          return;
        }
        wire.setNoDelay(true);
        const socket = connectTls({
          ...NVME_TLS,
          socket: wire,
          pskCallback: () => key,
          // The key proves who the peer is, and no certificate has a name to check.
          checkServerIdentity: () => undefined,
        });
        socket.on("error", onFailure).once("secureConnect", () => {
          // OpenSSL counts a handshake that used the key as a resumed one.
          if (!socket.isSessionReused()) {
            onFailure(new Error("it did not use the key"));
            return;
          }
          isOver = true;
          likeliest = key;
          settle({ value: new SocketStream(buffers, () => socket, wire) });
        });
      });
    };
    attempt(untried.shift()!);
    return () => giveUp();
  };
}

function handshakeFailure(peer: SocketAddress, error: Error): Error {
  const advice = "check that it takes TLS, and has this `tlsKey` for this `hostnqn`";
  const message = `TLS with ${formatAddress(peer)} failed (${tlsCause(error)}); ${advice}`;
  return new NvmeofError("tls-failed", message);
}
