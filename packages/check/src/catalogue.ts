import type { Check, Family } from "./check.js";
import { ana } from "./families/ana.js";
import { connect } from "./families/connect.js";
import { data } from "./families/data.js";
import { discovery } from "./families/discovery.js";
import { events } from "./families/events.js";
import { fc } from "./families/fc.js";
import { features } from "./families/features.js";
import { identify } from "./families/identify.js";
import { keepAlive } from "./families/keep-alive.js";
import { logs } from "./families/logs.js";
import { properties } from "./families/properties.js";
import { queues } from "./families/queues.js";
import { rdma } from "./families/rdma.js";
import { reservations } from "./families/reservations.js";
import { reset } from "./families/reset.js";
import { status } from "./families/status.js";
import { tcp } from "./families/tcp.js";
import { tcpErrors } from "./families/tcp-errors.js";
import { tls } from "./families/tls.js";

/** In the order in which they run, which is roughly that in which a host meets their rules. */
export const FAMILIES: readonly Family[] = [
  // How a host gets a controller.
  discovery,
  connect,
  properties,
  reset,
  keepAlive,
  queues,

  // What the controller says of itself.
  identify,
  logs,
  features,
  events,

  // What it does with commands.
  status,
  ana,
  reservations,
  data,

  // Each transport's own rules.
  tcp,
  tcpErrors,
  tls,
  rdma,
  fc,
];

export const CHECKS: readonly Check[] = FAMILIES.flatMap(({ checks }) => checks);

export function familyOf(id: string): Family {
  return FAMILIES.find(({ name }) => id.startsWith(`${name}.`))!;
}
