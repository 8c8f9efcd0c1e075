import { fc } from "./fc.js";
import { ib } from "./ib.js";
import { iwarp } from "./iwarp.js";
import { roce } from "./roce.js";
import { tcp } from "./tcp.js";
import type { Scheme } from "@nvmeof/config";
import type { SocketTransport } from "./fabric.js";

/** In the order of a live comparison's rows. */
export const SOCKET_TRANSPORTS: Readonly<Record<Scheme, SocketTransport>> = {
  tcp,
  roce,
  iwarp,
  ib,
  fc,
};
